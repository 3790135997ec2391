/* What a node shows of its cards and their MIG layout. */
#ifndef SLICEWISE_POLICY_PLAN_MIG_NODE_H
#define SLICEWISE_POLICY_PLAN_MIG_NODE_H

#include "policy/gpu/mig.h"
#include "policy/plan/advice.h"
#include "policy/plan/mig_configs.h"

enum mig_reading {
    MIG_READ,
    MIG_NOT_OFFERED, /* no MIG, no strategy, or shared devices */
    MIG_UNKNOWN_CARD,
    MIG_UNCLEAR_LAYOUT,
};

/* Sets all of `change` but `after`. */
enum mig_reading mig_node_read(const struct node_info *node, struct mig_change *change);

bool mig_node_is_mixed(const struct node_info *node);
bool mig_node_is_partitioned(const struct node_info *node);

/* Counts units of a mixed-strategy resource. False if the card cannot offer it. */
bool mig_devices_add(struct mig_devices *devices, const struct gpu_card *card, const char *resource,
                     int32_t units);

#endif
