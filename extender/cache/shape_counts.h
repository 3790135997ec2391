/* Counts pods by shape, and gives the weightiest shapes the slots of the mix. Part of the store. */
#ifndef SLICEWISE_CACHE_SHAPE_COUNTS_H
#define SLICEWISE_CACHE_SHAPE_COUNTS_H

#include "policy/gpu/mix.h"
#include "policy/model/snapshot.h"

struct shape_count;

/* Why a shape is counted, from the strongest reason to the weakest. */
enum shape_reason {
    SHAPE_RUNNING,
    SHAPE_EXPECTED, /* some node suggests it */
    SHAPE_WAITING,
    SHAPE_REASON_COUNT,
};

struct shape_counts {
    struct shape_count *entries;
    struct mix mix;
    size_t shape_limit;
    uint64_t slot_changes; /* rises whenever a slot goes to another shape */
    bool changed;          /* since the last selection, or that left work undone */
};

/* Returns what to pass to shape_counts_remove, or NULL if there is no room for another shape. The
 * shape's strings must be interned, and outlive the count. */
struct shape_count *shape_counts_add(struct shape_counts *counts, const struct shape *shape,
                                     enum shape_reason reason);

/* Takes NULL. */
void shape_counts_remove(struct shape_counts *counts, struct shape_count *entry,
                         enum shape_reason reason);

/* Call when a node comes, changes or goes. */
void shape_counts_node_changed(struct shape_counts *counts, const struct node_info *node);

/* Brings the mix's shapes and their pods up to date, as far as a few milliseconds allow. Returns
 * the slots with a new shape, which the caller must match and count against every node. */
uint64_t shape_counts_select_top(struct shape_counts *counts, const struct snapshot *snapshot);

/* Call when every node has a new position, which is at the index of its old one. */
void shape_counts_move_nodes(struct shape_counts *counts, const uint32_t *moved_to);

#endif
