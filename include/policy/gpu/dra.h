/* DRA's objects as GPUs: a node's devices as pools, and a pod's claims as requests. */
#ifndef SLICEWISE_POLICY_GPU_DRA_H
#define SLICEWISE_POLICY_GPU_DRA_H
#include "policy/model/allocator.h"
#include "policy/model/snapshot.h"

/* Sets the device's units, and writes its pool's name. That is "" if no pool counts it. */
enum {
    POOL_NAME_BYTES = 128,
};
void classify_device(struct device *device, char resource[POOL_NAME_BYTES]);

bool is_gpu_driver(const struct settings *settings, const char *driver);

/* The node's slices, of any driver and generation. */
struct object_table node_slices(const struct snapshot *snapshot, const char *node_name);

/* False if it has none. They borrow from the snapshot's slices, classes and taint rules. */
bool node_devices_read(struct node_devices *devices, const struct snapshot *snapshot,
                       const char *node_name);
void node_devices_free(struct node_devices *devices);

/* From malloc; NULL if the pod has no claims. `node` is the pod's own, or NULL. */
struct pod_claims *pod_claims_new(const struct snapshot *snapshot, const struct pod *pod,
                                  const struct node_info *node);

/* Of the node's pods, but for `request`'s own, those that share one of its claims. The caller frees
 * the list. `mode` gets how they share, and stays as it is if the pod has its devices to itself. */
struct pod_list claim_sharers(const struct node_info *node, const struct pod_request *request,
                              enum gpu_mode *mode);

#endif
