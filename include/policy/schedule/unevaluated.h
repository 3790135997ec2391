/* The one list of what decides a pod's node, and slicewise's commands do not evaluate. */
#ifndef SLICEWISE_POLICY_SCHEDULE_UNEVALUATED_H
#define SLICEWISE_POLICY_SCHEDULE_UNEVALUATED_H

#include "policy/model/obstacles.h"
#include "policy/model/snapshot.h"

enum unevaluated {
    /* With these, a node that is said to fit may not. */
    UNEVALUATED_LONG_CONSTRAINTS,
    UNEVALUATED_LONG_AFFINITY,
    UNEVALUATED_NAMESPACE_LABELS,
    UNEVALUATED_VOLUME_CLAIMS,
    UNEVALUATED_RESOURCE_CLAIMS,

    UNEVALUATED_VOLUME_LIMITS,
    UNEVALUATED_FOREIGN_SCHEDULER,
    UNEVALUATED_COUNT,
};

/* A bit for each that applies to the pod. */
unsigned unevaluated_for(const struct snapshot *snapshot, const struct pod *pod,
                         const struct pod_request *request);

/* One of the first kind applies. */
static inline bool fit_is_in_doubt(const struct snapshot *snapshot, const struct pod *pod,
                                   const struct pod_request *request)
{
    return (unevaluated_for(snapshot, pod, request) & (BIT(UNEVALUATED_VOLUME_LIMITS) - 1)) != 0;
}

/* To follow "Not evaluated:". */
const char *unevaluated_text(enum unevaluated what);

#endif
