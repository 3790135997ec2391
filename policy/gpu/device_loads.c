#include "policy/gpu/device_loads.h"

#include <stdlib.h>

#include "policy/model/claimed_loads.h"
#include "policy/model/devices.h"
#include "policy/model/quantity.h"

static void add(struct device_loads *loads, const struct pool *pool, int32_t devices, int32_t units)
{
    if (devices > 0) {
        loads->items[loads->count++] =
            (struct device_load){devices, units, (int32_t)min64(units, pool->pods)};
    }
}

static struct device_loads estimate(const struct pool *pool)
{
    struct device_loads loads = {0};
    int32_t full = pool->used / pool->replicas;

    /* Once every device is full, the policy makes no difference. */
    if (pool_allocation(pool) == ALLOCATION_PACKED && full < pool->devices) {
        int32_t rest = pool->used % pool->replicas;
        int32_t partly_full = rest > 0;

        add(&loads, pool, full, pool->replicas);
        add(&loads, pool, partly_full, rest);
        add(&loads, pool, pool->devices - full - partly_full, 0);
    } else {
        int32_t fuller = pool->used % pool->devices;

        add(&loads, pool, fuller, pool->used / pool->devices + 1);
        add(&loads, pool, pool->devices - fuller, pool->used / pool->devices);
    }
    return loads;
}

struct used_device {
    const char *id;
    int32_t units;
    int32_t pods;
    bool has_healthy_replica;
};

/* It leaves one load for the idle devices. */
struct used_devices {
    struct used_device items[MAX_DEVICE_LOADS - 1];
    size_t count;
    int32_t units;
};

/* With no room for the device, its units stay uncounted. */
static void add_holding(struct used_devices *used, const struct held_device *held)
{
    size_t at = 0;

    while (at < used->count && !same_text(used->items[at].id, held->id)) {
        at++;
    }
    if (at == sizeof used->items / sizeof *used->items) {
        return;
    }
    used->count += at == used->count;
    used->items[at].id = held->id;
    used->items[at].units += held->replicas;
    used->items[at].pods++;
    used->items[at].has_healthy_replica |= !held->is_unhealthy;
    used->units += held->replicas;
}

static int fullest_first(const void *first, const void *second)
{
    const struct used_device *a = first;
    const struct used_device *b = second;

    return a->units != b->units ? b->units - a->units : b->pods - a->pods;
}

/* False unless the reports account for every unit in use. */
static bool find_used(const struct node_info *node, const struct pool *pool,
                      struct used_devices *used)
{
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        for (size_t i = 0; i < info->pod->device_count; i++) {
            const struct held_device *held = &info->pod->devices[i];

            if (held->replicas > 0 && same_text(held->resource, pool->resource)) {
                add_holding(used, held);
            }
        }
    }
    qsort(used->items, used->count, sizeof *used->items, fullest_first);
    return used->units == pool->used && used->count <= (size_t)pool->devices;
}

static void add_used(struct device_loads *loads, const struct used_device *device)
{
    struct device_load *last = loads->count > 0 ? &loads->items[loads->count - 1] : NULL;

    if (last && last->units == device->units && last->pods == device->pods) {
        last->devices++;
    } else {
        loads->items[loads->count++] = (struct device_load){1, device->units, device->pods};
    }
}

static bool add_load(struct device_loads *loads, const struct claimed_load *load)
{
    size_t at = 0;

    while (at < loads->count &&
           (loads->items[at].units != load->units || loads->items[at].pods != load->pods)) {
        at++;
    }
    if (at == MAX_DEVICE_LOADS) {
        return false;
    }
    loads->count += at == loads->count;
    loads->items[at] = (struct device_load){loads->items[at].devices + 1, load->units, load->pods};
    return true;
}

static int fullest_load_first(const void *first, const void *second)
{
    const struct device_load *a = first;
    const struct device_load *b = second;

    return a->units != b->units ? b->units - a->units : b->pods - a->pods;
}

/* The loads of a shared pool's healthy devices, as their claims give them. False if the pool is
 * not DRA's, or is too varied to list. */
static bool find_claimed(const struct node_info *node, const struct pool *pool,
                         struct device_loads *loads)
{
    if (!pool->takes_claims || !pool_is_shared(pool)) {
        return false;
    }
    const struct node_devices *offered = node->object->devices;
    struct claimed_load *claimed = claimed_loads_of(node);
    int64_t units = 0;
    bool is_listed = true;

    *loads = (struct device_loads){0};
    for (size_t i = 0; is_listed && i < offered->count; i++) {
        const struct device *device = offered->items[i];

        if (same_text(device->resource, pool->resource) && device->kind->is_shareable &&
            device->taint_count == 0 && !device->is_mig_parent) {
            is_listed = add_load(loads, &claimed[i]);
            units += claimed[i].units;
            loads->is_estimated |= claimed[i].is_predicted && pool->devices > 1;
        }
    }
    free(claimed);
    qsort(loads->items, loads->count, sizeof *loads->items, fullest_load_first);
    return is_listed && loads->count > 0 && units == pool->used;
}

/* Leaves out `dead` devices: first those whose pods hold only unhealthy replicas, then idle ones.
 */
static struct device_loads loads_without(const struct node_info *node, const struct pool *pool,
                                         int32_t dead)
{
    struct used_devices used = {.count = 0};
    struct device_loads loads = {.count = 0};

    if (find_claimed(node, pool, &loads)) {
        return loads;
    }
    loads.count = 0;
    loads.is_estimated = false;
    if (!pool_is_shared(pool) || !find_used(node, pool, &used)) {
        struct pool rest = *pool;

        rest.devices -= dead;
        rest.used = dead > 0 ? (int32_t)min64(pool->used, pool->allocatable) : pool->used;
        loads = estimate(&rest);
        loads.is_estimated = pool_is_shared(pool) && pool->devices > 1;
        return loads;
    }
    for (size_t i = 0; i < used.count; i++) {
        if (dead > 0 && !used.items[i].has_healthy_replica) {
            dead--;
        } else {
            add_used(&loads, &used.items[i]);
        }
    }
    add(&loads, pool, pool->devices - (int32_t)used.count - dead, 0);
    return loads;
}

struct device_loads device_loads_of(const struct node_info *node, const struct pool *pool)
{
    return loads_without(node, pool, 0);
}

struct device_loads healthy_device_loads_of(const struct node_info *node, const struct pool *pool)
{
    int32_t dead = (int32_t)max64(pool->capacity - pool->allocatable, 0) / pool->replicas;

    return pool->allocatable > 0 ? loads_without(node, pool, dead) : (struct device_loads){0};
}
