/* How much of each DRA device its claims take. */
#ifndef SLICEWISE_POLICY_MODEL_CLAIMED_LOADS_H
#define SLICEWISE_POLICY_MODEL_CLAIMED_LOADS_H

#include "policy/model/node_info.h"

struct claimed_load {
    int32_t units; /* of its pool */
    int32_t pods;
    bool is_predicted; /* a claim that is counted on it has yet to be allocated */
};

/* From malloc: one for each of the node's devices, of which it must have some. */
struct claimed_load *claimed_loads_of(const struct node_info *node);

#endif
