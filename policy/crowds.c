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

    if (pool->allocation == ALLOCATION_PACKED) {
        int32_t full = (int32_t)min64(pool->used / pool->replicas, pool->devices - 1);

        add(&crowds, pool, full, pool->replicas);
        add(&crowds, pool, 1, pool->used - full * pool->replicas);
        add(&crowds, pool, pool->devices - full - 1, 0);
    } else {
        int32_t fuller = pool->used % pool->devices;

        add(&crowds, pool, fuller, pool->used / pool->devices + 1);
        add(&crowds, pool, pool->devices - fuller, pool->used / pool->devices);
    }
    return crowds;
}
