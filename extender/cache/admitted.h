/* Pods that admission has right-sized and that the watch has yet to show. Only right-sizing counts
 * them: to filter and prioritize they do not exist. */
#ifndef SLICEWISE_CACHE_ADMITTED_H
#define SLICEWISE_CACHE_ADMITTED_H

#include "store_state.h"

/* The pod's UID is its ANNOTATION_ADMISSION_ID. It is retained, in place of any with the same. Past
 * limits.reservations the oldest gives way. */
void admitted_add(struct store *store, const struct pod *pod, int64_t now_ms);

/* Takes NULL, and ids that it does not know. */
void admitted_remove(struct store *store, const char *admission_id);

/* Forgets those that have timed out: a later step of admission must have refused them. */
void admitted_expire(struct store *store, int64_t now_ms);

/* The caller frees the list, which borrows its pods. */
struct pod_list admitted_list(const struct store *store);

void admitted_free(struct store *store);

#endif
