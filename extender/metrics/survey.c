#include "survey.h"

#include <math.h>
#include <time.h>

#include "base/intern.h"
#include "policy/quantity.h"

enum {
    NODES_PER_TURN = 32,
};

/* A mutex is not fair: taken again at once, it would pass over a webhook that is waiting for it. */
static const struct timespec pause_between_turns = {.tv_nsec = 50000};

const struct crowd_range crowd_ranges[CROWDS] = {
    {0, "0"}, {1, "1"}, {2, "2"}, {3, "3"}, {4, "4"}, {8, "5-8"}, {16, "9-16"}, {INT64_MAX, "17+"},
};

/* Names outlast a turn of the lock, as pointers to nodes would not. */
static bool list_gpu_nodes(struct survey *survey, struct cache *cache, struct names *names)
{
    const struct store *store = cache_lock(cache);

    names->items = calloc(HASH_COUNT(store->nodes) + 1, sizeof *names->items);
    STORE_FOR_EACH_NODE(entry, store) {
        survey->nodes++;
        if (names->items && entry->node.pool_count > 0) {
            names->items[names->count++] = intern_retain(entry->name);
        }
    }
    cache_unlock(cache);
    return names->items != NULL;
}

static void add_devices(struct mode_totals *totals, const struct pool *pool, int64_t devices,
                        int64_t units_each)
{
    int64_t pods = min64(units_each, pool->pods);
    size_t crowd = 0;

    if (devices <= 0) {
        return;
    }
    while (pods > crowd_ranges[crowd].most_pods) {
        crowd++;
    }
    totals->devices_by_crowd[crowd] += devices;
    totals->devices += devices;
    totals->device_pods += devices * pods;
    totals->most_device_pods = max64(totals->most_device_pods, pods);
}

/* Deals out the used units as the device plugin would have, had no pod left. */
static void add_shared_devices(struct mode_totals *totals, const struct pool *pool)
{
    if (pool->allocation == ALLOCATION_PACKED) {
        int64_t full = min64(pool->used / pool->replicas, pool->devices - 1);

        add_devices(totals, pool, full, pool->replicas);
        add_devices(totals, pool, 1, pool->used - full * pool->replicas);
        add_devices(totals, pool, pool->devices - full - 1, 0);
    } else {
        int64_t fuller = pool->used % pool->devices;

        add_devices(totals, pool, fuller, pool->used / pool->devices + 1);
        add_devices(totals, pool, pool->devices - fuller, pool->used / pool->devices);
    }
}

static void add_pool(struct mode_totals *totals, const struct node *node, const struct pool *pool,
                     const struct weighted_shapes *shapes)
{
    struct node alone = *node;

    alone.pools[0] = *pool;
    alone.pool_count = 1;
    stranded_add_node(&totals->stranded, &alone, shapes);
    totals->free += pool_free(pool) * pool->unit_share;
    totals->used += (double)min64(pool->used, pool->capacity) * pool->unit_share;
    if (pool_is_shared(pool)) {
        add_shared_devices(totals, pool);
    }
}

static void add_node(struct survey *survey, const struct node *node,
                     const struct weighted_shapes *shapes)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        if (!pool->phantom) {
            add_pool(&survey->modes[pool->mode], node, pool, shapes);
        }
    }
    for (const struct tenant *tenant = node->tenants; tenant; tenant = tenant->next) {
        survey->breaches[breach_of(node, tenant)]++;
    }
}

static void take_turn(struct survey *survey, struct store *store, const char **names, size_t count)
{
    const struct mix *mix = store_mix(store);
    struct weighted_shape items[MIX_SLOTS];
    struct weighted_shapes shapes = {items, 0};

    for (uint64_t slots = mix->occupied; slots;) {
        const struct mix_slot *slot = &mix->slots[take_slot(&slots)];

        /* A shape that is merely expected counts for less than a pod, and strands nothing. */
        if (slot->pods >= 1) {
            items[shapes.count++] = (struct weighted_shape){slot->shape, floor(slot->pods)};
        }
    }
    for (size_t i = 0; i < count; i++) {
        const struct node_entry *entry = store_find_node(store, names[i]);

        if (entry) {
            add_node(survey, &entry->node, &shapes);
        }
    }
}

bool survey_cluster(struct survey *survey, struct cache *cache)
{
    struct names names = {0};

    *survey = (struct survey){0};
    if (!list_gpu_nodes(survey, cache, &names)) {
        return false;
    }
    for (size_t done = 0; done < names.count; done += NODES_PER_TURN) {
        size_t left = names.count - done;

        nanosleep(&pause_between_turns, NULL);
        take_turn(survey, cache_lock(cache), names.items + done,
                  left < NODES_PER_TURN ? left : NODES_PER_TURN);
        cache_unlock(cache);
    }
    for (size_t i = 0; i < names.count; i++) {
        intern_release(names.items[i]);
    }
    free(names.items);
    return true;
}
