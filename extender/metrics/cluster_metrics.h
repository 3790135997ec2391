/* The metrics that are read from the cache at each scrape. */
#ifndef SLICEWISE_METRICS_CLUSTER_METRICS_H
#define SLICEWISE_METRICS_CLUSTER_METRICS_H

#include "cycle/cycle.h"

void write_cluster_metrics(struct buffer *text, struct cycle *cycle);

#endif
