#include "policy/plan/device_floor.h"

#include "policy/model/allocator.h"
#include "policy/plan/right_size.h"

enum {
    /* Devices that are sold as one size differ by less than this part of it. */
    SIZE_TOLERANCE = 20,
};

/* How much a pool tells of what the pod was written for. */
enum relevance {
    RELEVANCE_NONE,
    RELEVANCE_SELECTED, /* by its selector, but of a mode that it does not accept */
    RELEVANCE_ACCEPTED,
    RELEVANCE_USABLE, /* it lacks only room */
};

static int64_t unit_memory(const struct pool *pool)
{
    return pool->device_memory / pool->replicas;
}

static enum relevance relevance_of(const struct node_info *node, const struct pool *pool,
                                   const struct pod_request *request)
{
    if (!constraints_select(request->constraints, node->object)) {
        return RELEVANCE_NONE;
    }
    if (request->accept != MODES_ALL && !(request->accept & MODE_BIT(pool->mode))) {
        return RELEVANCE_SELECTED;
    }
    return constraints_allow(request->constraints, node->object) &&
                   pool->allocatable >= request->gpus[0].units &&
                   (request->wants_part || !pool->falls_short)
               ? RELEVANCE_USABLE
               : RELEVANCE_ACCEPTED;
}

static bool selects_hardware(const struct selector *selector)
{
    static const char *const words[] = {"gpu", "accelerator", "instance"};

    for (size_t i = 0; i < selector->count; i++) {
        for (size_t k = 0; k < sizeof words / sizeof *words; k++) {
            if (selector->items[i].key && strstr(selector->items[i].key, words[k])) {
                return true;
            }
        }
    }
    return false;
}

static bool names_its_hardware(const struct constraints *constraints)
{
    for (size_t i = 0; constraints && i < constraints->affinity_term_count; i++) {
        if (selects_hardware(&constraints->affinity_terms[i])) {
            return true;
        }
    }
    return constraints && selects_hardware(&constraints->node_selector);
}

/* A pod that is known to be small needs no more than the least that it accepts. */
static struct device_floor combine(struct device_floor a, struct device_floor b, bool is_small)
{
    return is_small ? (struct device_floor){min64(a.memory, b.memory), false}
                    : (struct device_floor){max64(a.memory, b.memory), a.is_whole || b.is_whole};
}

static struct device_floor floor_among_pools(const struct snapshot *snapshot,
                                             const struct pod_request *request,
                                             enum relevance *best)
{
    struct device_floor floor = {0};
    bool has_any = false;

    FOR_EACH_NODE(node, snapshot) {
        const struct pool *pool = node_pool_for(node, &request->gpus[0]);

        if (!pool || pool->capacity == 0) {
            continue;
        }
        const enum relevance relevance = relevance_of(node, pool, request);
        const struct device_floor own = {unit_memory(pool),
                                         !request->wants_part && !pool->falls_short};

        if (!has_any || relevance > *best) {
            floor = own;
            *best = relevance;
        } else if (relevance == *best) {
            floor = combine(floor, own, request->wants_part);
        }
        has_any = true;
    }
    return floor;
}

struct device_floor device_floor_of(const struct snapshot *snapshot, const struct pod_info *info)
{
    const struct pod_request *request = info->request;
    enum relevance best = RELEVANCE_NONE;

    if (request->gpu_count == 0 || request->gpu_memory > 0 ||
        memory_in_name(info->pod, request->gpus[0].resource) > 0 ||
        (request->claims && request->claims->asks_for_part)) {
        return (struct device_floor){0};
    }
    const struct device_floor floor = floor_among_pools(snapshot, request, &best);

    if (best >= RELEVANCE_ACCEPTED) {
        return floor;
    }
    if (request->wants_part || text_ends_with(request->gpus[0].resource, SHARED_SUFFIX)) {
        return (struct device_floor){0};
    }
    const bool is_for_absent_card =
        best == RELEVANCE_NONE && names_its_hardware(request->constraints);

    return (struct device_floor){is_for_absent_card ? INT64_MAX : floor.memory, true};
}

bool floor_allows_pool(struct device_floor floor, const struct pool *pool)
{
    if (floor.is_whole && (pool_is_shared(pool) || pool->unit_share < 1)) {
        return false;
    }
    return unit_memory(pool) >= floor.memory - floor.memory / SIZE_TOLERANCE;
}

bool floor_allows(struct device_floor floor, const struct node_info *node,
                  const struct pod_request *request)
{
    const struct pool *pool =
        request->gpu_count > 0 ? node_pool_for(node, &request->gpus[0]) : NULL;

    /* A claim that takes all of a device that could be shared has it whole. */
    if (pool && request->gpus[0].is_exclusive && !pool->partitioned) {
        return pool->device_memory >= floor.memory - floor.memory / SIZE_TOLERANCE;
    }
    return !pool || floor_allows_pool(floor, pool);
}
