/* Most pods are bound and ask for no device. A server needs only their size and their traits, so it
 * keeps a small record of each, and adds them to their node's background load. */
#ifndef SLICEWISE_CACHE_BACKGROUND_H
#define SLICEWISE_CACHE_BACKGROUND_H

#include "cache/store.h"

bool belongs_in_background(const struct store *store, const struct pod *pod);

/* Adds the pod or brings it up to date. False if memory runs out. */
bool background_put(struct store *store, const struct pod *pod);
void background_remove(struct store *store, const char *uid);

/* As store_confirm_pod and store_remove_unlisted_pods. */
bool background_confirm(struct store *store, const struct pod *pod, uint32_t listing);
void background_remove_unlisted(struct store *store, uint32_t listing);

size_t background_count(const struct store *store);

/* Frees every record, without a look at its node. */
void background_free(struct store *store);

#endif
