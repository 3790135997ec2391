/* One pod's move: in which order it can be made, and what the new place does to the pod. */
#ifndef SLICEWISE_POLICY_PLAN_MOVE_H
#define SLICEWISE_POLICY_PLAN_MOVE_H

#include "policy/model/snapshot.h"
#include "policy/plan/eviction.h"

/* If no Deployments were read, the pod's is taken to have the default strategy. */
enum move_order order_of_move(const struct snapshot *snapshot, const struct pod *pod);

/* NULL unless the pod asks for nvidia.com/gpu and has not said that part of a card will do. */
const struct pool *pool_of_unmarked(const struct pod_request *request,
                                    const struct node_info *node);

/* By its GPU, by the node's kubelet, or by what it prefers of a node. No plan does that to a pod.
 */
bool is_lesser_place(const struct snapshot *snapshot, const struct pod_info *info,
                     const struct node_info *own, const struct node_info *other);

/* COST_SPREAD and COST_SPOT, as bits, by where the pod's service runs in each snapshot. */
unsigned exposure_costs(const struct snapshot *before, const struct snapshot *after,
                        const struct pod_request *request);

/* All of that, for a replacement that is on its node in `after`. `own` is the old pod's node,
 * from before the move. */
bool replacement_is_as_well_off(const struct snapshot *before, const struct node_info *own,
                                const struct snapshot *after, const struct pod_info *replacement);

#endif
