/* Kueue's objects, which we only read. Immutable once decoded. */
#ifndef SLICEWISE_POLICY_MODEL_KUEUE_H
#define SLICEWISE_POLICY_MODEL_KUEUE_H

#include "policy/model/objects.h"

#define KUEUE_PREFIX "kueue.x-k8s.io/"

/* One that asks for devices. */
struct kueue_pod_set {
    const char *flavor;    /* of its devices, once it has quota; else NULL */
    const struct pod *pod; /* as its template has it; NULL unless the Workload is queued */
    const char *placement; /* the template's selector, affinity and tolerations, as JSON */
    int32_t count;
};

struct kueue_workload {
    struct object_meta meta;
    const char *queue_name;
    const char *cluster_queue; /* NULL until it has quota */
    const char *owner_kind;    /* NULL if it has no owner, like the next */
    const char *owner_name;
    struct names pods;      /* the UIDs of the pods that own it, which exist while it is queued */
    const char *message;    /* Kueue's own; NULL unless it is queued */
    enum queue_state state; /* NOT_QUEUED once it is admitted */
    bool is_finished;
    int64_t created; /* seconds since the epoch */
    struct kueue_pod_set *sets;
    size_t set_count;
};

/* A ResourceFlavor, a LocalQueue or a ClusterQueue. */
struct kueue_setting {
    struct object_meta meta;
    uint64_t digest; /* of the rest, since a queue's status changes with each admission */

    /* Of a flavor. */
    const struct constraints *constraints; /* its node labels and tolerations; may be NULL */
    const char *placement;                 /* the same, as JSON */
    const char *topology;                  /* NULL without topology-aware admission */

    const char *cluster_queue; /* of a LocalQueue */
    struct names flavors;      /* of a ClusterQueue's devices, in its order */
};

enum {
    MOST_FLAVORS = 32,
    MOST_STAND_INS_OF_A_SET = 256,
};

struct flavors {
    const struct kueue_setting *items[MOST_FLAVORS];
    size_t count;
};

struct snapshot;

static inline bool is_kueue_kind(enum object_kind kind)
{
    return kind >= KIND_WORKLOAD && kind <= KIND_CLUSTER_QUEUE;
}

/* By its labels and annotations, so also where Workloads are not read. */
bool pod_is_under_kueue(const struct pod *pod);

/* Its quota ends with it. A Job keeps its own when one of its pods ends. */
static inline bool pod_holds_own_quota(const struct pod *pod)
{
    return labels_get(&pod->traits->labels, KUEUE_PREFIX "managed");
}

/* Each is NULL if the object is not known. `name` may be NULL. */
const struct kueue_workload *snapshot_workload(const struct snapshot *snapshot,
                                               const char *namespace_name, const char *name);
const struct kueue_workload *snapshot_workload_of(const struct snapshot *snapshot,
                                                  const struct pod *pod);
const struct kueue_setting *snapshot_flavor(const struct snapshot *snapshot, const char *name);
const struct kueue_setting *snapshot_local_queue(const struct snapshot *snapshot,
                                                 const struct kueue_workload *workload);

/* Those of the Workload's queue; all of them if the queues were not read. */
struct flavors flavors_of_queue(const struct snapshot *snapshot,
                                const struct kueue_workload *workload);

/* Of those, the ones that a set of a queued Workload is waiting for. */
struct flavors flavors_for(const struct snapshot *snapshot, const struct kueue_workload *workload,
                           const struct kueue_pod_set *set);

/* A stable identifier for metrics and JSON, such as "quota"; NULL for NOT_QUEUED. */
const char *queue_state_code(enum queue_state state);

#endif
