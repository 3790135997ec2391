/* What a server writes on pods that have their nodes. It follows from the cluster as it is, so a
 * restart loses nothing. */
#ifndef SLICEWISE_CYCLE_RUNNING_PODS_H
#define SLICEWISE_CYCLE_RUNNING_PODS_H

#include "cycle_state.h"
#include "outbox.h"

struct survey_of_pods {
    size_t holds; /* in force */
    bool has_released_pods;
    bool is_partial; /* the outbox had no room for all that is due */
};

/* Confirms holds, restores released pods, and posts the annotations that are due. */
struct survey_of_pods tend_running_pods(const struct snapshot *snapshot,
                                        const struct callers *callers, struct outbox *outbox);

#endif
