/* What it costs the cluster to put a pod on a node. */
#ifndef SLICEWISE_POLICY_GPU_COST_H
#define SLICEWISE_POLICY_GPU_COST_H

#include "policy/gpu/mix.h"
#include "policy/model/snapshot.h"

/* In physical GPUs, with the weights applied. Lower is better, and it can be negative. */
struct cost {
    double terms[TERM_COUNT];
    double total;
};

struct cost cost_of(const struct snapshot *snapshot, const struct node_info *node,
                    const struct pod_request *request);

/* The term's key under `weights` in the config file. */
const char *term_name(enum term term);

#endif
