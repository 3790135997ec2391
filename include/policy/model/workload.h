/* Which pods belong together. */
#ifndef SLICEWISE_POLICY_MODEL_WORKLOAD_H
#define SLICEWISE_POLICY_MODEL_WORKLOAD_H

#include "policy/model/objects.h"

/* Never 0. */
uint64_t workload_id(const char *namespace_name, const char *kind, const char *name);

/* The key of the label that makes a pod one of a distributed job; NULL if it has none. */
const char *workload_gang_label(const struct labels *labels);

/* Reads the pod's namespace and owner, and the labels and pod group of `stated`. */
struct workload_identity workload_of(const struct pod *pod, const struct pod_traits *stated);

/* The pods of its workload are taken to be of use only together. Nothing shows whether a Job's pods
 * need each other, unless they never all run at once, and Kueue admits them all or none. `job` is
 * NULL if it is not known. */
static inline bool pod_starts_with_peers(const struct pod *pod, const struct job_object *job)
{
    return pod->traits->workload.kind == WORKLOAD_JOB &&
           (pod->is_stand_in || !(job && job->runs_in_turns));
}

/* With its node chosen, it may wait minutes: for volumes, for devices or for the rest of a gang. */
bool pod_may_bind_late(const struct pod *pod);
bool pod_is_in_gang(const struct pod *pod);

#endif
