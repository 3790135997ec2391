/* How the store's pod half changes its node half. */
#ifndef SLICEWISE_CLUSTER_TENANCY_H
#define SLICEWISE_CLUSTER_TENANCY_H

#include "cluster/store.h"

/* Lists a pod among the tenants of a node, which need not exist yet. */
bool tenancy_begin(struct store *store, struct pod_entry *pod, const char *node_name);

/* Does nothing for a pod that is on no node. */
void tenancy_end(struct store *store, struct pod_entry *pod);

/* Changes the background load of a node, which need not exist yet. For a pod that is added, returns
 * the node's entry, which stays while it has pods, or NULL if memory runs out. */
struct node_entry *tenancy_add_background(struct store *store, const char *node_name,
                                          struct load change);

/* The other way: a node has come or gone, and with it the place of its pods in the census. */
void tenancy_recount(struct store *store, const struct node_entry *node);

/* Puts the pods that the census lacks into it. */
void tenancy_count_missing(struct store *store);

/* Reads every node, and adds up its load, from the start. */
void tenancy_reread_nodes(struct store *store);

/* Frees every node, without a look at its tenants. */
void tenancy_free_nodes(struct store *store);

#endif
