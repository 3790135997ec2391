/* The moves that `slicewise rebalance` may carry out itself. It is the search of `advise`, but for
 * the hold on each node of a plan: no pod enters but those that the plan serves, and any of a
 * higher priority. */
#ifndef SLICEWISE_POLICY_PLAN_REBALANCE_H
#define SLICEWISE_POLICY_PLAN_REBALANCE_H
#include "policy/plan/advice.h"

struct recent_move {
    uint64_t workload;
    const char *uid; /* of the replacement; NULL if that is not known, and any pod may be it */
};

struct rebalance_options {
    struct advice_options advice;
    int64_t min_wait; /* seconds */
    bool consolidates;
    bool explains; /* also look for costly plans, and for why pods still wait */

    /* These pods are not moved again. */
    const char *unheld_scheduler; /* was found not to honour holds; may be NULL */
    const struct recent_move *recent;
    size_t recent_count;

    /* To check a plan that is under way: help only its pods, and evict only its pods. */
    const struct plan *only;
};

/* Carry out only the plans that are not costly. They come first. For each, hold the node of every
 * proposal for the pods that it serves, and then evict in order. A proposal that evicts nothing
 * only holds the room that part of a gang has already. The snapshot has its pods in full detail. */
void plan_rebalance(const struct snapshot *snapshot, struct budgets *budgets,
                    const struct rebalance_options *options, struct advice *advice);

#endif
