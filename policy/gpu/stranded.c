#include "policy/gpu/stranded.h"

#include "policy/model/obstacles.h"
#include "policy/model/quantity.h"

const char *stranding_code(enum stranding cause)
{
    static const char *const codes[STRANDING_COUNT] = {
        [STRANDING_SCATTERED] = "scattered",    [STRANDING_CPU] = "short_of_cpu",
        [STRANDING_MEMORY] = "short_of_memory", [STRANDING_MIG_PROFILE] = "unwanted_mig_profile",
        [STRANDING_UNHEALTHY] = "unhealthy",    [STRANDING_POD_LIMIT] = "too_many_pods",
    };

    return codes[cause];
}

static void add(struct stranded *stranded, enum stranding cause, double cards)
{
    stranded->by_cause[cause] += cards;
    stranded->total += cards;
}

void stranded_add(struct stranded *sum, const struct stranded *part)
{
    for (enum stranding cause = 0; cause < STRANDING_COUNT; cause++) {
        add(sum, cause, part->by_cause[cause]);
    }
}

/* The first thing that one pod of the shape lacks, or STRANDING_COUNT if it fits. */
static enum stranding shortage(const struct shape *shape, const struct node_info *node)
{
    const struct pod_request request = shape_request(shape);
    unsigned shortages = node_shortages(node, &request);

    if (shortages & BIT(OBSTACLE_GPUS)) {
        return STRANDING_SCATTERED;
    }
    if (shortages & BIT(OBSTACLE_CPU)) {
        return STRANDING_CPU;
    }
    if (shortages & BIT(OBSTACLE_MEMORY)) {
        return STRANDING_MEMORY;
    }
    return shortages ? STRANDING_POD_LIMIT : STRANDING_COUNT;
}

static bool wants_pool(const struct shape *shape, const struct pool *pool)
{
    return same_text(shape->resource, pool->resource) &&
           filter_pool(pool, (mode_set)shape->accept, shape->gpu_memory) == REFUSAL_NONE;
}

/* The shapes that want one pool. */
struct tally {
    double by_shortage[STRANDING_COUNT + 1];
    double suited; /* the weight of those that the empty node could hold */
    bool is_wanted;
};

static void tally_shapes(struct tally *tally, const struct node_info *node, const struct pool *pool,
                         const struct weighted_shape *items, size_t count)
{
    for (const struct weighted_shape *item = items; count > 0; item++, count--) {
        if (!wants_pool(&item->shape, pool)) {
            continue;
        }
        tally->is_wanted = true;
        if (shape_suits_node(&item->shape, node)) {
            tally->by_shortage[shortage(&item->shape, node)] += item->weight;
            tally->suited += item->weight;
        }
    }
}

static void add_free_units(struct stranded *stranded, const struct node_info *node,
                           const struct pool *pool, const struct gpu_demand *demand)
{
    double cards = pool_free(pool) * pool->unit_share;
    struct tally tally = {0};

    tally_shapes(&tally, node, pool, demand->blocked, demand->blocked_count);
    if (tally.suited == 0) {
        tally_shapes(&tally, node, pool, demand->usual.items, demand->usual.count);
    }
    if (!tally.is_wanted && pool->partitioned && demand->usual.count + demand->blocked_count > 0) {
        add(stranded, STRANDING_MIG_PROFILE, cards);
    }
    for (enum stranding cause = 0; tally.suited > 0 && cause < STRANDING_COUNT; cause++) {
        add(stranded, cause, cards * tally.by_shortage[cause] / tally.suited);
    }
}

void stranded_add_pool(struct stranded *stranded, const struct node_info *node,
                       const struct pool *pool, const struct gpu_demand *demand)
{
    /* Pods keep running on unhealthy devices, and those count as used. */
    int64_t unhealthy = max64(pool->capacity - max64(pool->allocatable, pool->used), 0);

    if (pool->phantom || pool->is_foreign) {
        return;
    }
    add(stranded, STRANDING_UNHEALTHY, (double)unhealthy * pool->unit_share);
    if (pool_free(pool) > 0) {
        add_free_units(stranded, node, pool, demand);
    }
}

/* When there are MIX_SLOTS shapes already, the smallest gives way. */
static void add_pod(struct weighted_shape *items, size_t *count, const struct pod_request *request)
{
    if (request->gpu_count == 0 || request->fault != REFUSAL_NONE) {
        return;
    }
    const struct weighted_shape added = {shape_of(request), request->gpus[0].units};
    struct weighted_shape *smallest = items;

    for (struct weighted_shape *item = items; item < items + *count; item++) {
        if (shape_compare(&item->shape, &added.shape) == 0) {
            item->weight += added.weight;
            return;
        }
        smallest = shape_compare(&item->shape, &smallest->shape) < 0 ? item : smallest;
    }
    if (*count < MIX_SLOTS) {
        items[(*count)++] = added;
    } else if (shape_compare(&added.shape, &smallest->shape) > 0) {
        *smallest = added;
    }
}

void gpu_demand_add_blocked(struct gpu_demand *demand, const struct pod_request *request)
{
    add_pod(demand->blocked, &demand->blocked_count, request);
}

void gpu_demand_add_usual(struct gpu_demand *demand, const struct pod_request *request)
{
    add_pod(demand->seen, &demand->usual.count, request);
}
