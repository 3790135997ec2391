/* The mutating admission webhook. It never denies a pod. Thread-safe. */
#ifndef SLICEWISE_ADMISSION_H
#define SLICEWISE_ADMISSION_H

#include "cache/cache.h"

/* In the order in which they run. */
enum mutation {
    MUTATION_RIGHT_SIZE,
    MUTATION_ROUTE,
    MUTATION_PIN_MODE,
    MUTATION_MARK_MANAGED,
    MUTATION_COUNT,
};

enum mutation_outcome {
    OUTCOME_NOT_ASKED, /* it is switched off, or not for this pod */
    OUTCOME_CHANGED,
    OUTCOME_UNCHANGED, /* the pod was right as it was */
    OUTCOME_DECLINED,  /* something about the pod or the nodes stands in the way */
    OUTCOME_STALE,     /* the cache is not up to date */
    OUTCOME_COUNT,
};

struct admission {
    enum mutation_outcome outcomes[MUTATION_COUNT];
    bool is_dry_run;
};

/* Appends the reply to an AdmissionReview. Fails only if `body` is not one. */
bool admission_review(struct cache *cache, struct arena *arena, struct span body,
                      struct buffer *reply, struct admission *admission, struct error *error);

/* Stable identifiers for metrics and logs, such as "right_size" and "changed". */
const char *mutation_code(enum mutation mutation);
const char *outcome_code(enum mutation_outcome outcome);

#endif
