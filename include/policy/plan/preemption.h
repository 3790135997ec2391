/* Whom a pod preempts. */
#ifndef SLICEWISE_POLICY_PLAN_PREEMPTION_H
#define SLICEWISE_POLICY_PLAN_PREEMPTION_H

#include "policy/model/budgets.h"
#include "policy/schedule/scheduler.h"

/* kube-scheduler preempts only for what it counts. If a neighbour's gpu-memory or max-sharers keeps
 * a pod off a shared GPU, it finds no victim, however low that neighbour's priority is.
 *
 * The victims that it would have chosen on this node, but for pods that opt out of eviction or fail
 * the test, which may be NULL. Empty if that is not why the pod waits, or if none would help. The
 * caller frees the list. */
struct pod_list find_shared_gpu_victims(struct fit *fit, const struct node_info *node,
                                        pod_test *may_go, const void *context);

/* One pod's search for victims, over any number of nodes. */
struct preemptor {
    struct fit fit;
    const struct budgets *budgets; /* may be NULL */
    uint64_t *running;             /* the sorted workloads of the bound GPU pods; made at need */
    size_t running_count;
};

struct preemptor preemptor_begin(const struct snapshot *snapshot, const struct pod_info *info,
                                 const struct budgets *budgets);
void preemptor_end(struct preemptor *preemptor);

/* What evicting some pods from one node would do. */
struct harm {
    int64_t budget_violations;
    int64_t top_priority;
    int64_t priority_sum;
    int64_t top_start; /* of the earliest victim of the top priority */
    size_t victims;
    size_t pods_lost;       /* the victims, and the running pods that cannot work without them */
    bool has_unseen_victim; /* we know too little: it has no GPU, or holds a card for KAI */
};

struct harm harm_of(struct preemptor *preemptor, struct pod_list victims,
                    int64_t budget_violations);

/* For each of a preemptor's candidates, whether our preempt verb vetoes it to spare a gang: another
 * would lose fewer pods, of no higher priority and against no more budgets. A harm without victims
 * stands for no candidate. The caller frees the array. */
bool *find_gangs_to_spare(const struct harm *harms, size_t count);

/* kube-scheduler takes the youngest pods of a priority, be they members of a gang. Replaces its
 * victims on this node, and returns true, if lone pods of no higher priority would do and fewer
 * pods are lost so. */
bool spare_gangs_on(struct preemptor *preemptor, const struct node_info *node,
                    struct pod_list *victims);

struct preemption {
    const struct node_info *node; /* NULL if the pod would preempt nobody */
    struct pod_list victims;      /* the caller frees it */
    bool is_under_way;            /* the pod is nominated there, and the victims are ending */
};

/* What kube-scheduler and our preempt verb would do for a pod that fits none of the scheduler's
 * nodes, and is on none. `budgets` may be NULL. */
struct preemption find_preemption(struct scheduler *scheduler, const struct pod_info *info,
                                  const struct budgets *budgets);

#endif
