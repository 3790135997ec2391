/* The limit: all nodes merged into one, with a pool for each resource and mode. */
#include "policy/model/quantity.h"
#include "run.h"

struct pooled {
    int64_t cpu_milli; /* free, like the next */
    int64_t memory_bytes;
    struct pool *pools;
    size_t pool_count;
};

static void add_count(int32_t *total, int32_t count)
{
    *total = (int32_t)min64((int64_t)*total + count, INT32_MAX);
}

static void merge_pool(struct pooled *pooled, const struct pool *pool)
{
    struct pool *merged = pooled->pools;
    const struct pool *end = pooled->pools + pooled->pool_count;

    while (merged < end &&
           !(merged->mode == pool->mode && same_text(merged->resource, pool->resource))) {
        merged++;
    }
    pooled->pool_count += merged == end;
    merged->resource = pool->resource;
    merged->mode = pool->mode;
    merged->falls_short |= pool->falls_short;
    add_count(&merged->devices, pool->devices);
    add_count(&merged->allocatable, pool_free(pool));
    add_count(&merged->pods, pool->pods);
}

void pooled_start(struct run *run)
{
    struct pooled *pooled = ARENA_NEW(&run->arena, struct pooled, 1);
    struct pool *pools = ARENA_NEW(&run->arena, struct pool, run->node_count * MAX_POOLS);

    pooled->pools = pools;
    for (size_t i = 0; i < run->node_count; i++) {
        const struct node_info *node = run->nodes[i].node;

        if (node->object->cordoned) {
            continue;
        }
        pooled->cpu_milli =
            saturating_add(pooled->cpu_milli, max64(node->cpu_milli - node->cpu_used, 0));
        pooled->memory_bytes =
            saturating_add(pooled->memory_bytes, max64(node->memory_bytes - node->memory_used, 0));
        for (size_t k = 0; k < node->pool_count; k++) {
            merge_pool(pooled, &node->pools[k]);
        }
    }
    run->pooled = pooled;
}

static bool accepts(const struct pod_request *request, const struct pool *pool)
{
    return request->accept == MODES_ALL || (request->accept & MODE_BIT(pool->mode));
}

/* Higher is better: an accepted mode, then parts of cards for small pods and whole for the rest. */
static int preference(const struct pod_request *request, const struct pool *pool)
{
    return 2 * accepts(request, pool) + (request->wants_part == (pool->mode != MODE_WHOLE));
}

static struct pool *choose_pool(const struct run *run, const struct pod_request *request,
                                const struct gpu_request *gpu)
{
    struct pool *best = NULL;

    for (size_t i = 0; i < run->pooled->pool_count; i++) {
        struct pool *pool = &run->pooled->pools[i];

        if (same_text(pool->resource, gpu->resource) && pool_free(pool) >= gpu->units &&
            (accepts(request, pool) || !run->policy->pins_modes) &&
            (!best || preference(request, pool) > preference(request, best))) {
            best = pool;
        }
    }
    return best;
}

static void charge(struct pooled *pooled, const struct pod_request *request,
                   const struct pooled_claim *claim, int sign)
{
    pooled->cpu_milli -= sign * request->cpu_milli;
    pooled->memory_bytes -= sign * request->memory_bytes;
    for (size_t i = 0; i < request->gpu_count; i++) {
        claim->pools[i]->used += sign * request->gpus[i].units;
        claim->pools[i]->pods += sign;
    }
}

bool pooled_has_room(const struct run *run, const struct pod_request *request)
{
    for (size_t i = 0; i < request->gpu_count; i++) {
        if (!choose_pool(run, request, &request->gpus[i])) {
            return false;
        }
    }
    return request->cpu_milli <= run->pooled->cpu_milli &&
           request->memory_bytes <= run->pooled->memory_bytes;
}

bool pooled_take(struct run *run, const struct pod_request *request, struct pooled_claim *claim)
{
    if (!pooled_has_room(run, request)) {
        return false;
    }
    for (size_t i = 0; i < request->gpu_count; i++) {
        claim->pools[i] = choose_pool(run, request, &request->gpus[i]);
        claim->harm.wrong_mode |= !accepts(request, claim->pools[i]);
        claim->harm.unusable = claim->harm.wrong_mode;
        claim->harm.unmarked_on_part |= claim->pools[i]->falls_short && !request->wants_part &&
                                        request->accept == MODES_ALL && request->gpu_memory == 0;
    }
    charge(run->pooled, request, claim, +1);
    return true;
}

void pooled_give_back(struct run *run, const struct pod_request *request,
                      const struct pooled_claim *claim)
{
    charge(run->pooled, request, claim, -1);
}

double pooled_sharers(const struct run *run)
{
    struct crowding crowding = {0};

    for (size_t i = 0; i < run->pooled->pool_count; i++) {
        crowding_add_pool(&crowding, &run->pooled->pools[i]);
    }
    return crowding_mean(&crowding);
}
