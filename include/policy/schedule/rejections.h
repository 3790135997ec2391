/* What a kubelet's rejections say about its node. The node stays Ready and keeps its room, so
 * without this it would attract every replacement for the pods that it fails. */
#ifndef SLICEWISE_POLICY_SCHEDULE_REJECTIONS_H
#define SLICEWISE_POLICY_SCHEDULE_REJECTIONS_H

#include "policy/model/node_info.h"

enum {
    MAX_REJECTIONS = 8,
};

struct rejection {
    const struct pod *pod;
    struct pod_request request;
    uint64_t serial;    /* set by the store: higher was seen later */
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
    int32_t count;
    int64_t seconds_left; /* 0 if the pod has no times */
};

/* The rejection makes it likely that a pod with this request would be rejected too. */
bool rejection_applies(const struct rejection *rejection, const struct pod_request *request);

/* For such a pod, and for any pod. `now` is in seconds since the epoch. */
struct rejection_streak rejections_of_like_pods(const struct node_info *node,
                                                const struct pod_request *request, int64_t now);
struct rejection_streak rejections_of_any_pods(const struct node_info *node, int64_t now);

#endif
