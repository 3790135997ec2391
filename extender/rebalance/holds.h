/* The holds of one plan. They last only while they are renewed. */
#ifndef SLICEWISE_REBALANCE_HOLDS_H
#define SLICEWISE_REBALANCE_HOLDS_H
#include "rebalancer.h"

struct holds {
    struct rebalancer *rebalancer;
    const struct plan *plan;
    bool are_placed;
    int64_t until;
    struct arena arena;
};

/* Writes them, and waits for a server to confirm that it will honour them for this pod. */
bool holds_confirm(struct holds *holds, const struct pod *victim);

/* Renews the holds and the lease when they are due. Fails once either has lapsed. */
bool holds_keep(struct holds *holds);

/* Every node of the plan still shows its hold. */
bool holds_are_shown(const struct holds *holds, const struct snapshot *snapshot);

/* Keeps the outcome and the error as they are. */
void holds_remove(struct holds *holds);

#endif
