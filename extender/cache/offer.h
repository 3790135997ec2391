/* The nodes that a pod was offered. Unlike a struct node_set it is exact. It takes a bit for each
 * node that the store has held at one time, however many have come and gone. */
#ifndef SLICEWISE_CACHE_OFFER_H
#define SLICEWISE_CACHE_OFFER_H

#include "cache/decision.h"

struct offer {
    uint32_t next_serial; /* the store's, at the time */
    uint32_t word_count;
    uint64_t words[]; /* by position */
};

/* From malloc. */
struct offer *offer_new(const struct store *store, const struct decision *decision);

/* Likewise, for an offer that is not known: it predates every node. */
struct offer *offer_of_every_node(void);

/* Whether the store learned of the node only afterwards. The offer then does not have it. */
bool offer_predates(const struct offer *offer, const struct node_info *node);

bool offer_has(const struct offer *offer, const struct node_info *node);

#endif
