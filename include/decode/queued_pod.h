/* Work that Kueue holds back, as pods that wait. */
#ifndef SLICEWISE_DECODE_QUEUED_POD_H
#define SLICEWISE_DECODE_QUEUED_POD_H

#include "base/json.h"
#include "policy/model/kueue.h"

/* A pod's JSON as admission to any one of the flavors would leave it. */
const cJSON *pod_with_flavors(struct arena *arena, const cJSON *pod, const struct flavors *flavors);

/* A copy of `original`, which is the set's own pod or one that owns the Workload, with that UID. It
 * is as admission to any one of the flavors would leave it. Release it with pod_release. */
const struct pod *queued_pod_new(const struct pod *original, const char *uid,
                                 const struct kueue_workload *workload,
                                 const struct kueue_pod_set *set, const struct flavors *flavors);

#endif
