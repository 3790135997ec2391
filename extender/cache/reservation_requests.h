/* What the API server must be asked or told about reservations. */
#ifndef SLICEWISE_CACHE_RESERVATION_REQUESTS_H
#define SLICEWISE_CACHE_RESERVATION_REQUESTS_H

#include "cache/cache.h"

/* Each makes a few requests at most, and returns false if one failed for a reason that may pass. */

/* Ends the reservations of pods that do not exist. A silent watch cannot prove that. */
bool look_up_unwatched_pods(struct cache *cache, struct kube_client *client);

/* Annotates the pods that are slow to bind, for the process that follows this one. */
bool record_reservations(struct cache *cache, struct kube_client *client);

#endif
