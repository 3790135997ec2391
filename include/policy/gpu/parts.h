/* Less than a whole GPU takes evidence. A pod that gives none may be a model server or a training
 * job, which would crash on part of a card. */
#ifndef SLICEWISE_POLICY_GPU_PARTS_H
#define SLICEWISE_POLICY_GPU_PARTS_H

#include "policy/model/allocator.h"

/* Here and below, a request's claims must be as they are on that node. */
static inline bool is_unasked_part(const struct pool *pool, const struct pod_request *request,
                                   const struct gpu_request *gpu)
{
    if (request->wants_part || !gpu->is_claimed) {
        return !request->wants_part && pool->falls_short;
    }
    return request->claims && !request->claims->asks_for_part &&
           ((pool->partitioned && pool->unit_share < 1) ||
            mode_is_shared(pool_mode_for(pool, gpu)));
}

/* The first pool that gives the pod a part which it did not ask for, or NULL. */
const struct pool *find_unasked_part(const struct node_info *node,
                                     const struct pod_request *request);

/* It has such a part, and has stated no need that would show the part to be enough. */
bool is_unmarked_on_part(const struct node_info *node, const struct pod_request *request);

/* The bytes that a newcomer could count on; 0 if that is unknown, or the device may have failed. A
 * time-sliced card is divided among its pods, and at least in two, as another may yet join.
 * With `ignores_load`, it is taken to be idle. */
int64_t memory_to_itself(const struct node_info *node, const struct pool *pool, bool ignores_load);

/* Its first GPU would be a healthy MIG instance or shared device that no other pod uses. For a pod
 * that packs, one in use will do. */
bool gets_idle_part(const struct node_info *node, const struct pod_request *request);

#endif
