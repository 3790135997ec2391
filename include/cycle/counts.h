/* What the cycle has counted, for the metrics. */
#ifndef SLICEWISE_CYCLE_COUNTS_H
#define SLICEWISE_CYCLE_COUNTS_H

#include <stddef.h>
#include <stdint.h>

#include "policy/model/refusal.h"

/* How reservations have ended. */
struct reservation_counts {
    uint64_t right;   /* the pod was bound there */
    uint64_t wrong;   /* it was bound elsewhere */
    uint64_t dropped; /* it was offered again, deleted, or not bound after all */
    uint64_t expired;
};

/* Of kube-scheduler's choice, in observe-only mode. */
enum verdict {
    VERDICT_AS_GOOD, /* only a cost of less than scoreStep sets it behind our favourite */
    VERDICT_WORSE,
    VERDICT_REFUSED,
    VERDICT_NO_OPINION, /* the pod's devices come through DRA, or the node is too little known */
    VERDICT_COUNT,
};

struct observation_counts {
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t refusals[REFUSAL_COUNT];
};

/* A stable identifier for metrics and logs, such as "as_good". */
const char *verdict_code(enum verdict verdict);

/* Of refused pods. */
struct wake_counts {
    uint64_t woken;
    uint64_t forbidden;
    uint64_t failed;
    uint64_t forgotten; /* at limits.parkedPods */
};

struct cycle_counts {
    size_t in_flight; /* now, like the next */
    size_t parked;
    struct reservation_counts reservations;
    struct wake_counts wakes;
    struct observation_counts observations;
};

#endif
