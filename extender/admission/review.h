/* One pod on its way through the mutations. */
#ifndef SLICEWISE_ADMISSION_REVIEW_H
#define SLICEWISE_ADMISSION_REVIEW_H

#include "admission.h"
#include "patch.h"

struct review {
    struct cache *cache;
    const struct config *config;
    struct arena *arena; /* passing its limit is left in arena->exhausted */
    const char *request_uid;
    bool is_dry_run;
    bool is_stale; /* the cache was found so, and is not waited for again */

    const cJSON *object;
    struct place metadata;
    struct place spec;
    const struct pod *pod;
    struct pod_request request; /* it has GPUs; right-sizing renames its request */

    struct patch patch;
    struct json_writer warnings; /* the elements of an array */
};

/* kubectl prints it. */
void review_warn(struct review *review, const char *format, ...) PRINTF_LIKE(2, 3);

enum mutation_outcome mutate_size(struct review *review);
enum mutation_outcome mutate_affinity(struct review *review);
enum mutation_outcome mutate_managed(struct review *review);

/* For a pod that requests no GPU. Returns whether its claims are to be taken for GPUs, and then
 * `request` has its needs and one claimed GPU without a name. */
bool review_read_claims(struct review *review);

/* It may wait a moment for a watch that is being renewed. */
bool review_has_fresh_cache(struct review *review);

/* False if they were too long for the decoder to keep. */
bool review_knows_constraints(const struct review *review);

#define STALE_CACHE_TEXT "its view of the cluster is not up to date"
#define LONG_CONSTRAINTS_TEXT "the pod's node selector, affinity and tolerations are too long"

#endif
