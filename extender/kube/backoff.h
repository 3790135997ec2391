/* How long to wait before trying again. */
#ifndef SLICEWISE_KUBE_BACKOFF_H
#define SLICEWISE_KUBE_BACKOFF_H

#include <stdint.h>

/* A zeroed back-off starts from the beginning. */
struct backoff {
    int64_t step_ms;
};

/* Doubles from `first_ms` to `ceiling_ms`, and returns between half and all of that. */
int64_t backoff_next_ms(struct backoff *backoff, int64_t first_ms, int64_t ceiling_ms);

/* A random number from `low` to `high`, so that replicas do not act in step. */
int64_t jitter(int64_t low, int64_t high);

#endif
