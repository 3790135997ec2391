#include "policy/crowds.h"

#include "policy/quantity.h"

static void add(struct crowds *crowds, const struct pool *pool, int32_t devices, int32_t units)
{
    if (devices > 0) {
        crowds->items[crowds->count++] =
            (struct crowd){devices, units, (int32_t)min64(units, pool->pods)};
    }
}

struct crowds pool_crowds(const struct pool *pool)
{
    struct crowds crowds = {0};
    int32_t full = pool->used / pool->replicas;

    /* Once every device is full, the policy makes no difference. */
    if (pool_allocation(pool) == ALLOCATION_PACKED && full < pool->devices) {
        int32_t rest = pool->used % pool->replicas;
        int32_t partly_full = rest > 0;

        add(&crowds, pool, full, pool->replicas);
        add(&crowds, pool, partly_full, rest);
        add(&crowds, pool, pool->devices - full - partly_full, 0);
    } else {
        int32_t fuller = pool->used % pool->devices;

        add(&crowds, pool, fuller, pool->used / pool->devices + 1);
        add(&crowds, pool, pool->devices - fuller, pool->used / pool->devices);
    }
    return crowds;
}
