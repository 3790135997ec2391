/* A replay takes time with the square of a cluster's size, so a large one is studied in part. */
#ifndef SLICEWISE_SIMULATE_SAMPLE_H
#define SLICEWISE_SIMULATE_SAMPLE_H

#include "simulate/workload.h"

enum {
    SAMPLE_NODES = 500,
};

/* A cluster of about SAMPLE_NODES, for snapshot_release. It has the same share of each kind of node
 * and at least one, with their pods, and that share of the waiting pods. Nodes are of one kind if
 * they have the same hardware, and the same pods of the workload may use them. */
const struct snapshot *sample_cluster(const struct workload *workload);

/* Adds a share, from 0 to 1, of each kind of pod in `whole`. */
bool sample_workload(struct workload *sample, const struct workload *whole, double share,
                     struct error *error);

#endif
