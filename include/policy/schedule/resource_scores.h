/* kube-scheduler 1.34's NodeResourcesFit and BalancedAllocation scores, summed, with its rounding.
 */
#ifndef SLICEWISE_POLICY_SCHEDULE_RESOURCE_SCORES_H
#define SLICEWISE_POLICY_SCHEDULE_RESOURCE_SCORES_H

#include "policy/model/node_info.h"

/* LeastAllocated, the default. */
int64_t least_allocated_score(const struct node_info *node, const struct pod_request *request);

/* MostAllocated, with ten times the weight for GPUs. The node must have the pod's. */
int64_t most_allocated_score(const struct node_info *node, const struct pod_request *request);

#endif
