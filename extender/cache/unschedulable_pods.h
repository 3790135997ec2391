/* Pods that we left without a node. kube-scheduler tries those again only on an event that it sees
 * itself, or after five minutes, so someone must tell it when our answer changes. Like the store,
 * this has no lock and no clock. */
#ifndef SLICEWISE_CACHE_UNSCHEDULABLE_PODS_H
#define SLICEWISE_CACHE_UNSCHEDULABLE_PODS_H

#include "cache/decision.h"

struct unschedulable_pods {
    struct unschedulable_pod *pods; /* by UID, oldest first */
    struct unschedulable_pod *next; /* to be reviewed; NULL between rounds */
    uint64_t forgotten;             /* for want of room */
    bool is_forbidden;              /* set by the owner: the last attempt to wake a pod was */
};

struct wake {
    const struct pod *pod;      /* retained; NULL for none */
    const char *nominated_node; /* interned and retained; NULL to leave the pod's as it is */
    bool withdraws_nomination;
};

/* Call after decide_filter or decide_preempt. */
void unschedulable_note(struct unschedulable_pods *unschedulable, const struct store *store,
                        const struct decision *decision, int64_t now_ms);

/* After the first list: takes up the pods that an earlier process refused. */
void unschedulable_restore(struct unschedulable_pods *unschedulable, const struct store *store,
                           int64_t now_ms);

/* Before decide_preempt: the pod is about to be nominated to a node with room. */
bool unschedulable_finds_room(struct unschedulable_pods *unschedulable, struct store *store,
                              const struct decision *decision);

/* Looks at the next pod of the round, which is over when `next` is NULL. Returns the pod if
 * it is time to wake it: once for each refusal. */
struct wake unschedulable_review(struct unschedulable_pods *unschedulable, struct store *store,
                                 int64_t now_ms);

/* Waking failed. If the reason may pass, the pod gets a few more turns. */
void unschedulable_note_failure(struct unschedulable_pods *unschedulable, const char *uid,
                                bool is_passing);

/* Every pod that could not be woken gets its turns afresh. */
void unschedulable_retry_failures(struct unschedulable_pods *unschedulable);

size_t unschedulable_count(const struct unschedulable_pods *unschedulable);
void unschedulable_clear(struct unschedulable_pods *unschedulable);

#endif
