/* Extended resources that are no GPUs, such as RDMA adapters. kube-scheduler counts them for the
 * webhooks, so only commands that take its part need these. A node's tenants must work with
 * pod_entry_of. */
#ifndef SLICEWISE_CLUSTER_OTHER_RESOURCES_H
#define SLICEWISE_CLUSTER_OTHER_RESOURCES_H

#include "cluster/store.h"

bool asks_for_other_resources(const struct pod *pod, const struct demand *demand);

int64_t other_units_free(const struct node *node, const char *resource);

/* The node has enough free for each of the pod's requests that its demand leaves out. */
bool other_resources_fit(const struct node *node, const struct pod *pod,
                         const struct demand *demand);

#endif
