/* The store's nodes. Snapshots share them, so one that is shared is copied before it changes. */
#ifndef SLICEWISE_CACHE_STORE_NODES_H
#define SLICEWISE_CACHE_STORE_NODES_H

#include "store_state.h"

void node_info_retain(const struct node_info *node);
void node_info_release(const struct node_info *node);

/* Pods can name a node, and so give it an entry, before the watch shows it. The first is NULL for
 * such a node, and the third adds the entry if need be. */
struct node_entry *store_find_node(const struct store *store, const char *name);
struct node_entry *store_find_node_entry(const struct store *store, const char *name);
struct node_entry *store_ensure_node_entry(struct store *store, const char *name);

/* Frees the entry if it has no object, no pods and no rejections. */
void store_drop_if_unused(struct store *store, struct node_entry *entry);

/* The entry's node, which no snapshot then shares. Its totals must stay as they are. */
struct node_info *store_edit_node(struct store *store, struct node_entry *entry);

/* Reads the node from the object, which may be NULL or the one that it has. */
void store_set_node_object(struct store *store, struct node_entry *entry,
                           const struct node *decoded);

/* The node takes a reference to the counted info. */
void store_add_to_node(struct store *store, struct node_entry *entry, const struct pod_info *info);
void store_remove_from_node(struct store *store, struct node_entry *entry,
                            const struct pod_info *info);

void store_free_nodes(struct store *store);

#endif
