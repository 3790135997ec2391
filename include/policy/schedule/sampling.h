/* How many nodes kube-scheduler should show slicewise. */
#ifndef SLICEWISE_POLICY_SCHEDULE_SAMPLING_H
#define SLICEWISE_POLICY_SCHEDULE_SAMPLING_H

#include <stddef.h>
#include <stdint.h>

/* The recommended percentageOfNodesToScore, from 1 to 100. The chart's _config.tpl has the same
 * rule, and docs/benchmarks.md the figures behind it. */
int32_t sampling_percent(size_t nodes);

/* How many nodes with room kube-scheduler finds before it stops looking. A percentage of 0 is its
 * own choice. */
size_t nodes_to_find(size_t nodes, int32_t percent);

#endif
