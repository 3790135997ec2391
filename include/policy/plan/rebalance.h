/* The moves that `slicewise rebalance` may carry out itself. It is the search of `advise`, but for
 * the hold on each node of a plan: no pod enters but those that the plan serves, and any of a
 * higher priority. */
#ifndef SLICEWISE_POLICY_PLAN_REBALANCE_H
#define SLICEWISE_POLICY_PLAN_REBALANCE_H
#include "policy/plan/advice.h"
#include "policy/plan/mig_configs.h"

struct recent_move {
    uint64_t workload;
    const char *uid; /* of the replacement; NULL if that is not known, and any pod may be it */
};

struct rebalance_options {
    struct advice_options advice;
    int64_t min_wait; /* seconds */
    bool consolidates;
    bool explains; /* also look for costly plans, and for why pods still wait */

    /* The nodes whose layout or sharing may change; NULL for none. */
    const struct selector *reconfigurable;
    struct names changed_nodes; /* lately, so not again */
    const struct mig_configs *mig_configs;

    bool may_not_stop_first; /* see STAY_AFTER_FAILURE */

    /* These pods are not moved again. */
    const char *unheld_scheduler; /* was found not to honour holds; may be NULL */
    const struct recent_move *recent;
    size_t recent_count;

    /* To check a plan that is under way: help only its pods, and evict only its pods. */
    const struct plan *only;
};

/* Carry out only the plans that are not costly. They come first. For each, hold the node of every
 * proposal for the pods that it serves, then move in order, and last set any label. A proposal that
 * evicts nothing only holds the room that part of a gang has already. The snapshot has its pods in
 * full detail. */
void plan_rebalance(const struct snapshot *snapshot, struct budgets *budgets,
                    const struct rebalance_options *options, struct advice *advice);

/* Both advertise as many of each of NVIDIA's resources. */
bool offers_same_gpus(const struct node *a, const struct node *b);

#endif
