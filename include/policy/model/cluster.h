/* The whole cluster, for rules that look past the nodes on offer. It borrows everything. */
#ifndef SLICEWISE_POLICY_MODEL_CLUSTER_H
#define SLICEWISE_POLICY_MODEL_CLUSTER_H

#include "policy/node.h"

struct namespace_entry {
    const struct namespace_object *object;
    uint32_t listing; /* the store's: the last list that had it */
};

struct cluster {
    const struct node *const *nodes; /* some may be NULL */
    size_t node_slots;
    struct tenant *waiting;             /* the pods that are on no node */
    struct namespace_entry *namespaces; /* by name; none if they are unreadable */
    size_t namespace_count;
    int64_t now; /* seconds since the epoch */
};

/* Where the namespace is, or would be inserted. */
size_t cluster_namespace_index(const struct cluster *cluster, const char *name);

/* NULL if it is not known. */
const struct namespace_object *cluster_namespace(const struct cluster *cluster, const char *name);

/* Visits a node's pods as kube-scheduler's scores count them: without the nominated ones. */
struct peer_cursor {
    const struct node *node;
    const struct demand *self; /* passed over */
    const struct tenant *tenant;
    size_t background_index;
};

static inline struct peer_cursor peers_on(const struct node *node, const struct demand *self)
{
    return (struct peer_cursor){node, self, node->tenants, 0};
}

/* NULL after the last. */
const struct pod_traits *peer_next(struct peer_cursor *cursor);

/* The next pod of the same workload as `self` that is not terminating. Ask node_may_hold_siblings
 * first, as most nodes have none. */
const struct pod_traits *sibling_next(struct peer_cursor *cursor);

#endif
