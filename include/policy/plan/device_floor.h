/* The least device that a remedy may lead a pod to. A pod that states no gpu-memory may need all of
 * the best device that it could get today. */
#ifndef SLICEWISE_POLICY_PLAN_DEVICE_FLOOR_H
#define SLICEWISE_POLICY_PLAN_DEVICE_FLOOR_H

#include "policy/model/snapshot.h"

/* A zeroed one allows any device: the pod's own needs or its resource's name say what will do. */
struct device_floor {
    int64_t memory; /* bytes to itself; 0 if unknown, and INT64_MAX if none here is known to do */
    bool is_whole;
};

struct device_floor device_floor_of(const struct snapshot *snapshot, const struct pod_info *info);

bool floor_allows_pool(struct device_floor floor, const struct pool *pool);

/* By the pool that the request's first GPU would come from. */
bool floor_allows(struct device_floor floor, const struct node_info *node,
                  const struct pod_request *request);

#endif
