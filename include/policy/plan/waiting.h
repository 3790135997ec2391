/* What keeps a pod waiting, other than a lack of room. */
#ifndef SLICEWISE_POLICY_PLAN_WAITING_H
#define SLICEWISE_POLICY_PLAN_WAITING_H

#include "policy/schedule/fit.h"

struct missing_object {
    const char *kind; /* NULL if there is none */
    const char *name;
};

/* The first of its claims, their templates and their DeviceClasses that is known not to exist. */
struct missing_object find_missing_object(const struct snapshot *snapshot, const struct pod *pod);

/* A node that the pod would fit, but on one of whose devices a selector of its claims fails. */
const struct node_info *find_failing_selector(struct fit *fit);

/* No scheduler has tried it, though one that served its schedulerName would have by now. */
bool lacks_scheduler(const struct snapshot *snapshot, const struct pod *pod);

/* For a pod that fits no node: it would fit in place of its Deployment's old pods, and those stay
 * until it is ready. */
bool is_rollout_stuck(struct fit *fit);

#endif
