/* Keeps each node's latest rejections. They outlive their pods, which a StatefulSet deletes at
 * once. Part of the store. */
#ifndef SLICEWISE_CACHE_REJECTIONS_H
#define SLICEWISE_CACHE_REJECTIONS_H

#include "cache/store.h"

/* Notes a pod that its kubelet rejected, however often it is shown. False if memory runs out. */
bool rejections_add(struct store *store, struct node_entry *entry, const struct pod *pod);

/* Notes a pod that its kubelet admitted. `bound_serial` is the store's rejection_serial when the
 * pod was seen on the node but not yet admitted, or else 0. */
void rejections_note_admission(const struct store *store, struct node_entry *entry,
                               const struct pod *pod, uint64_t bound_serial);

/* The node has just been given several pods, and its kubelet has yet to admit any. */
bool rejections_may_be_coming(const struct store *store, const struct node_entry *entry,
                              int64_t now_ms);

void rejections_free(struct node_entry *entry);

#endif
