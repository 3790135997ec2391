/* Pods that we left without a node. kube-scheduler tries those again only on an event that it sees
 * itself, or after five minutes, so someone must tell it when our answer changes. Like the store,
 * this has no lock and no clock. */
#ifndef SLICEWISE_CLUSTER_PARKING_H
#define SLICEWISE_CLUSTER_PARKING_H

#include "cluster/decision.h"

struct parking {
    struct parked_pod *pods; /* by UID, oldest first */
    struct parked_pod *next; /* to be reviewed; NULL between rounds */
    uint64_t forgotten;      /* for want of room or memory */
    bool is_forbidden;       /* set by the owner: the last attempt to wake a pod was */
};

struct wake {
    const struct pod *pod;      /* retained; NULL for none */
    const char *nominated_node; /* interned and retained; NULL to leave the pod's as it is */
    bool withdraws_nomination;
};

/* Call after decide_filter or decide_preempt. */
void parking_note(struct parking *parking, const struct store *store,
                  const struct decision *decision, int64_t now_ms);

/* After the first list: takes up the pods that an earlier process refused. */
void parking_restore(struct parking *parking, const struct store *store, int64_t now_ms);

/* Before decide_preempt: the pod is about to be nominated to a node with room. */
bool parking_finds_room(struct parking *parking, struct store *store,
                        const struct decision *decision);

/* Looks at the next pod of the round, which is over when parking->next is NULL. Returns the pod if
 * it is time to wake it: once for each refusal. */
struct wake parking_review(struct parking *parking, struct store *store, struct arena *scratch,
                           int64_t now_ms);

/* Waking failed. If the reason may pass, the pod gets a few more turns. */
void parking_note_failure(struct parking *parking, const char *uid, bool is_passing);

/* Every pod that could not be woken gets its turns afresh. */
void parking_retry_failures(struct parking *parking);

size_t parking_count(const struct parking *parking);
void parking_clear(struct parking *parking);

#endif
