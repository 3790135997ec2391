/* Counts pods by shape, and seats the weightiest shapes in the mix. Part of the store. */
#ifndef SLICEWISE_CACHE_SHAPE_COUNTS_H
#define SLICEWISE_CACHE_SHAPE_COUNTS_H

#include "policy/gpu/mix.h"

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
    uint64_t seating; /* rises whenever a seat changes hands */
    bool changed;     /* since the last election */
    bool has_gaps;    /* a shape went uncounted for lack of memory; the store counts again */
};

/* Returns what to pass to shape_counts_remove, or NULL if there is no room for another shape. The
 * shape's strings must be interned, and outlive the count. */
struct shape_count *shape_counts_add(struct shape_counts *counts, const struct shape *shape,
                                     enum shape_reason reason);

/* Takes NULL. */
void shape_counts_remove(struct shape_counts *counts, struct shape_count *entry,
                         enum shape_reason reason);

/* Call when a node comes or changes, and with NULL when one goes. */
void shape_counts_node_changed(struct shape_counts *counts, const struct node_info *node);

/* Says whether any node could hold a pod of this shape. */
typedef bool home_finder(const void *context, const struct shape *shape);

/* Brings the mix's shapes and their pods up to date. Returns the slots with a new shape, which the
 * caller must match and count against every node. */
uint64_t shape_counts_select_top(struct shape_counts *counts, home_finder *has_home,
                                 const void *context);

#endif
