/* A node's object, joined with the devices in its ResourceSlices. */
#ifndef SLICEWISE_CACHE_STORE_DEVICES_H
#define SLICEWISE_CACHE_STORE_DEVICES_H
#include "store_state.h"

/* The node with the devices that its slices now give it, retained. The object may have had others.
 */
const struct node *node_with_devices(const struct store *store, const struct node *object);

#endif
