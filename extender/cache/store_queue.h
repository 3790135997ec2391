/* Kueue's objects in the store. Queued work is among the waiting pods: a gated pod as its Workload
 * says that it will be, and a stand-in for each pod that does not exist yet. */
#ifndef SLICEWISE_CACHE_STORE_QUEUE_H
#define SLICEWISE_CACHE_STORE_QUEUE_H

#include "policy/model/kueue.h"
#include "store_state.h"

/* As store_put_object and its like, for Kueue's kinds. */
void queue_put(struct store *store, enum object_kind kind, const struct object_meta *object,
               uint32_t listing);
void queue_remove(struct store *store, enum object_kind kind, struct object_meta meta);
void queue_remove_unlisted(struct store *store, enum object_kind kind, uint32_t listing);

/* Its part of store_reread_some. */
void queue_reread_some(struct store *store);

#endif
