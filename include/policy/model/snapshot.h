/* The whole cluster, for rules that look past the nodes on offer. It borrows everything. */
#ifndef SLICEWISE_POLICY_MODEL_SNAPSHOT_H
#define SLICEWISE_POLICY_MODEL_SNAPSHOT_H

#include "policy/model/node_info.h"

struct namespace_entry {
    const struct namespace_object *object;
    uint32_t listing; /* the store's: the last list that had it */
};

struct snapshot {
    const struct node_info *const *nodes; /* some may be NULL */
    size_t node_slots;
    struct pod_info *waiting;           /* the pods that are on no node */
    struct namespace_entry *namespaces; /* by name; none if they are unreadable */
    size_t namespace_count;
    int64_t now; /* seconds since the epoch */
};

/* Where the namespace is, or would be inserted. */
size_t snapshot_namespace_index(const struct snapshot *cluster, const char *name);

/* NULL if it is not known. */
const struct namespace_object *snapshot_namespace(const struct snapshot *cluster, const char *name);

/* Visits a node's pods as kube-scheduler's scores count them: without the nominated ones. */
struct peer_cursor {
    const struct node_info *node;
    const struct pod_request *self; /* passed over */
    const struct pod_info *info;
    size_t background_index;
};

static inline struct peer_cursor peers_on(const struct node_info *node,
                                          const struct pod_request *self)
{
    return (struct peer_cursor){node, self, node->infos, 0};
}

/* NULL after the last. */
const struct pod_traits *peer_next(struct peer_cursor *cursor);

/* The next pod of the same workload as `self` that is not terminating. Ask node_may_hold_siblings
 * first, as most nodes have none. */
const struct pod_traits *sibling_next(struct peer_cursor *cursor);

#endif
