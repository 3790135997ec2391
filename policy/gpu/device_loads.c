#include "policy/gpu/device_loads.h"

#include "policy/model/quantity.h"

static void add(struct device_loads *loads, const struct pool *pool, int32_t devices, int32_t units)
{
    if (devices > 0) {
        loads->items[loads->count++] =
            (struct device_load){devices, units, (int32_t)min64(units, pool->pods)};
    }
}

struct device_loads pool_device_loads(const struct pool *pool)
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
