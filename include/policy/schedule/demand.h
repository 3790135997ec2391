/* The pods for which a cluster's cards are stranded. */
#ifndef SLICEWISE_POLICY_SCHEDULE_DEMAND_H
#define SLICEWISE_POLICY_SCHEDULE_DEMAND_H

#include "policy/gpu/stranded.h"

/* A waiting pod is blocked if it fits no node, or if Kueue holds it back for lack of room. */
void gpu_demand_read(struct gpu_demand *demand, const struct snapshot *snapshot);

#endif
