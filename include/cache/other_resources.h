/* Extended resources that are no GPUs, such as RDMA adapters. kube-scheduler counts them for the
 * webhooks, so only commands that take its part need these. A node's pods must work with
 * pod_entry_of. */
#ifndef SLICEWISE_CACHE_OTHER_RESOURCES_H
#define SLICEWISE_CACHE_OTHER_RESOURCES_H

#include "cache/store.h"

bool asks_for_other_resources(const struct pod *pod, const struct pod_request *request);

int64_t other_units_free(const struct node_info *node, const char *resource);

/* The node has enough free for each of the pod's requests that its request leaves out. */
bool other_resources_fit(const struct node_info *node, const struct pod *pod,
                         const struct pod_request *request);

#endif
