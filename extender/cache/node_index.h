/* For store_find_nodes. Looking up thousands of names one by one is all cache
 * misses; here each costs at most one, and those overlap. */
#ifndef SLICEWISE_CACHE_NODE_INDEX_H
#define SLICEWISE_CACHE_NODE_INDEX_H

#include "store_state.h"

/* Call when a node comes or goes. The next search builds the index again. */
void node_index_discard(struct store *store);

#endif
