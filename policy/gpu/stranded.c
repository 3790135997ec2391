#include "policy/gpu/stranded.h"

#include "policy/gpu/card_counts.h"
#include "policy/model/obstacles.h"
#include "policy/model/quantity.h"

const char *stranding_code(enum stranding cause)
{
    static const char *const codes[STRANDING_COUNT] = {
        [STRANDING_SCATTERED] = "scattered",
        [STRANDING_CPU] = "short_of_cpu",
        [STRANDING_MEMORY] = "short_of_memory",
        [STRANDING_MIG_PROFILE] = "unwanted_mig_profile",
        [STRANDING_UNHEALTHY] = "unhealthy",
        [STRANDING_POD_LIMIT] = "too_many_pods",
        [STRANDING_OTHER_RESOURCE] = "short_of_another_resource",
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

static bool suits(struct tally *tally, const struct node_info *node, const struct pool *pool,
                  const struct shape *shape)
{
    const bool is_wanted = wants_pool(shape, pool);

    tally->is_wanted |= is_wanted;
    return is_wanted && shape_suits_node(shape, node);
}

static void tally_add(struct tally *tally, enum stranding cause, double weight)
{
    tally->by_shortage[cause] += weight;
    tally->suited += weight;
}

/* A pod that has room here waits for something else, so it will not use the free cards either. */
static void tally_blocked(struct tally *tally, const struct node_info *node,
                          const struct pool *pool, const struct gpu_demand *demand)
{
    for (size_t i = 0; i < demand->blocked_count; i++) {
        const struct weighted_shape *item = &demand->blocked[i];

        if (!suits(tally, node, pool, &item->shape)) {
            continue;
        }
        const enum stranding cause = shortage(&item->shape, node);

        if (cause != STRANDING_COUNT) {
            tally_add(tally, cause, item->weight);
        } else if (demand->with_others[i] &&
                   demand->lacks_others(demand, demand->with_others[i], node)) {
            tally_add(tally, STRANDING_OTHER_RESOURCE, item->weight);
        }
    }
}

static void add_free_units(struct stranded *stranded, const struct node_info *node,
                           const struct pool *pool, const struct gpu_demand *demand)
{
    double cards = pool_free(pool) * pool->unit_share;
    struct tally tally = {0};

    tally_blocked(&tally, node, pool, demand);
    const size_t usual_count = tally.suited == 0 ? demand->usual.count : 0;

    for (size_t i = 0; i < usual_count; i++) {
        const struct weighted_shape *item = &demand->usual.items[i];

        if (suits(&tally, node, pool, &item->shape)) {
            tally_add(&tally, shortage(&item->shape, node), item->weight);
        }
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
    if (pool->phantom || pool->is_foreign) {
        return;
    }
    add(stranded, STRANDING_UNHEALTHY, idle_unhealthy_units(node, pool) * pool->unit_share);
    if (pool_free(pool) > 0) {
        add_free_units(stranded, node, pool, demand);
    }
}

/* When there are MIX_SLOTS shapes already, the smallest gives way. */
static size_t add_pod(struct weighted_shape *items, size_t *count,
                      const struct pod_request *request)
{
    if (request->gpu_count == 0 || request->fault != REFUSAL_NONE) {
        return MIX_SLOTS;
    }
    const struct weighted_shape added = {shape_of(request), request->gpus[0].units};
    struct weighted_shape *smallest = items;

    for (struct weighted_shape *item = items; item < items + *count; item++) {
        if (shape_compare(&item->shape, &added.shape) == 0) {
            item->weight += added.weight;
            return (size_t)(item - items);
        }
        smallest = shape_compare(&item->shape, &smallest->shape) < 0 ? item : smallest;
    }
    if (*count < MIX_SLOTS) {
        smallest = &items[(*count)++];
    } else if (shape_compare(&added.shape, &smallest->shape) < 0) {
        return MIX_SLOTS;
    }
    *smallest = added;
    return (size_t)(smallest - items);
}

size_t gpu_demand_add_blocked(struct gpu_demand *demand, const struct pod_request *request)
{
    return add_pod(demand->blocked, &demand->blocked_count, request);
}

void gpu_demand_add_usual(struct gpu_demand *demand, const struct pod_request *request)
{
    add_pod(demand->seen, &demand->usual.count, request);
}
