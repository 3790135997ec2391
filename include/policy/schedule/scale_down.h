/* A ReplicaSet that shrinks ends the pods on its fullest nodes first, so a packed service would be
 * left with one node. Two replicas with a pod-deletion-cost, in two zones, are the last to go. */
#ifndef SLICEWISE_POLICY_SCHEDULE_SCALE_DOWN_H
#define SLICEWISE_POLICY_SCHEDULE_SCALE_DOWN_H

#include "policy/model/snapshot.h"

enum {
    LAST_REPLICAS = 2,
};

/* Writes the bound replicas of this pod's ReplicaSet that should get a deletion cost and have none,
 * and returns how many. */
size_t choose_last_replicas(const struct snapshot *snapshot, const struct pod_request *request,
                            const struct pod_info *chosen[LAST_REPLICAS]);

#endif
