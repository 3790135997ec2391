/* Counts GPU pods by shape, and seats the weightiest shapes in the mix. Part of the store. */
#ifndef SLICEWISE_CLUSTER_CENSUS_H
#define SLICEWISE_CLUSTER_CENSUS_H

#include "policy/mix.h"

struct census_entry;

struct census {
    struct census_entry *entries;
    struct mix mix;
    bool changed; /* since the last election */
};

/* Returns what to pass to census_remove, or NULL if the pod is not counted: it asks for no GPU or
 * cannot run, or there is no room for another shape. The demand must outlive the count. */
struct census_entry *census_add(struct census *census, const struct demand *demand, bool waiting,
                                size_t shape_limit);
void census_remove(struct census *census, struct census_entry *entry, bool waiting);

/* Brings the mix's shapes and their demand up to date. Returns the slots with a new shape, which
 * the caller must match and count against every node. */
uint64_t census_elect(struct census *census);

#endif
