/* A pending pod's life: the answers to kube-scheduler, and all that a server writes to pods.
 * docs/architecture.md draws it. Thread-safe. */
#ifndef SLICEWISE_CYCLE_CYCLE_H
#define SLICEWISE_CYCLE_CYCLE_H

#include "cache/cache.h"
#include "cycle/counts.h"
#include "cycle/decision.h"
#include "cycle/journal.h"

struct cycle;

enum {
    /* The most that an urgent decision waits: half of the second httpTimeout in
     * config/kube-scheduler.yaml. */
    URGENT_WAIT_MS = 100,
};

/* The cache and the client must outlive it. With a client, a thread wakes refused pods and makes
 * the other writes. Only that can fail to start. */
struct cycle *cycle_start(struct cache *cache, struct kube_client *client, struct error *error);

/* Takes NULL. */
void cycle_stop(struct cycle *cycle);

struct cache *cycle_cache(const struct cycle *cycle);

/* Sets each refusal. This and the next may wait for the watch, within the config's timeouts. */
void cycle_filter(struct cycle *cycle, struct decision *decision);

/* Sets each score. */
void cycle_prioritize(struct cycle *cycle, struct decision *decision);

/* Sets each refusal as it would be with the victims gone. */
void cycle_preempt(struct cycle *cycle, struct decision *decision);

/* In place of those three, in observe-only mode: notes the offer, to judge the binding later. */
void cycle_observe(struct cycle *cycle, struct decision *decision);

/* Ends the attempts whose deadlines have passed. */
void cycle_expire(struct cycle *cycle);

struct cycle_counts cycle_counts(struct cycle *cycle);

/* Copies the latest decisions, newest first, and returns how many. `pod` is NAMESPACE/NAME, or NULL
 * for all. */
size_t cycle_read_decisions(struct cycle *cycle, const char *pod, enum journal_pods kind,
                            struct journal_record *records, size_t limit);

/* Copies the decision on the pod with this UID, if there is one. */
bool cycle_find_decision(struct cycle *cycle, const char *uid, struct journal_record *record);

#endif
