/* Gives the last replicas of each service that we place a pod-deletion-cost: see scale_down.h. */
#ifndef SLICEWISE_CACHE_DELETION_COSTS_H
#define SLICEWISE_CACHE_DELETION_COSTS_H

#include "cache/cache.h"

/* Start from a zeroed one. */
struct deletion_costs {
    const struct pod *replica; /* retained: of the service to try again; else NULL */
    int64_t resume_ms;
    bool has_warned;
};

/* Sees to one service, if any is due. */
void deletion_costs_tick(struct deletion_costs *state, struct cache *cache,
                         struct kube_client *client);

#endif
