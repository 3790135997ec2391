/* How a pool's pods lie on its shared devices. The kubelet picks the device, so with several this
 * is an estimate, unless it has reported every pod's. */
#ifndef SLICEWISE_POLICY_GPU_DEVICE_LOADS_H
#define SLICEWISE_POLICY_GPU_DEVICE_LOADS_H

#include "policy/model/node_info.h"

enum {
    MAX_DEVICE_LOADS = 64,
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
    bool is_estimated;
};

/* An estimate deals out the used units as the device plugin would have, had no pod left. */
struct device_loads device_loads_of(const struct node_info *node, const struct pool *pool);

/* The same without the devices that have no healthy replica. */
struct device_loads healthy_device_loads_of(const struct node_info *node, const struct pool *pool);

#endif
