/* Free GPU capacity that the pods a cluster expects could not use, and why. */
#ifndef SLICEWISE_POLICY_GPU_STRANDED_H
#define SLICEWISE_POLICY_GPU_STRANDED_H

#include "policy/gpu/mix.h"

enum stranding {
    STRANDING_SCATTERED, /* too few free devices on one node */
    STRANDING_CPU,
    STRANDING_MEMORY,
    STRANDING_MIG_PROFILE, /* no shape could use such an instance */
    STRANDING_UNHEALTHY,
    STRANDING_POD_LIMIT,
    STRANDING_COUNT,
};

/* Only the ratios between weights matter. */
struct weighted_shape {
    struct shape shape;
    double weight;
};

struct weighted_shapes {
    struct weighted_shape *items;
    size_t count;
};

/* In physical cards. */
struct stranded {
    double by_cause[STRANDING_COUNT];
    double total;
};

/* The mix's shapes, in `items`, but for those that are merely expected: they strand nothing. */
struct weighted_shapes shapes_seen(const struct mix *mix, struct weighted_shape items[MIX_SLOTS]);

/* Adds one pool's share. Its free units are stranded for a shape that the empty node could
 * hold and that does not fit now; the result is the weighted mean over such shapes. So an empty
 * node strands nothing but unhealthy devices and unwanted MIG instances. */
void stranded_add_pool(struct stranded *stranded, const struct node_info *node,
                       const struct pool *pool, const struct weighted_shapes *shapes);

void stranded_add(struct stranded *sum, const struct stranded *part);

/* A stable identifier for metrics and JSON, such as "short_of_cpu". */
const char *stranding_code(enum stranding cause);

#endif
