/* How the store's pod half changes its node half. */
#ifndef SLICEWISE_CACHE_TENANCY_H
#define SLICEWISE_CACHE_TENANCY_H

#include "cache/store.h"

/* Lists a pod among the pods of a node, which need not exist yet. With a NULL name, or if memory
 * runs out, it is listed as waiting. */
bool tenancy_begin(struct store *store, struct pod_entry *pod, const char *node_name);

/* Does nothing for a pod that is not listed. */
void tenancy_end(struct store *store, struct pod_entry *pod);

/* Adds a pod to the background of a node, which need not exist yet. Returns the node's entry, which
 * stays while it has pods, or NULL if memory runs out. The caller keeps the traits alive. */
struct node_entry *tenancy_add_background(struct store *store, const char *node_name,
                                          struct load load, const struct pod_traits *traits);
void tenancy_remove_background(struct store *store, struct node_entry *entry, struct load load,
                               const struct pod_traits *traits);

/* Learns from a pod that its kubelet has admitted or rejected. False if memory runs out. */
bool tenancy_note_verdict(struct store *store, const struct pod *pod, uint64_t bound_serial);

/* The other way: a node has come or gone, and with it the place of its pods in the shape counts. */
void tenancy_recount(struct store *store, const struct node_entry *node);

/* Puts the pods that the shape counts lacks into it. */
void tenancy_count_missing(struct store *store);

/* Reads every node, and adds up its load, from the start. */
void tenancy_reread_nodes(struct store *store);

/* Frees every node, without a look at its pods. */
void tenancy_free_nodes(struct store *store);

/* For store_take_new_replica. One of each ReplicaSet is enough, and without memory it is lost. */
void store_note_new_replica(struct store *store, const struct pod *pod);

void store_free_new_replicas(struct store *store);
void store_free_namespaces(struct store *store);
void store_free_jobs(struct store *store);

#endif
