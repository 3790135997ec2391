/* A pod's time between being offered and being bound, and how that ends. */
#ifndef SLICEWISE_CACHE_ASSUMED_PODS_H
#define SLICEWISE_CACHE_ASSUMED_PODS_H

#include "store_state.h"

/* These three take a pod that is not assumed too. */
void assumption_end(struct store *store, struct pod_entry *entry);
void assumption_settle(struct store *store, struct pod_entry *entry, const char *bound_node);
void assumption_note_watched(struct pod_entry *entry, const struct pod *pod);

/* The watch shows a reserved pod changed, and still without a node. */
void assumption_follow_pod(struct store *store, struct pod_entry *entry, const struct pod *pod);

/* kube-scheduler is looking for a node for this pod, so it is on none: this ends any reservation or
 * nomination, until store_reserve. */
struct pod_entry *store_offer(struct store *store, const struct pod *pod, int64_t now_ms);

/* Holds a node for an offered pod, as BINDING_GUESSED or BINDING_RESERVED. With a NULL name, the
 * pod goes back to its nominated node, if it has one. The entry may be freed. */
void store_reserve(struct store *store, struct pod_entry *entry, const char *node_name,
                   enum binding_state state);

/* Ends the reservations that have timed out, and forgets offered pods that the watch never showed.
 * With a watch, a GPU pod's does not time out while kube-scheduler could still be binding it. */
void store_expire(struct store *store, int64_t now_ms);

/* The oldest reservation that the watch should have shown the pod of by now; NULL if none. Pass on
 * what the API server says of that pod. */
const struct assumed_pod *store_find_unwatched(const struct store *store);
void store_note_lookup(struct store *store, const char *uid, bool exists);

enum {
    RESERVED_NODE_BYTES = 288,
};

/* A reservation that may outlast this process, and the value of ANNOTATION_RESERVED_NODE that keeps
 * it; NULL if there is none. It is not returned again once it is noted as recorded. */
const struct assumed_pod *store_find_unrecorded(const struct store *store,
                                                char value[RESERVED_NODE_BYTES]);
void store_note_recorded(struct store *store, const char *uid, int64_t since_ms);

/* After the first list: reserves the nodes that an earlier process recorded. */
void store_restore_reservations(struct store *store);

#endif
