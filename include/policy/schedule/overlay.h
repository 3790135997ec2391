/* A snapshot as it would be with other pods or nodes. It copies only the nodes that change. */
#ifndef SLICEWISE_POLICY_SCHEDULE_OVERLAY_H
#define SLICEWISE_POLICY_SCHEDULE_OVERLAY_H

#include "policy/gpu/mix.h"
#include "policy/model/snapshot.h"

/* The mix keeps its shapes and their numbers, and its prices follow the room that is left. The
 * list of waiting pods stays the base's. Do not move an overlay. */
struct overlay {
    struct snapshot snapshot; /* read this */
    const struct snapshot *base;
    struct mix mix;
};

/* The base, and all that is added, must outlive it. */
void overlay_init(struct overlay *overlay, const struct snapshot *base);
void overlay_free(struct overlay *overlay);

/* After each, read the node at that position afresh. */
void overlay_add_pod(struct overlay *overlay, uint32_t position, const struct pod_info *info);
void overlay_remove_pod(struct overlay *overlay, uint32_t position, const struct pod_info *info);
void overlay_set_object(struct overlay *overlay, uint32_t position, const struct node *object);

#endif
