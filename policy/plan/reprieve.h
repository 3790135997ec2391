/* The steps by which kube-scheduler's DefaultPreemption chooses its victims. */
#ifndef SLICEWISE_POLICY_PLAN_REPRIEVE_H
#define SLICEWISE_POLICY_PLAN_REPRIEVE_H

#include "policy/plan/preemption.h"

/* By us: it has a lower priority, does not opt out of eviction, and holds no card for others. */
bool may_be_preempted(const struct fit *fit, const struct pod_info *info);

/* A server does not keep the start of a pod without devices. */
int64_t start_of(const struct pod_info *info);

/* The highest priority first, and then the earliest start. */
void sort_by_importance(struct pod_list pods);

/* `node` is without them all. Gives each back in turn that can stay, and keeps the rest in the
 * list. */
void reprieve(struct fit *fit, struct node_info *node, struct pod_list *victims);

/* The pods before it have drawn on the budgets. kube-scheduler takes no budget to cover a pod
 * without labels, and none with an empty selector to cover any. */
bool violates_budget(const struct budgets *budgets, struct pod_list pods, size_t index);

void append_and_free(struct pod_list *list, struct pod_list *more);

/* By the budgets violated, and then by the top priority. */
int compare_ranks(const struct harm *a, const struct harm *b);

#endif
