/* Pods that admission has right-sized and that the watch has yet to show. Part of the store, but
 * only right-sizing counts them: to filter and prioritize they do not exist. */
#ifndef SLICEWISE_CACHE_ADMITTED_H
#define SLICEWISE_CACHE_ADMITTED_H

#include "cache/store.h"

struct admitted_pod {
    UT_hash_handle hh;          /* oldest first */
    const struct pod *pod;      /* its UID is its ANNOTATION_ADMISSION_ID */
    struct pod_request request; /* by the config that admitted it */
    int64_t since_ms;
};

/* Retains the pod, in place of any with the same UID. Past limits.reservations the oldest gives
 * way. False if memory runs out. */
bool admitted_add(struct store *store, const struct pod *pod, int64_t now_ms);

/* Takes NULL, and ids that it does not know. */
void admitted_remove(struct store *store, const char *admission_id);

/* Forgets those that have timed out: a later step of admission must have refused them. */
void admitted_expire(struct store *store, int64_t now_ms);

void admitted_free(struct store *store);

#endif
