/* Which pod is on which node, and how surely. It has no lock and no clock, so that the server and
 * the simulator can share it. */
#ifndef SLICEWISE_CACHE_STORE_H
#define SLICEWISE_CACHE_STORE_H

#include "config.h"
#include "policy/schedule/rank.h"

struct store;

/* The store retains every config and object that it is given. With `keeps_summaries`, it keeps only
 * the request and the name of a bound pod that asks for no device. */
struct store *store_new(const struct config *config, bool keeps_summaries);

/* Takes NULL. Snapshots outlive it. */
void store_free(struct store *store);

/* Both read every node and every pod again. */
void store_set_config(struct store *store, const struct config *config);
void store_set_plugins(struct store *store, const struct plugin_configs *plugins);

/* They are counted, and may be NULL. */
void store_set_measurements(struct store *store, const struct measurements *measurements);

/* Returns the node's position. */
uint32_t store_put_node(struct store *store, const struct node *object);
void store_remove_node(struct store *store, const char *name);

/* Records a pod as the API server has it. A finished pod is removed, but a rejection is kept. */
void store_put_pod(struct store *store, const struct pod *pod);
void store_remove_pod(struct store *store, const char *uid);

/* For the simulator, which has no API server: records a pod as bound to `node_name`, or as waiting
 * if that is NULL, whatever the pod itself says. */
void store_put_pod_on(struct store *store, const struct pod *pod, const char *node_name);

/* Is told of the API server's pods, just before the store changes. It may assume and forget pods.
 */
struct store_listener {
    void *context;
    void (*pod_shown)(void *context, const struct pod *pod);
    void (*pod_removed)(void *context, const char *uid);

    /* A complete list, which began at that time, has just been applied. */
    void (*pods_listed)(void *context, int64_t began_ms);
};

void store_set_listener(struct store *store, struct store_listener listener);

/* What the store has of a pod, until it next changes. All is NULL for one that it has only a
 * summary of. */
struct pod_place {
    const struct pod_info *info;
    const struct node_info *node; /* NULL while it is waiting */
    const char *node_name;
    const struct pod *watched; /* as the API server last showed it; NULL if it has not */
};

struct pod_place store_place_of(const struct store *store, const char *uid);

/* NULL unless the API server has shown the pod on a node. */
const char *store_bound_node(const struct store *store, const char *uid);

/* It is among the last few thousand pods that were deleted or finished. */
bool store_has_lost(const struct store *store, const char *uid);

/* Puts a pod that is not bound on a node, or with a NULL name among the waiting, ahead of the API
 * server. BINDING_ASSUMED outlasts the pod's events until it is bound, and BINDING_NOMINATED until
 * kube-scheduler's next report on it. The second undoes this. */
const struct pod_info *store_assume_pod(struct store *store, const struct pod *pod,
                                        const char *node_name, enum binding_state state);
void store_forget_pod(struct store *store, const char *uid);

/* Sets each candidate's node from its name, or to NULL. */
void store_find_nodes(struct store *store, struct candidate *candidates, size_t count);

/* NULL if there is no such node. */
const struct node_info *store_node_named(const struct store *store, const char *name);

size_t store_node_count(const struct store *store);

/* Summaries too. */
size_t store_pod_count(const struct store *store);

/* Every node that it has had so far has a lower serial. */
uint32_t store_next_serial(const struct store *store);

/* Rises with each change that may turn a refusal into a pass. */
uint64_t store_capacity_generation(const struct store *store);

const struct config *store_config(const struct store *store);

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
