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

static void add_free_units(struct stranded *stranded, const struct node_info *node,
                           const struct pool *pool, const struct weighted_shapes *shapes)
{
    double cards = pool_free(pool) * pool->unit_share;
    double weights[STRANDING_COUNT + 1] = {0};
    double suited = 0;
    bool wanted = false;

    for (size_t i = 0; i < shapes->count; i++) {
        const struct weighted_shape *item = &shapes->items[i];

        if (!wants_pool(&item->shape, pool)) {
            continue;
        }
        wanted = true;
        if (shape_suits_node(&item->shape, node)) {
            weights[shortage(&item->shape, node)] += item->weight;
            suited += item->weight;
        }
    }
    if (!wanted && pool->partitioned && shapes->count > 0) {
        add(stranded, STRANDING_MIG_PROFILE, cards);
    }
    for (enum stranding cause = 0; suited > 0 && cause < STRANDING_COUNT; cause++) {
        add(stranded, cause, cards * weights[cause] / suited);
    }
}

void stranded_add_pool(struct stranded *stranded, const struct node_info *node,
                       const struct pool *pool, const struct weighted_shapes *shapes)
{
    int64_t unhealthy = max64(pool->capacity - pool->allocatable, 0);

    if (pool->phantom) {
        return;
    }
    add(stranded, STRANDING_UNHEALTHY, (double)unhealthy * pool->unit_share);
    if (pool_free(pool) > 0) {
        add_free_units(stranded, node, pool, shapes);
    }
}

struct weighted_shapes shapes_seen(const struct mix *mix, struct weighted_shape items[MIX_SLOTS])
{
    struct weighted_shapes shapes = {items, 0};

    for (uint64_t slots = mix->occupied; slots;) {
        const struct mix_slot *slot = &mix->slots[take_slot(&slots)];

        if (slot->seen > 0) {
            items[shapes.count++] = (struct weighted_shape){slot->shape, (double)slot->seen};
        }
    }
    return shapes;
}
