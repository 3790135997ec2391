/* Finds the nodes of a whole request at once. Looking up thousands of names one by one is all cache
 * misses; here each costs at most one, and those overlap. */
#ifndef SLICEWISE_CACHE_NODE_INDEX_H
#define SLICEWISE_CACHE_NODE_INDEX_H

#include "policy/schedule/rank.h"
#include "store_state.h"

/* Sets each candidate's node from its name, or to NULL. */
void node_index_find(struct store *store, struct candidate *candidates, size_t count);

/* Call when a node comes or goes. The next search builds the index again. */
void node_index_discard(struct store *store);

#endif
