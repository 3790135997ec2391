/* A pod as the store and its snapshots share it. */
#ifndef SLICEWISE_CACHE_POD_INFO_H
#define SLICEWISE_CACHE_POD_INFO_H

#include "policy/model/snapshot.h"

/* Counted. It retains the pod, and its claims as the snapshot has them. `node` is the one that it
 * is on, or NULL. */
struct pod_info *pod_info_new(const struct snapshot *snapshot, const struct pod *pod,
                              const struct node_info *node, enum binding_state state);

#endif
