#include "policy/model/workload.h"

/* Operators put these on the pods of one distributed job, whichever controllers make the pods. A
 * LeaderWorkerSet, for one, uses StatefulSets. */
static const char *const gang_labels[] = {
    "leaderworkerset.sigs.k8s.io/group-key", "jobset.sigs.k8s.io/jobset-name",
    "training.kubeflow.org/job-name",        "ray.io/cluster",
    "kueue.x-k8s.io/pod-group-name",         "scheduling.x-k8s.io/pod-group",
};

static bool is_service_kind(const char *kind)
{
    const char *kinds[] = {"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"};

    return names_contain(&(struct names){kinds, sizeof kinds / sizeof *kinds}, kind);
}

/* Never 0. */
static uint64_t id_of(const char *namespace_name, const char *kind, const char *name)
{
    return fold_text(fold_text(fold_text(FOLD_SEED, name), kind), namespace_name) | 1;
}

struct workload_identity workload_of(const struct pod *pod, const struct labels *labels)
{
    if (pod_is_daemon(pod)) {
        return (struct workload_identity){.kind = WORKLOAD_DAEMON};
    }
    for (size_t i = 0; i < sizeof gang_labels / sizeof *gang_labels; i++) {
        const char *gang = labels_get(labels, gang_labels[i]);

        if (gang) {
            return (struct workload_identity){id_of(pod->namespace_name, gang_labels[i], gang),
                                              .kind = WORKLOAD_JOB};
        }
    }
    if (!pod->owner_kind || !pod->owner_name) {
        return (struct workload_identity){.kind = WORKLOAD_NONE};
    }
    const char *revision = labels_get(labels, "pod-template-hash");
    return (struct workload_identity){
        .id = id_of(pod->namespace_name, pod->owner_kind, pod->owner_name),
        .revision = revision ? (uint32_t)fold_text(FOLD_SEED, revision) : 0,
        .kind = is_service_kind(pod->owner_kind) ? WORKLOAD_SERVICE : WORKLOAD_JOB,
    };
}
