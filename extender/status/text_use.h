/* A status for a terminal: what the GPUs were measured to do. */
#ifndef SLICEWISE_STATUS_TEXT_USE_H
#define SLICEWISE_STATUS_TEXT_USE_H

#include "base/table.h"
#include "status.h"

enum {
    USE_COLUMNS = 2,
};

/* Each list ends with NULL. The headings of use, if any, come between them. */
void put_headings(struct table *table, const char *const *before, bool has_use,
                  const char *const *after);

void put_pool_use_cells(struct table *table, const struct status_node *node, size_t pool);
void put_pod_use_cells(struct table *table, const struct measured_pod *pod);

/* What the cells of pools mean. */
void put_use_legend(const struct status *status, struct buffer *text);

/* Every device of a node that is shown with its pods; else those that need a look. */
void put_measured_devices(const struct status *status, bool colour, struct buffer *text);

#endif
