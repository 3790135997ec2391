/* The three questions that kube-scheduler asks, answered from a store. */
#ifndef SLICEWISE_CACHE_DECISION_H
#define SLICEWISE_CACHE_DECISION_H

#include "cache/store.h"
#include "policy/schedule/rank.h"

/* The pods that kube-scheduler would evict from one candidate. */
struct victims {
    struct names uids;
    int64_t budget_violations;
};

struct decision {
    const struct pod *pod;
    struct candidate *candidates; /* the caller sets only the names */
    size_t count;
    const struct victims *victims; /* for preempt: one for each candidate */

    /* Optional: gives the object of a candidate that the store lacks, or NULL. It must last as
     * long as the decision. */
    const struct node *(*fetch_node)(struct decision *decision, size_t index);

    /* Optional. */
    size_t wanted;         /* as in struct ranking */
    bool forbids_guess;    /* a pod that could get a shared GPU is left only its best node */
    bool needs_no_victims; /* for preempt: a node outside the sample has room */
    bool is_urgent;        /* kube-scheduler allows this call only a fraction of a second */

    /* Results. Do not read a candidate's `node`, which may be gone. */
    size_t passed;
    const struct candidate *favourite;       /* the reserved node, if any */
    const struct candidate *lost_nomination; /* refused even once its victims have gone */
    bool no_opinion;                         /* prioritize has no scores for this pod */
    bool has_unread_preferences; /* so kube-scheduler must see the score of every node */
    int64_t newest_guess_ms;     /* if the answer hangs on pods in flight; else INT64_MIN */
    bool awaits_kubelet; /* a node that passed may be about to reject the pods it was just given */
    bool may_be_stale;   /* the refusals could be due to a watch that lags kube-scheduler's */
};

/* Sets each refusal. If one node passes, it is reserved. */
void decide_filter(struct store *store, struct decision *decision, int64_t now_ms);

/* Sets each cost and score, and reserves the favourite with the given state. */
void decide_prioritize(struct store *store, struct decision *decision, enum binding_state state,
                       int64_t now_ms);

/* Sets each refusal as it would be with the victims gone. If one node passes, it is nominated. */
void decide_preempt(struct store *store, struct decision *decision, int64_t now_ms);

#endif
