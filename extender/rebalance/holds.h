/* The holds of one plan. They last only while they are renewed. */
#ifndef SLICEWISE_REBALANCE_HOLDS_H
#define SLICEWISE_REBALANCE_HOLDS_H
#include "rebalancer.h"

/* The room for one replacement. */
struct destination {
    const struct pod *pod;
    const char *node;
    bool needs_whole_node; /* counts do not tell whether another pod would leave it room */
};

/* Set what is to be held, and then write it. */
struct holds {
    struct rebalancer *rebalancer;
    const struct plan *plan;
    bool frees_nodes; /* the proposals' nodes are held for the pods that they serve */
    bool is_closed;   /* or rather against every pod, as their devices are changing */
    struct destination destinations[ADVISE_MOST_MOVES];
    size_t destination_count;

    /* What the servers are being asked, on which node's hold. */
    const char *check_id;
    const char *checked_node;
    const struct pod *checked_pod;
    bool is_called; /* the last answer was from a server that the pod's scheduler calls */

    struct names written; /* the nodes that may have one; from malloc */
    int64_t until;        /* 0 before the first write */
    struct arena arena;
};

/* Sets the destinations to those of the report's first plan, which is what is left of this one.
 * Returns whether they differ from the last. */
bool holds_expect(struct holds *holds, const struct rebalance_report *check);

/* The pod's replacement has a node, so its room is free for others. */
void holds_end_destination(struct holds *holds, const struct pod *pod);

/* Renews the lease, writes the holds, and removes those that are no longer wanted. */
bool holds_write(struct holds *holds);

/* Writes them, and waits for a server to answer on this pod, which a hold on this node names. With
 * `needs_call`, it has to be a server that the pod's scheduler calls. */
bool holds_confirm(struct holds *holds, const struct pod *pod, const char *node, bool needs_call);

/* Renews the holds and the lease when they are due. Fails once either has lapsed. */
bool holds_keep(struct holds *holds);

/* Every node that was given one still shows it. */
bool holds_are_shown(const struct holds *holds, const struct snapshot *snapshot);

/* Removes them all, and frees the struct. Keeps the outcome and the error as they are. */
void holds_end(struct holds *holds);

#endif
