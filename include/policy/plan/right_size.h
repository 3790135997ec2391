/* Which resource name a new pod should ask for. */
#ifndef SLICEWISE_POLICY_PLAN_RIGHT_SIZE_H
#define SLICEWISE_POLICY_PLAN_RIGHT_SIZE_H

#include "policy/model/snapshot.h"

enum sizing_reason {
    /* A name was chosen. It may be the pod's own. */
    SIZING_CHEAPEST,  /* of those with room */
    SIZING_FREES_UP,  /* none has room, and this one should have it soonest */
    SIZING_CONFIRMED, /* it was right-sized before, and that choice still stands */

    /* The pod keeps its own. */
    SIZING_NOT_ASKED,
    SIZING_FAULTY_POD,
    SIZING_OTHER_RESOURCES,
    SIZING_MULTI_GPU,
    SIZING_NO_STATED_NEED,
    SIZING_HAS_NODE,
    SIZING_UNDER_KUEUE,
    SIZING_NO_POOL,
    SIZING_TOO_MANY_WAITING,

    SIZING_REASON_COUNT,
};

struct sizing {
    /* Valid while the snapshot and the pod last. NULL only for a pod without GPUs. */
    const char *resource;
    enum sizing_reason reason;
    bool is_over_quota; /* like every name that suits the pod, so it will not be created */
};

/* Chooses as if the waiting and admitted pods, but for this one, were placed first. It passes over
 * the names in `over_quota` if any other suits the pod. */
struct sizing right_size_within(const struct snapshot *snapshot, const struct pod *pod,
                                const struct names *over_quota);

static inline struct sizing right_size(const struct snapshot *snapshot, const struct pod *pod)
{
    return right_size_within(snapshot, pod, &(struct names){0});
}

/* The bytes in the name of the MIG profile that the pod requests as `resource`, which are rounded
 * up. 0 for any other name, and for one that right-sizing chose. */
int64_t memory_in_name(const struct pod *pod, const char *resource);

/* Nothing about the pod itself keeps its name from being chosen. */
bool may_right_size(const struct pod *pod, const struct pod_request *request);

static inline bool sizing_is_choice(enum sizing_reason reason)
{
    return reason < SIZING_NOT_ASKED;
}

/* For the pod's annotation, or for a warning. */
const char *sizing_text(enum sizing_reason reason);

#endif
