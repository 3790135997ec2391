/* What can keep a pod off a node, and the part of that which the node's totals show. */
#ifndef SLICEWISE_POLICY_MODEL_OBSTACLES_H
#define SLICEWISE_POLICY_MODEL_OBSTACLES_H

#include "policy/model/node_info.h"

#define BIT(index) (1U << (index))

/* All but the last are kube-scheduler's own tests. */
enum obstacle {
    OBSTACLE_CORDON,
    OBSTACLE_TAINT,
    OBSTACLE_SELECTOR,
    OBSTACLE_NO_SUCH_GPU,
    OBSTACLE_GPUS,
    OBSTACLE_CPU,
    OBSTACLE_MEMORY,
    OBSTACLE_POD_COUNT,
    OBSTACLE_EPHEMERAL_STORAGE,
    OBSTACLE_OTHER_RESOURCE,
    OBSTACLE_HOST_PORT,
    OBSTACLE_POD_AFFINITY,
    OBSTACLE_POD_ANTI_AFFINITY,
    OBSTACLE_OTHERS_ANTI_AFFINITY,
    OBSTACLE_TOPOLOGY_SPREAD,
    OBSTACLE_VOLUME,
    OBSTACLE_REFUSAL,
    OBSTACLE_COUNT,
};

/* A request of zero fits even an overcommitted node. */
static inline bool amount_exceeds(int64_t wanted, int64_t total, int64_t used)
{
    return wanted > 0 && wanted > total - used;
}

/* A bit for each of the pod's GPUs, CPU, memory, place and ephemeral storage that the node lacks.
 */
static inline unsigned node_shortages(const struct node_info *node,
                                      const struct pod_request *request)
{
    unsigned bits = node->pod_slots > 0 ? 0 : BIT(OBSTACLE_POD_COUNT);

    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *pool = node_pool_for(node, &request->gpus[i]);

        if (!pool || pool_free(pool) < request->gpus[i].units) {
            bits |= BIT(pool ? OBSTACLE_GPUS : OBSTACLE_NO_SUCH_GPU);
        }
    }
    if (amount_exceeds(request->cpu_milli, node->cpu_milli, node->cpu_used)) {
        bits |= BIT(OBSTACLE_CPU);
    }
    if (amount_exceeds(request->memory_bytes, node->memory_bytes, node->memory_used)) {
        bits |= BIT(OBSTACLE_MEMORY);
    }
    if (request->ephemeral_bytes > 0 &&
        amount_exceeds(request->ephemeral_bytes, node->object->ephemeral_bytes,
                       node->ephemeral_used)) {
        bits |= BIT(OBSTACLE_EPHEMERAL_STORAGE);
    }
    return bits;
}

static inline bool node_has_room(const struct node_info *node, const struct pod_request *request)
{
    return node_shortages(node, request) == 0;
}

#endif
