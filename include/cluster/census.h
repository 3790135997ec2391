/* Counts pods by shape, and seats the weightiest shapes in the mix. Part of the store. */
#ifndef SLICEWISE_CLUSTER_CENSUS_H
#define SLICEWISE_CLUSTER_CENSUS_H

#include "policy/mix.h"

struct census_entry;

/* Why a shape is counted, from the strongest reason to the weakest. */
enum census_reason {
    CENSUS_RUNNING,
    CENSUS_EXPECTED, /* some node suggests it */
    CENSUS_WAITING,
    CENSUS_REASON_COUNT,
};

struct census {
    struct census_entry *entries;
    struct mix mix;
    size_t shape_limit;
    uint64_t seating; /* rises whenever a seat changes hands */
    bool changed;     /* since the last election */
    bool has_gaps;    /* a shape went uncounted for lack of memory; the store counts again */
};

/* Returns what to pass to census_remove, or NULL if there is no room for another shape. The shape's
 * strings must be interned, and outlive the count. */
struct census_entry *census_add(struct census *census, const struct shape *shape,
                                enum census_reason reason);

/* Takes NULL. */
void census_remove(struct census *census, struct census_entry *entry, enum census_reason reason);

/* Call when a node comes or changes, and with NULL when one goes. */
void census_node_changed(struct census *census, const struct node *node);

/* Says whether any node could hold a pod of this shape. */
typedef bool home_finder(const void *context, const struct shape *shape);

/* Brings the mix's shapes and their pods up to date. Returns the slots with a new shape, which the
 * caller must match and count against every node. */
uint64_t census_elect(struct census *census, home_finder *has_home, const void *context);

#endif
