/* A thread that makes kube-scheduler try a pod again, once filter would pass a node that it
 * refused. It also records slow reservations, confirms holds and gives services their deletion
 * costs, and so makes every write of a server to a cluster. */
#ifndef SLICEWISE_CACHE_REQUEUE_H
#define SLICEWISE_CACHE_REQUEUE_H

#include "cache/cache.h"

struct requeuer;

struct wake_counts {
    size_t parked; /* now */
    uint64_t woken;
    uint64_t forbidden;
    uint64_t failed;
    uint64_t forgotten;
};

/* The cache and the client must outlive it. */
struct requeuer *requeuer_start(struct cache *cache, struct kube_client *client,
                                struct error *error);

/* Takes NULL. */
void requeuer_stop(struct requeuer *requeuer);

struct wake_counts cache_wake_counts(struct cache *cache);

#endif
