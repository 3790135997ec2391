/* The cluster as it will be once the GPU pods now on their way have been placed. */
#ifndef SLICEWISE_POLICY_PLAN_FORECAST_H
#define SLICEWISE_POLICY_PLAN_FORECAST_H

#include "policy/schedule/scheduler.h"

struct forecast {
    struct overlay overlay;
    struct scheduler scheduler; /* among the nodes that had a GPU free */
    struct pod_list unplaced;
    bool gave_up; /* too many kinds of pod are waiting to place them all in good time */
};

/* Places every waiting and admitted GPU pod but `newcomer`. */
void forecast_init(struct forecast *forecast, const struct snapshot *snapshot,
                   const struct pod *newcomer);
void forecast_free(struct forecast *forecast);

#endif
