/* Which pod is on which node, and how surely. It has no lock and no clock, so that the server and
 * the simulator can share it. */
#ifndef SLICEWISE_CACHE_STORE_H
#define SLICEWISE_CACHE_STORE_H

#include "config.h"
#include "policy/model/snapshot.h"

struct store;

/* The store retains every config and object that it is given. With `keeps_summaries`, it keeps only
 * the request and the name of a bound pod that asks for no device. */
struct store *store_new(const struct config *config, bool keeps_summaries);

/* Takes NULL. Snapshots outlive it. */
void store_free(struct store *store);

/* Both read every node and every pod again. */
void store_set_config(struct store *store, const struct config *config);
void store_set_plugins(struct store *store, const struct plugin_configs *plugins);

/* Returns the node's position. */
uint32_t store_put_node(struct store *store, const struct node *object);
void store_remove_node(struct store *store, const char *name);

/* Records a pod as the API server has it. A finished pod is removed, but a rejection is kept. */
void store_put_pod(struct store *store, const struct pod *pod);
void store_remove_pod(struct store *store, const char *uid);

/* For the simulator, which has no API server: records a pod as bound to `node_name`, or as waiting
 * if that is NULL, whatever the pod itself says. */
void store_put_pod_on(struct store *store, const struct pod *pod, const char *node_name);

/* `listing` numbers the list that has the object; it is 0 for an event. */
void store_put_object(struct store *store, enum object_kind kind, const struct object_meta *object,
                      uint32_t listing);

/* The store's own contents, which change with it. The second brings their mix up to date, and may
 * replace any node. */
const struct snapshot *store_view(const struct store *store);
void store_update_mix(struct store *store);

/* A copy that no later change touches, and that any thread may read and release. It shares each
 * node with the store until that changes the node, so it takes little time and memory. */
const struct snapshot *store_snapshot(struct store *store);

/* Takes NULL. */
void snapshot_release(const struct snapshot *snapshot);

/* For one that store_snapshot gave. */
const struct config *snapshot_config(const struct snapshot *snapshot);

#endif
