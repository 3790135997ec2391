/* Between the store's pods and their leases. */
#ifndef SLICEWISE_CACHE_STORE_PODS_H
#define SLICEWISE_CACHE_STORE_PODS_H

#include "cache/store.h"

static inline bool is_reserved(const struct pod_entry *entry)
{
    return entry->info.state == BINDING_GUESSED || entry->info.state == BINDING_RESERVED;
}

/* NULL if memory runs out. */
struct pod_entry *store_add_entry(struct store *store, const struct pod *pod);
void store_remove_entry(struct store *store, struct pod_entry *entry);

/* The one way in which a pod's place or contents change. `node_name` must outlive the move. */
bool store_move(struct store *store, struct pod_entry *entry, const struct pod *pod,
                const char *node_name, enum binding_state state);

/* To the node that the pod is bound or nominated to, or to none. */
bool store_move_to_own_node(struct store *store, struct pod_entry *entry, const struct pod *pod);

/* These three take a pod without an assumption too. */
void assumption_end(struct store *store, struct pod_entry *entry);
void assumption_settle(struct store *store, struct pod_entry *entry, const char *bound_node);
void assumption_note_watched(struct pod_entry *entry, const struct pod *pod);

/* The watch shows a reserved pod changed, and still without a node. */
bool assumption_follow_pod(struct store *store, struct pod_entry *entry, const struct pod *pod);

#endif
