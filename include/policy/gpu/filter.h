/* May this pod run on this node? Room for its requests is kube-scheduler's question, not ours. */
#ifndef SLICEWISE_POLICY_GPU_FILTER_H
#define SLICEWISE_POLICY_GPU_FILTER_H

#include "policy/model/node_info.h"

enum {
    NODE_SET_WORDS = 32,
};

/* A set of fixed size. Past 2,048 nodes it may seem to hold some that were never added. */
struct node_set {
    uint64_t words[NODE_SET_WORDS];
};

static inline void node_set_add(struct node_set *set, const struct node_info *node)
{
    set->words[node->serial / 64 % NODE_SET_WORDS] |= UINT64_C(1) << node->serial % 64;
}

static inline void node_set_add_all(struct node_set *set)
{
    memset(set, 0xFF, sizeof *set);
}

static inline bool node_set_has(const struct node_set *set, const struct node_info *node)
{
    return set->words[node->serial / 64 % NODE_SET_WORDS] >> node->serial % 64 & 1;
}

/* A GPU pod whose node is only guessed. It may yet turn up on any node that it was offered. */
struct pod_in_flight {
    const struct pod_request *request;
    const struct node_set *offered;
};

/* What filter needs to know beyond the node. */
struct filter_context {
    const struct settings *settings;

    /* For each of the pod's GPU requests: the modes of the nodes that could give it that many
     * devices that are not shared. */
    mode_set unshared_elsewhere[MAX_GPU_REQUESTS];

    const struct pod_in_flight *in_flight;
    size_t in_flight_count;
    bool in_flight_has_limits;
};

/* `node` is NULL if the cache does not know it. */
enum refusal filter_node(const struct filter_context *context, const struct node_info *node,
                         const struct pod_request *request);

/* The part of filter that no load changes: the mode, and the size of a device. */
enum refusal filter_pool(const struct pool *pool, mode_set accept, int64_t gpu_memory);

/* The bytes that a pod counts for on a shared device. One that declares no memory counts as its
 * replicas' share of one device. */
int64_t pool_memory_used_by(const struct pool *pool, const struct pod_request *request,
                            int32_t units);

/* The mode in which this node, once empty, could meet the request with devices that are not shared.
 * The set is empty if it could not. */
mode_set node_offers_unshared(const struct node_info *node, const struct pod_request *request,
                              const struct gpu_request *gpu);

static inline bool request_has_limits(const struct pod_request *request)
{
    return request->gpu_memory > 0 || request->max_sharers > 0;
}

#endif
