/* May this pod run on this node? Room for its requests is another question: see fit.h. */
#ifndef SLICEWISE_POLICY_GPU_FILTER_H
#define SLICEWISE_POLICY_GPU_FILTER_H

#include "policy/gpu/shape.h"
#include "policy/model/snapshot.h"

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
    const struct pod *pod; /* NULL to pass over the holds on nodes */
    int64_t now;

    /* For each of the pod's GPU requests: the modes of the nodes that could give it that many
     * devices that are not shared. */
    mode_set unshared_elsewhere[MAX_GPU_REQUESTS];

    /* For the webhooks: a pod whose node is guessed counts as in flight, and not as there. */
    bool doubts_guesses;
    const struct pod_in_flight *in_flight;
    size_t in_flight_count;
    bool in_flight_has_limits;
};

/* With no pods in flight. For several GPUs in one container, it may look at every node. */
struct filter_context filter_context_for(const struct snapshot *snapshot, const struct pod *pod,
                                         const struct pod_request *request);

/* Filter's verdict on this node depends on `unshared_elsewhere`. */
bool filter_looks_elsewhere(const struct node_info *node, const struct pod_request *request);

/* `node` is NULL if the cache does not know it. */
enum refusal filter_node(const struct filter_context *context, const struct node_info *node,
                         const struct pod_request *request);

#endif
