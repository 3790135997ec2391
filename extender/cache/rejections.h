/* Keeps each node's latest rejections. They outlive their pods, which a StatefulSet deletes at
 * once. Part of the store. */
#ifndef SLICEWISE_CACHE_REJECTIONS_H
#define SLICEWISE_CACHE_REJECTIONS_H

#include "store_state.h"

/* Learns from a pod that its kubelet has admitted or rejected, however often it is shown.
 * `bound_serial` is the store's rejection_serial when the pod was seen on the node but not yet
 * admitted, or else 0. */
void rejections_note_verdict(struct store *store, const struct pod *pod, uint64_t bound_serial);

void rejections_forget(struct store *store, struct node_entry *entry);

#endif
