/* What a kubelet's rejections say about its node. The node stays Ready and keeps its room, so
 * without this it would attract every replacement for the pods that it fails. */
#ifndef SLICEWISE_POLICY_SCHEDULE_REJECTIONS_H
#define SLICEWISE_POLICY_SCHEDULE_REJECTIONS_H

#include "policy/model/node_info.h"

enum {
    MAX_REJECTIONS = 8,
};

enum rejection_cause {
    REJECTED_FOR_SPEC,      /* the pod asks for what the node forbids or lacks */
    REJECTED_FOR_ROOM,      /* the node is full, by its kubelet's count */
    REJECTED_FOR_ALIGNMENT, /* the Topology Manager cannot align the pod's resources */
    REJECTED_FOR_DEVICE,    /* its GPUs could not be allocated */
    REJECTED_FOR_NODE,      /* anything else, such as disk pressure */
};

struct rejection {
    const struct pod *pod;
    struct pod_request request;
    uint64_t serial; /* set by the store: higher was seen later */
    enum rejection_cause cause;
    bool is_superseded; /* the kubelet has since admitted a pod like it */
};

/* A node's latest, the newest first. */
struct rejections {
    struct rejection items[MAX_REJECTIONS];
    size_t count;
};

/* Why a node comes last. It borrows the pod. */
struct rejection_streak {
    const struct pod *latest; /* NULL if the node does not come last */
    enum rejection_cause cause;
    int32_t count;
    int64_t seconds_left; /* 0 if the pod has no times */
};

/* Of a pod that its kubelet has rejected. It borrows the pod. */
struct rejection rejection_of(const struct pod *pod, const struct pod_request *request);

/* A pod's author can bring it about on a sound node, by setting spec.nodeName. */
static inline bool rejection_may_be_self_inflicted(const struct rejection *rejection)
{
    return rejection->cause == REJECTED_FOR_SPEC || rejection->cause == REJECTED_FOR_ROOM;
}

/* A pod with this request would meet the same cause, so its admission shows that it is over. */
bool rejection_applies(const struct rejection *rejection, const struct pod_request *request);

/* `now` is in seconds since the epoch, here and below. */
struct rejection_streak rejections_of_like_pods(const struct node_info *node,
                                                const struct pod_request *request, int64_t now);

/* Only those that show a fault of the node, and so put it last for other workloads too. */
struct rejection_streak rejections_of_any_pods(const struct node_info *node, int64_t now);

#endif
