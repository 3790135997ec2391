/* A dump may have its objects in any order. Put in the order of the API server's lists, they give
 * the same answers. */
#ifndef SLICEWISE_CACHE_STORE_ORDER_H
#define SLICEWISE_CACHE_STORE_ORDER_H

#include "store_state.h"

/* By name. It changes their positions. */
void store_sort_nodes(struct store *store);

/* Each node's pods and the waiting ones, by namespace and name. */
void store_sort_pods(struct store *store);

#endif
