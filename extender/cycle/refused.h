/* Pods that we left without a node. kube-scheduler tries those again only on an event that it sees
 * itself, or after five minutes, so someone must tell it when our answer changes.
 *
 * A review takes three steps, so that the search in the middle needs no lock. */
#ifndef SLICEWISE_CYCLE_REFUSED_H
#define SLICEWISE_CYCLE_REFUSED_H

#include "attempt.h"

/* Counted. The nodes where preempt vetoed the victims, with those. */
const struct vetoes *vetoes_new(const struct decision *decision);

/* A copy of what a refused attempt has, which holds references to its parts. */
struct review {
    const struct pod_info *info;
    const char *own_node; /* interned: the one that it is nominated to; else NULL */
    uint64_t serial;
    struct answer answer;
    struct nominations nominations;

    /* Results. */
    bool passes;
    struct nomination nomination;
    bool withdraws_nomination; /* it holds room against other pods, and leads nowhere */
};

/* For the next pod of the round that is due. False if there is none among the next few hundred. The
 * round is over once `next_to_review` is NULL. */
bool review_next(struct attempts *attempts, struct review *review);

/* For a pod whose sample was refused, and that is about to preempt. False for any other. */
bool review_preemptor(struct attempts *attempts, const char *uid, struct review *review);

void review_judge(struct review *review, const struct snapshot *snapshot);

/* `generation` is that of the snapshot. Returns the attempt if it is now woken, and else NULL. */
const struct attempt *review_apply(struct attempts *attempts, const struct review *review,
                                   uint64_t generation);

void review_free(struct review *review);

/* After the first list: takes up a pod that an earlier process refused. */
void restore_refusal(struct attempts *attempts, const struct pod *pod);

#endif
