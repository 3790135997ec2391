/* Is the cluster large enough for a workload, and which nodes would make it so? */
#ifndef SLICEWISE_POLICY_PLAN_NEW_NODES_H
#define SLICEWISE_POLICY_PLAN_NEW_NODES_H

#include "policy/plan/trial.h"

/* They have the same GPUs, and about the same CPU and memory. */
bool nodes_are_alike(const struct node_info *a, const struct node_info *b);

/* The node that its pool would add: in service, healthy, and with its own name and hostname. It
 * borrows from the model. */
const struct node *node_like(struct arena *arena, const struct node *model, const char *name);

struct node_addition {
    const struct node_info *model; /* NULL if no more nodes of one kind would do */
    size_t count;
};

/* The addition with the fewest cards that would start all the pods. New nodes run the model's
 * daemons. */
struct node_addition find_node_addition(const struct waiting_pods *waiting,
                                        struct device_floor floor);

/* How many of the pods would still find no node if all other workloads ended. */
size_t count_beyond_cluster(const struct waiting_pods *waiting);

#endif
