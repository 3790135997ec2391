/* Free GPU capacity that the pods a cluster expects could not use, and why. */
#ifndef SLICEWISE_POLICY_GPU_STRANDED_H
#define SLICEWISE_POLICY_GPU_STRANDED_H

#include "policy/gpu/mix.h"
#include "policy/model/snapshot.h"

enum stranding {
    STRANDING_SCATTERED, /* too few free devices on one node */
    STRANDING_CPU,
    STRANDING_MEMORY,
    STRANDING_MIG_PROFILE, /* no shape could use such an instance */
    STRANDING_UNHEALTHY,
    STRANDING_POD_LIMIT,
    STRANDING_OTHER_RESOURCE, /* such as an RDMA device, or a ComputeDomain's channel */
    STRANDING_COUNT,
};

/* The weight is the GPUs that its pods ask for. Only ratios within one resource matter. */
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

/* The pods for which cards are stranded. It borrows from them, and must not be copied. */
struct gpu_demand {
    struct weighted_shapes usual;             /* running, or waiting with room */
    struct weighted_shape blocked[MIX_SLOTS]; /* waiting, with room on no node; the largest */
    size_t blocked_count;

    /* A shape does not show other resources. For each blocked one, a pod that asks for some or else
     * NULL, and a test of whether those alone keep it off a node. */
    const struct pod_info *with_others[MIX_SLOTS];
    bool (*lacks_others)(const struct gpu_demand *demand, const struct pod_info *info,
                         const struct node_info *node);
    const struct snapshot *snapshot;

    struct weighted_shape seen[MIX_SLOTS]; /* `usual` may point here */
};

/* For a pod that fits no node, and for one that does. The first returns its shape's index, or
 * MIX_SLOTS if that is left out. The second needs `usual` to point to `seen`.
 * See also policy/schedule/demand.h. */
size_t gpu_demand_add_blocked(struct gpu_demand *demand, const struct pod_request *request);
void gpu_demand_add_usual(struct gpu_demand *demand, const struct pod_request *request);

/* Adds one pool's share. Its free units are stranded for a shape that the empty node could hold
 * and that does not fit now. The result is the weighted mean over the blocked shapes that the node
 * could hold, or without any, over the usual ones. So an empty node strands nothing but unhealthy
 * devices and unwanted MIG instances. */
void stranded_add_pool(struct stranded *stranded, const struct node_info *node,
                       const struct pool *pool, const struct gpu_demand *demand);

void stranded_add(struct stranded *sum, const struct stranded *part);

/* A stable identifier for metrics and JSON, such as "short_of_cpu". */
const char *stranding_code(enum stranding cause);

#endif
