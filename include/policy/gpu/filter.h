/* May this pod run on this node? Room for its requests is another question: see fit.h. */
#ifndef SLICEWISE_POLICY_GPU_FILTER_H
#define SLICEWISE_POLICY_GPU_FILTER_H

#include "policy/gpu/shape.h"
#include "policy/model/snapshot.h"

/* What filter needs to know beyond the node. */
struct filter_context {
    const struct settings *settings;
    const struct pod *pod; /* NULL to pass over the holds on nodes */
    int64_t now;

    /* For each of the pod's GPU requests: the modes of the nodes that could give it that many
     * devices that are not shared. */
    mode_set unshared_elsewhere[MAX_GPU_REQUESTS];
};

/* For several GPUs in one container, it may look at every node. */
struct filter_context filter_context_for(const struct snapshot *snapshot, const struct pod *pod,
                                         const struct pod_request *request);

/* Filter's verdict on this node depends on `unshared_elsewhere`. */
bool filter_looks_elsewhere(const struct node_info *node, const struct pod_request *request);

/* `node` is NULL if the cache does not know it. */
enum refusal filter_node(const struct filter_context *context, const struct node_info *node,
                         const struct pod_request *request);

#endif
