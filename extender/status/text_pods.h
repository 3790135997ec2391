/* A status for a terminal: the tables of pods. */
#ifndef SLICEWISE_STATUS_TEXT_PODS_H
#define SLICEWISE_STATUS_TEXT_PODS_H

#include "base/table.h"
#include "status.h"

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* Both round down, so that a pod which asks for what is shown does fit. */
void put_size_cells(struct table *table, int64_t cpu_milli, int64_t memory_bytes);

void put_pod_tables(const struct status *status, bool colour, struct buffer *text);

#endif
