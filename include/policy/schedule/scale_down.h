/* A ReplicaSet that shrinks ends the pods with the lowest pod-deletion-cost first, and then those
 * on its fullest nodes. Left alone, it could keep a replica on part of a card, or a packed service
 * on one node. */
#ifndef SLICEWISE_POLICY_SCHEDULE_SCALE_DOWN_H
#define SLICEWISE_POLICY_SCHEDULE_SCALE_DOWN_H

#include "policy/model/snapshot.h"

/* The costs that we give. The first two go only to replicas that have better siblings. */
enum replica_cost {
    COST_ON_UNHEALTHY_DEVICE = -2,
    COST_ON_UNASKED_PART = -1,
    COST_USUAL = 0,
    COST_LAST_REPLICA = 1, /* for two, in two zones or else on two nodes */
};

typedef void cost_visitor(void *context, const struct pod *pod, enum replica_cost cost);

/* Visits each replica with GPUs whose cost should change. One that someone else set never does. */
void choose_deletion_costs(const struct snapshot *snapshot, cost_visitor *visit, void *context);

#endif
