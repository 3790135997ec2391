/* How many nodes kube-scheduler should show slicewise. */
#ifndef SLICEWISE_POLICY_SCHEDULE_SAMPLING_H
#define SLICEWISE_POLICY_SCHEDULE_SAMPLING_H

#include <stddef.h>
#include <stdint.h>

/* The recommended percentageOfNodesToScore, from 1 to 100. The chart's _config.tpl has the same
 * rule, and docs/performance.md the figures behind it. */
int32_t sampling_percent(size_t nodes);

#endif
