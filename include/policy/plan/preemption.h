/* kube-scheduler preempts only for what it counts. If a neighbour's gpu-memory or max-sharers keeps
 * a pod off a shared GPU, it finds no victim, however low that neighbour's priority is. */
#ifndef SLICEWISE_POLICY_PLAN_PREEMPTION_H
#define SLICEWISE_POLICY_PLAN_PREEMPTION_H

#include "policy/schedule/fit.h"

/* The victims that it would have chosen on this node, but for pods that opt out of eviction or fail
 * the test, which may be NULL. Empty if that is not why the pod waits, or if none would help. The
 * caller frees the list. */
struct pod_list find_shared_gpu_victims(struct fit *fit, const struct node_info *node,
                                        pod_test *may_go, const void *context);

#endif
