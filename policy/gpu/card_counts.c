#include "policy/gpu/card_counts.h"

#include <math.h>
#include <stdlib.h>

#include "policy/gpu/foreign.h"
#include "policy/model/claimed_loads.h"
#include "policy/model/devices.h"

/* Sums of sevenths are not exact. */
static const double card_tolerance = 1e-9;

const char *unavailability_code(enum unavailability cause)
{
    static const char *const codes[UNAVAILABILITY_COUNT] = {
        [UNAVAILABLE_UNHEALTHY] = "unhealthy",
        [UNAVAILABLE_NOMINATED] = "nominated",
        [UNAVAILABLE_FOREIGN] = "other_system",
        [UNAVAILABLE_NOT_OFFERED] = "not_offered",
    };

    return codes[cause];
}

void card_counts_add(struct card_counts *sum, const struct card_counts *part)
{
    sum->used += part->used;
    sum->free += part->free;
    sum->unavailable += part->unavailable;
    for (enum unavailability cause = 0; cause < UNAVAILABILITY_COUNT; cause++) {
        sum->by_cause[cause] += part->by_cause[cause];
    }
}

/* A pool's own count leaves out tainted devices, since their use takes no allocatable unit. */
static int32_t units_in_use(const struct node_info *node, const struct pool *pool)
{
    if (!pool->takes_claims || pool->allocatable == pool->capacity) {
        return pool->used;
    }
    const struct node_devices *devices = node->object->devices;
    struct claimed_load *loads = claimed_loads_of(node);
    int64_t units = pool->used;

    for (size_t i = 0; i < devices->count; i++) {
        const struct device *device = devices->items[i];

        if (device->taint_count > 0 && !device->is_mig_parent &&
            same_text(device->resource, pool->resource)) {
            units += loads[i].units;
        }
    }
    free(loads);
    return (int32_t)min64(units, MAX_UNITS);
}

int32_t idle_unhealthy_units(const struct node_info *node, const struct pool *pool)
{
    return (int32_t)max64(pool->capacity - pool_free(pool) - units_in_use(node, pool), 0);
}

/* Takes at most what is left of the node's cards, which pools that disagree may exceed. */
static double take(double *left, int32_t units, const struct pool *pool)
{
    const double cards = fmin(units * pool->unit_share, *left);

    *left -= cards;
    return cards;
}

static bool is_nominated(const struct pod_info *info, const void *unused)
{
    (void)unused;
    return info->state == BINDING_NOMINATED;
}

static double cards_held_for_kai(const struct node_info *node)
{
    double cards = 0;

    FOR_EACH_POD(info, node_gpu_pods(node)) {
        const struct gpu_request *gpu = info->request->gpus;
        const struct pool *pool = node_pool(node, gpu->resource);

        cards += pool && is_kai_reservation(info->request) ? gpu->units * pool->unit_share : 0;
    }
    return cards;
}

/* `settled` is the node without its nominated pods, which wait and so use nothing yet. */
static struct node_counts count(const struct node_info *node, const struct node_info *settled)
{
    struct node_counts counts = {.held_for_kai = cards_held_for_kai(settled)};
    double *by_cause = counts.cards.by_cause;
    double left = node->cards;

    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &settled->pools[i];
        struct pool_counts *own = &counts.pools[i];

        *own = (struct pool_counts){units_in_use(settled, pool), .pods = pool->pods};
        if (pool->is_foreign) {
            by_cause[UNAVAILABLE_FOREIGN] += take(&left, pool->capacity, pool);
        } else if (!pool->phantom) {
            own->free = pool_free(&node->pools[i]);
            own->nominated = (int32_t)max64(pool_free(pool) - own->free, 0);
            own->used_cards = take(&left, (int32_t)min64(own->used, pool->capacity), pool);
            own->free_cards = take(&left, own->free, pool);
            counts.cards.used += own->used_cards;
            counts.cards.free += own->free_cards;
        }
    }
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &settled->pools[i];

        if (!pool->is_foreign && !pool->phantom) {
            by_cause[UNAVAILABLE_UNHEALTHY] +=
                take(&left, idle_unhealthy_units(settled, pool), pool);
            by_cause[UNAVAILABLE_NOMINATED] += take(&left, counts.pools[i].nominated, pool);
        }
    }
    const bool is_for_machines = foreign_system_of(node) == FOREIGN_MACHINES;

    by_cause[is_for_machines ? UNAVAILABLE_FOREIGN : UNAVAILABLE_NOT_OFFERED] +=
        left > card_tolerance ? left : 0;
    for (enum unavailability cause = 0; cause < UNAVAILABILITY_COUNT; cause++) {
        counts.cards.unavailable += by_cause[cause];
    }
    return counts;
}

struct node_counts node_counts_of(const struct node_info *node)
{
    struct node_info *settled = node->has_nominated_pods ? node_copy(node) : NULL;

    if (settled) {
        node_remove_pods(settled, is_nominated, NULL);
    }
    const struct node_counts counts = count(node, settled ? settled : node);

    node_free(settled);
    return counts;
}
