/* The GPU nodes as they will be once the pods now on their way have been placed. It borrows from
 * the store, and changes nothing in it. */
#ifndef SLICEWISE_CACHE_FORECAST_H
#define SLICEWISE_CACHE_FORECAST_H

#include "cache/decision.h"

struct forecast {
    struct store *store;
    struct arena *arena; /* a lack of memory is left in arena->exhausted */
    const struct mix *mix;
    const struct node_info **nodes; /* the store's own, or copies with more pods */
    size_t node_count;
    struct pod_in_flight *guesses;
    size_t guess_count;

    const struct pod_request **queue; /* the pods that found no room */
    size_t queue_length;
    bool gave_up; /* too many kinds of pod are waiting to place them all in good time */
};

/* Places every waiting and admitted GPU pod but `newcomer`. False if memory runs out. */
bool forecast_make(struct forecast *forecast, struct store *store, struct arena *arena,
                   const struct pod *newcomer);

/* Where kube-scheduler and the extender would then put this pod; NULL if nowhere. */
const struct node_info *forecast_best_node(const struct forecast *forecast,
                                           const struct pod_request *request);

#endif
