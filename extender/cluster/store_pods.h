/* Between the store's pods and their leases. */
#ifndef SLICEWISE_CLUSTER_STORE_PODS_H
#define SLICEWISE_CLUSTER_STORE_PODS_H

#include "cluster/store.h"

static inline bool is_reserved(const struct pod_entry *entry)
{
    return entry->tenant.standing == STANDING_GUESSED ||
           entry->tenant.standing == STANDING_RESERVED;
}

/* NULL if memory runs out. */
struct pod_entry *store_add_entry(struct store *store, const struct pod *pod);
void store_remove_entry(struct store *store, struct pod_entry *entry);

/* The one way in which a pod's place or contents change. `node_name` must outlive the move. */
bool store_move(struct store *store, struct pod_entry *entry, const struct pod *pod,
                const char *node_name, enum standing standing);

/* To the node that the pod is bound or nominated to, or to none. */
bool store_move_to_own_node(struct store *store, struct pod_entry *entry, const struct pod *pod);

/* These three take a pod without a lease too. */
void lease_end(struct store *store, struct pod_entry *entry);
void lease_settle(struct store *store, struct pod_entry *entry, const char *bound_node);
void lease_note_watched(struct pod_entry *entry, const struct pod *pod);

/* The watch shows a reserved pod changed, and still without a node. */
bool lease_follow_pod(struct store *store, struct pod_entry *entry, const struct pod *pod);

#endif
