/* The store's pods that are kept in full. A reservation is only a pod's state on a node, so the
 * binding that settles it cannot count the pod twice. */
#ifndef SLICEWISE_CACHE_STORE_PODS_H
#define SLICEWISE_CACHE_STORE_PODS_H

#include "store_state.h"

struct pod_entry *store_find_pod(const struct store *store, const char *uid);

/* A new entry is nowhere until it is moved. */
struct pod_entry *store_add_entry(struct store *store, const struct pod *pod);
void store_remove_entry(struct store *store, struct pod_entry *entry);

void store_set_watched(struct pod_entry *entry, const struct pod *pod);

/* The one way in which a pod's place or contents change. With a NULL name, it waits. */
void store_move(struct store *store, struct pod_entry *entry, const struct pod *pod,
                const char *node_name, enum binding_state state);

/* To the node that the pod is bound or nominated to, or to none. */
void store_move_to_own_node(struct store *store, struct pod_entry *entry, const struct pod *pod);

/* Leaves it where it is, as this version of the pod, read under the settings of today. */
void store_refresh(struct store *store, struct pod_entry *entry, const struct pod *pod);

/* A node has come or gone, and with it the claim of its pods to be counted by shape. */
void store_recount_shapes(struct store *store, const struct node_info *node);

void store_free_pods(struct store *store);

#endif
