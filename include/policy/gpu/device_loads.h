/* How a pool's pods are likely to lie on its devices. The kubelet does not say, so with several
 * shared devices this is an estimate. */
#ifndef SLICEWISE_POLICY_GPU_DEVICE_LOADS_H
#define SLICEWISE_POLICY_GPU_DEVICE_LOADS_H

#include "policy/model/node_info.h"

enum {
    MAX_DEVICE_LOADS = 3,
};

/* Devices with the same load. */
struct device_load {
    int32_t devices; /* at least 1 */
    int32_t units;   /* used on each */
    int32_t pods;    /* on each */
};

struct device_loads {
    struct device_load items[MAX_DEVICE_LOADS]; /* the fullest first */
    size_t count;
};

/* Deals out the used units as the device plugin would have, had no pod left. */
struct device_loads pool_device_loads(const struct pool *pool);

static inline bool device_loads_are_estimated(const struct pool *pool)
{
    return pool_is_shared(pool) && pool->devices > 1;
}

#endif
