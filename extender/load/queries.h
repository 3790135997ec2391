/* The PromQL for each figure. */
#ifndef SLICEWISE_LOAD_QUERIES_H
#define SLICEWISE_LOAD_QUERIES_H

#include "policy/model/arena.h"
#include "policy/model/objects.h"
#include "sample.h"

/* The queries copy these from whichever labels the series have. */
#define NODE_LABEL "sw_node"
#define NAMESPACE_LABEL "sw_namespace"
#define POD_LABEL "sw_pod"

/* In the arena. It reads only series with those labels. */
const char *query_for(struct arena *arena, enum figure figure, int64_t period_seconds,
                      const struct labels *labels);

#endif
