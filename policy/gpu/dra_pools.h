/* The pools that a node's DRA devices make. */
#ifndef SLICEWISE_POLICY_GPU_DRA_POOLS_H
#define SLICEWISE_POLICY_GPU_DRA_POOLS_H
#include "policy/model/devices.h"
#include "policy/model/node_info.h"

/* Of the card that the MIG instance is on; 0 for another device. */
int32_t card_slices_of(const struct device *device);

/* At most so many more than its device plugin gives it. */
size_t count_device_pools(const struct node *object);

/* For a node whose other pools have been read, and that has room for those. */
void read_device_pools(struct node_info *node);

/* Unless it has a model already. As GPU Feature Discovery writes it, so that one model has one
 * name. Takes NULL. */
void name_model(struct node_info *node, const char *product);

#endif
