#include "policy/mix.h"

#include <math.h>

#include "policy/filter.h"
#include "policy/quantity.h"

/* The prior counts as this many units of learned demand. */
static const double prior_demand = 8;

static const double millionths = 1e6;

/* What is left of a node for the pods to come. */
struct leftover {
    int64_t cpu_milli;
    int64_t memory_bytes;
    int32_t units;
};

struct shape shape_of(const struct demand *demand)
{
    return (struct shape){
        .resource = demand->gpus[0].resource,
        .constraints = demand->constraints,
        .cpu_milli = demand->cpu_milli,
        .memory_bytes = demand->memory_bytes,
        .gpu_memory = demand->gpu_memory,
        .units = demand->gpus[0].units,
        .accept = demand->accept,
    };
}

int shape_compare(const struct shape *a, const struct shape *b)
{
    const int64_t numbers[][2] = {
        {a->units, b->units},           {a->cpu_milli, b->cpu_milli},
        {a->accept, b->accept},         {a->memory_bytes, b->memory_bytes},
        {a->gpu_memory, b->gpu_memory},
    };

    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (numbers[i][0] != numbers[i][1]) {
            return numbers[i][0] < numbers[i][1] ? -1 : 1;
        }
    }
    int order = strcmp(a->resource, b->resource);
    return order != 0 ? order
                      : strcmp(a->constraints ? a->constraints->text : "",
                               b->constraints ? b->constraints->text : "");
}

bool shape_suits_node(const struct shape *shape, const struct node *node)
{
    const struct pool *pool = node_pool(node, shape->resource);

    return pool && shape->units <= pool->allocatable && shape->cpu_milli <= node->cpu_milli &&
           shape->memory_bytes <= node->memory_bytes &&
           (shape->units == 1 || !pool_is_shared(pool)) &&
           filter_pool(pool, (mode_set)shape->accept, shape->gpu_memory) == REFUSAL_NONE &&
           node_excludes(node->object, shape->constraints) == EXCLUSION_NONE;
}

void mix_match_node(const struct mix *mix, uint64_t slots, struct node *node)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        struct pool *pool = &node->pools[i];

        pool->serves &= ~slots;
        for (uint64_t left = slots & mix->occupied; left;) {
            unsigned slot = take_slot(&left);
            const struct shape *shape = &mix->slots[slot].shape;

            if (same_text(shape->resource, pool->resource) && shape_suits_node(shape, node)) {
                pool->serves |= UINT64_C(1) << slot;
            }
        }
    }
}

static struct leftover leftover_of(const struct node *node, const struct pool *pool)
{
    return (struct leftover){
        .cpu_milli = max64(node->cpu_milli - node->cpu_used, 0),
        .memory_bytes = max64(node->memory_bytes - node->memory_used, 0),
        .units = pool_free(pool),
    };
}

/* The units that pods of one shape would take if they filled what is left. */
static int64_t usable_units(const struct shape *shape, const struct leftover *left)
{
    int64_t pods = left->units / shape->units;

    if (shape->cpu_milli > 0) {
        pods = min64(pods, left->cpu_milli / shape->cpu_milli);
    }
    if (shape->memory_bytes > 0) {
        pods = min64(pods, left->memory_bytes / shape->memory_bytes);
    }
    return pods * shape->units;
}

void mix_count_node(struct mix *mix, uint64_t slots, const struct node *node, int sign)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];
        struct leftover left = leftover_of(node, pool);
        int64_t unit_room = llround(pool->unit_share * millionths);

        for (uint64_t served = pool->serves & slots; served;) {
            struct mix_slot *slot = &mix->slots[take_slot(&served)];
            slot->room += sign * unit_room * usable_units(&slot->shape, &left);
            slot->homes += sign;
        }
    }
}

/* A shape that no node could ever hold says nothing about which room is worth keeping. */
static double slot_demand(const struct mix_slot *slot)
{
    return slot->homes > 0 ? (double)(slot->pods * slot->shape.units) : 0;
}

void mix_reprice(struct mix *mix)
{
    double total = prior_demand;

    for (uint64_t left = mix->occupied; left;) {
        const struct mix_slot *slot = &mix->slots[take_slot(&left)];
        total += slot_demand(slot);
    }
    for (uint64_t left = mix->occupied; left;) {
        struct mix_slot *slot = &mix->slots[take_slot(&left)];
        slot->price = slot_demand(slot) / total;
    }
    mix->prior_price = prior_demand / total;
}

/* Before any pod is seen, expect pods of 1, 2, 4 and 8 units, and of a whole pool. */
static double prior_usable_units(const struct pool *pool, int32_t units)
{
    const int32_t sizes[] = {1, 2, 4, 8, pool->allocatable};
    const size_t count = sizeof sizes / sizeof *sizes;
    double usable = 0;

    for (size_t i = 0; i < count && units > 0; i++) {
        usable += units - units % sizes[i];
    }
    return usable / (double)count;
}

static double usable_cards(const struct mix *mix, const struct pool *pool,
                           const struct leftover *left)
{
    double units =
        pool_is_shared(pool) ? 0 : mix->prior_price * prior_usable_units(pool, left->units);

    for (uint64_t served = pool->serves & mix->occupied; served;) {
        const struct mix_slot *slot = &mix->slots[take_slot(&served)];
        units += slot->price * (double)usable_units(&slot->shape, left);
    }
    return units * pool->unit_share;
}

double mix_fragmentation(const struct mix *mix, const struct node *node,
                         const struct demand *demand)
{
    double change = 0;

    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];
        const struct gpu_request *request = demand_request(demand, pool->resource);
        struct leftover before = leftover_of(node, pool);
        struct leftover after = {
            .cpu_milli = max64(before.cpu_milli - demand->cpu_milli, 0),
            .memory_bytes = max64(before.memory_bytes - demand->memory_bytes, 0),
            .units = (int32_t)max64(before.units - (request ? request->units : 0), 0),
        };

        if (!pool->phantom) {
            change += usable_cards(mix, pool, &before) - usable_cards(mix, pool, &after);
            change -= (before.units - after.units) * pool->unit_share;
        }
    }
    return change;
}
