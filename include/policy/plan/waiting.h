/* What keeps a pod waiting, other than a lack of room. */
#ifndef SLICEWISE_POLICY_PLAN_WAITING_H
#define SLICEWISE_POLICY_PLAN_WAITING_H

#include "policy/schedule/fit.h"

/* No scheduler has tried it, though one that served its schedulerName would have by now. */
bool lacks_scheduler(const struct snapshot *snapshot, const struct pod *pod);

/* For a pod that fits no node: it would fit in place of its Deployment's old pods, and those stay
 * until it is ready. */
bool is_rollout_stuck(struct fit *fit);

#endif
