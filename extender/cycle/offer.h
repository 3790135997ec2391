/* A set of the store's nodes, such as those that a pod was offered. It takes a bit for each node
 * that the store has held at one time, however many have come and gone. It is counted. */
#ifndef SLICEWISE_CYCLE_OFFER_H
#define SLICEWISE_CYCLE_OFFER_H

#include "cache/store.h"
#include "cycle/decision.h"

struct offer {
    uint32_t next_serial; /* the store's, at the time */
    uint32_t word_count;
    uint64_t words[]; /* by position */
};

/* Of the candidates whose nodes are the store's. */
struct offer *offer_new(const struct store *store, const struct candidate *candidates,
                        size_t count);

/* For an offer that is not known: it predates every node. */
struct offer *offer_of_every_node(void);

/* `*offer` may be NULL, and must not be shared. */
void offer_add(struct offer **offer, const struct store *store, const struct node_info *node);

/* Whether the store learned of the node only afterwards. The offer then does not have it. */
bool offer_predates(const struct offer *offer, const struct node_info *node);

/* Takes NULL for either. */
bool offer_has(const struct offer *offer, const struct node_info *node);

#endif
