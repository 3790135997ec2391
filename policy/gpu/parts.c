#include "policy/gpu/parts.h"

const struct pool *find_unasked_part(const struct node_info *node,
                                     const struct pod_request *request)
{
    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        if (pool && pool->mode != MODE_UNKNOWN &&
            is_unasked_part(pool, request, &request->gpus[i])) {
            return pool;
        }
    }
    return NULL;
}

bool is_unmarked_on_part(const struct node_info *node, const struct pod_request *request)
{
    return request->gpu_memory == 0 && request->accept == MODES_ALL &&
           find_unasked_part(node, request);
}

static bool may_have_failed(const struct node_info *node, const struct pool *pool)
{
    return node->mig_failed || pool_may_have_failed(pool);
}

int64_t memory_to_itself(const struct node_info *node, const struct pool *pool, bool ignores_load)
{
    if (may_have_failed(node, pool)) {
        return 0;
    }
    if (pool->mode != MODE_TIME_SLICED) {
        return pool_usable_memory(pool);
    }
    int64_t neighbours = ignores_load ? 0 : pool_neighbours(pool, pool->used, pool->pods, 1);
    return pool->device_memory / min64(max64(neighbours + 1, 2), pool->replicas);
}

bool gets_idle_part(const struct node_info *node, const struct pod_request *request)
{
    const struct gpu_request *gpu = request->gpus;
    const struct pool *pool = node_pool(node, gpu->resource);

    if (!pool || may_have_failed(node, pool) || request->opened_cards > 0) {
        return false;
    }
    enum gpu_mode mode = pool_mode_for(pool, gpu);
    return mode_is_shared(mode)
               ? request->packs || pool_neighbours(pool, pool->used, pool->pods, gpu->units) == 0
               : mode == MODE_MIG;
}
