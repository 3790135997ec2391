/* One of kube-scheduler's three questions, and its answer. */
#ifndef SLICEWISE_CYCLE_DECISION_H
#define SLICEWISE_CYCLE_DECISION_H

#include "policy/model/arena.h"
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
    struct victims *victims; /* for preempt: one for each candidate, which it may replace */
    struct arena *arena;     /* for those */

    /* Optional: gives the object of a candidate that the store lacks, or NULL. It must last as
     * long as the decision. */
    const struct node *(*fetch_node)(struct decision *decision, size_t index);

    /* Optional. */
    size_t wanted;  /* as in struct ranking */
    bool is_urgent; /* kube-scheduler allows this call only a fraction of a second */

    /* Results. Do not read a candidate's `node`, which may be gone. */
    size_t passed;
    const struct candidate *favourite;       /* the assumed node, if any */
    const struct candidate *lost_nomination; /* refused even once its victims have gone */
    bool no_opinion;                         /* prioritize has no scores for this pod */
    bool has_unread_preferences; /* so kube-scheduler must see the score of every node */
};

#endif
