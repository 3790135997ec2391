/* A server's part in the holds of `slicewise rebalance`, beyond what filter does. */
#ifndef SLICEWISE_CACHE_HOLDS_H
#define SLICEWISE_CACHE_HOLDS_H
#include "cache/cache.h"

enum {
    MOST_CALLERS = 16,
};

/* The names of the schedulers that have called the webhooks, as hashes. The oldest makes way. */
struct callers {
    uint64_t names[MOST_CALLERS];
    size_t count;
};

void callers_note(struct callers *callers, const struct pod *pod);

/* Start from a zeroed struct. */
struct hold_keeper {
    size_t in_force;   /* at the last tick */
    uint64_t answered; /* a hash of the last check's id */
    int64_t resume_ms;
};

/* Answers a hold's check, and has the refused pods looked at again when a hold lapses, of which no
 * event tells. */
void holds_tick(struct hold_keeper *keeper, struct cache *cache, struct kube_client *client);

#endif
