/* A run of failures, from the first until the watch is sound again. */
#ifndef SLICEWISE_KUBE_OUTAGE_H
#define SLICEWISE_KUBE_OUTAGE_H

#include "failure.h"

enum {
    OUTAGE_CAUSES = 16,
};

/* A zeroed outage has not begun. */
struct outage {
    int64_t since_ms; /* monotonic */
    uint64_t failures;
    size_t cause_count;
    struct {
        enum failure_kind kind;
        int code;
    } causes[OUTAGE_CAUSES];
};

/* Returns whether the failure's cause is new in this outage, and so worth a warning. */
bool outage_add(struct outage *outage, const struct failure *failure);

int64_t outage_duration_ms(const struct outage *outage);

#endif
