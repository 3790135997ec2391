/* Why a cluster with a device plugin offers no GPU. */
#ifndef SLICEWISE_POLICY_PLAN_DEVICE_PLUGINS_H
#define SLICEWISE_POLICY_PLAN_DEVICE_PLUGINS_H

#include "policy/model/arena.h"
#include "policy/model/snapshot.h"

/* Its DaemonSet. */
struct device_plugin {
    const char *path; /* NAMESPACE/NAME */
    const struct constraints *constraints;
    struct device_plugin *next;
};

bool cluster_offers_gpus(const struct snapshot *snapshot);

/* Its nodes are a cloud's or Karpenter's, whose pools can be at zero nodes. */
bool cluster_has_node_pools(const struct snapshot *snapshot);

/* Both are in the arena, and NULL unless there are plugins and none runs on any node. */
struct plugin_fault {
    const char *message;
    const char *fix;
};

struct plugin_fault find_plugin_fault(struct arena *arena, const struct snapshot *snapshot,
                                      const struct device_plugin *plugins);

#endif
