/* The sums in a status: of cards, by model and by namespace. */
#ifndef SLICEWISE_STATUS_TOTALS_H
#define SLICEWISE_STATUS_TOTALS_H

#include "status.h"

/* Sets the node's own totals too. */
void totals_add_node(struct status *status, struct status_node *node);

/* In seconds; -1 if it has no creation time. */
int64_t waited_for(const struct status *status, const struct pod *pod);

/* A table of namespaces starts as NULL. `node` is NULL for a pod that waits. */
struct namespace_entry;
void namespaces_add_pod(struct namespace_entry **table, struct status *status,
                        const struct status_pod *item, const struct node_info *node);

/* Moves the table into the status. */
void namespaces_finish(struct namespace_entry **table, struct status *status);

#endif
