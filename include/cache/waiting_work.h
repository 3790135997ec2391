/* The GPU work that has no node yet, as users know it: pods, and Jobs that Kueue holds back. */
#ifndef SLICEWISE_CACHE_WAITING_WORK_H
#define SLICEWISE_CACHE_WAITING_WORK_H

#include "policy/model/snapshot.h"

/* `pods` is 1, unless `info` stands in for all the like pods of a queued Workload. */
typedef void waiting_work_visitor(void *context, const struct pod_info *info, int64_t pods);

/* In no order. It includes the pods that are nominated to a node, or on their way to one. */
void visit_waiting_work(const struct snapshot *snapshot, waiting_work_visitor *visit,
                        void *context);

#endif
