/* The inside of the cycle. The cache's lock guards it. */
#ifndef SLICEWISE_CYCLE_CYCLE_STATE_H
#define SLICEWISE_CYCLE_CYCLE_STATE_H

#include "attempt.h"
#include "cycle/cycle.h"

enum {
    MOST_CALLERS = 16,
    WAIT_RESERVE_MS = 1000, /* the most that a wait_budget saves up */
};

/* The names of the schedulers that have called filter, as hashes. The oldest makes way. */
struct callers {
    uint64_t names[MOST_CALLERS];
    size_t count;
};

/* kube-scheduler stands still while we wait, so waiting may take only a part of the time. */
struct wait_budget {
    int64_t one_part_in;
    int64_t left_ms;
    int64_t at_ms; /* when that was so */
};

struct cycle {
    struct cache *cache;
    struct attempts attempts;
    struct callers callers;
    struct wait_budget watch_budget;
    struct wait_budget kubelet_budget;
    bool has_restored;
    bool may_not_patch;    /* the last wake was forbidden */
    struct writer *writer; /* NULL without a client */
};

/* Also brings the attempts up to the present. */
struct attempts *cycle_lock(struct cycle *cycle);
void cycle_unlock(struct cycle *cycle);

/* The index of the pod's scheduler; MOST_CALLERS if it is not among them. */
size_t callers_find(const struct callers *callers, const struct pod *pod);

static inline bool callers_have(const struct callers *callers, const struct pod *pod)
{
    return callers_find(callers, pod) < MOST_CALLERS;
}

/* A server has noted on it that its scheduler calls. */
static inline bool pod_shows_caller(const struct pod *pod)
{
    return same_text(labels_get(&pod->annotations, ANNOTATION_CALLED), pod->uid);
}

/* writer.c: the thread that fills and empties the outbox. The second takes NULL. */
struct writer *writer_start(struct cycle *cycle, struct kube_client *client);
void writer_stop(struct writer *writer);

#endif
