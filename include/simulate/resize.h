/* The cluster with more or fewer nodes. */
#ifndef SLICEWISE_SIMULATE_RESIZE_H
#define SLICEWISE_SIMULATE_RESIZE_H

#include "base/error.h"
#include "policy/model/snapshot.h"

struct resizing {
    const char *model; /* a node's name */
    size_t count;
    bool adds;
};

/* We cannot tell what fits on the cards that HAMi shares, so resize_cluster leaves out their nodes,
 * with their pods and those that wait for HAMi. */
size_t count_nodes_left_out(const struct snapshot *cluster);

/* For snapshot_release; NULL on failure. A new node runs its model's daemons. The model is the
 * first to be removed, and then the emptiest of its like. Their pods wait. */
const struct snapshot *resize_cluster(const struct snapshot *cluster,
                                      const struct resizing *resizings, size_t count,
                                      struct error *error);

#endif
