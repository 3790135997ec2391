#include "policy/model/workload.h"

/* Operators put these on the pods of one distributed job, whichever controllers make the pods. A
 * LeaderWorkerSet, for one, uses StatefulSets. */
static const char *const gang_labels[] = {
    "leaderworkerset.sigs.k8s.io/group-key", "jobset.sigs.k8s.io/jobset-name",
    "training.kubeflow.org/job-name",        "ray.io/cluster",
    "kueue.x-k8s.io/pod-group-name",         "scheduling.x-k8s.io/pod-group",
    "pod-group.scheduling.sigs.k8s.io",      "pod-group.scheduling.sigs.k8s.io/name",
};

const char *workload_gang_label(const struct labels *labels)
{
    for (size_t i = 0; i < sizeof gang_labels / sizeof *gang_labels; i++) {
        if (labels_get(labels, gang_labels[i])) {
            return gang_labels[i];
        }
    }
    return NULL;
}

static enum workload_kind kind_of(const char *owner_kind)
{
    const char *replicated[] = {"Deployment", "ReplicaSet", "ReplicationController"};

    if (names_contain(&(struct names){replicated, sizeof replicated / sizeof *replicated},
                      owner_kind)) {
        return WORKLOAD_REPLICA_SET;
    }
    return same_text(owner_kind, "StatefulSet") ? WORKLOAD_STATEFUL_SET : WORKLOAD_JOB;
}

static uint32_t revision_of(enum workload_kind kind, const struct labels *labels)
{
    const char *hash = labels_get(labels, REVISION_LABEL);
    const char *index = labels_get(labels, "apps.kubernetes.io/pod-index");

    if (kind == WORKLOAD_STATEFUL_SET) {
        return same_text(index, "0") || same_text(index, "1") ? REVISION_FIRST_ORDINALS
                                                              : REVISION_LATER_ORDINALS;
    }
    return hash ? (uint32_t)fold_text(FOLD_SEED, hash) : 0;
}

uint64_t workload_id(const char *namespace_name, const char *kind, const char *name)
{
    return fold_text(fold_text(fold_text(FOLD_SEED, name), kind), namespace_name) | 1;
}

struct workload_identity workload_of(const struct pod *pod, const struct pod_traits *stated)
{
    const struct labels *labels = &stated->labels;

    if (pod_is_daemon(pod)) {
        return (struct workload_identity){.kind = WORKLOAD_DAEMON};
    }
    const char *gang = workload_gang_label(labels);
    if (gang) {
        return (struct workload_identity){
            workload_id(pod->namespace_name, gang, labels_get(labels, gang)), .kind = WORKLOAD_JOB};
    }
    enum workload_kind kind = kind_of(pod->owner_kind);
    if (stated->pod_group != 0 && kind == WORKLOAD_JOB) {
        return (struct workload_identity){fold_text(stated->pod_group, pod->namespace_name) | 1,
                                          .kind = WORKLOAD_JOB};
    }
    if (!pod->owner_kind || !pod->owner_name) {
        return (struct workload_identity){.kind = WORKLOAD_NONE};
    }
    return (struct workload_identity){
        .id = workload_id(pod->namespace_name, pod->owner_kind, pod->owner_name),
        .revision = revision_of(kind, labels),
        .kind = kind,
    };
}

bool pod_is_in_gang(const struct pod *pod)
{
    return pod->has_pod_group || pod->traits->pod_group != 0 ||
           workload_gang_label(&pod->traits->labels);
}

bool pod_may_bind_late(const struct pod *pod)
{
    return pod->has_volume_claims || pod->resource_claim_count > 0 || pod_is_in_gang(pod);
}
