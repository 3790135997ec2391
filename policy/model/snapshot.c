#include "policy/model/snapshot.h"

size_t snapshot_node_count(const struct snapshot *snapshot)
{
    size_t count = 0;

    FOR_EACH_NODE(node, snapshot) {
        count++;
    }
    return count;
}

size_t snapshot_gpu_pod_count(const struct snapshot *snapshot)
{
    size_t count = 0;

    FOR_EACH_NODE(node, snapshot) {
        count += node->gpu_pod_count;
    }
    return count;
}

const struct node_info *snapshot_find_node(const struct snapshot *snapshot, const char *name)
{
    FOR_EACH_NODE(node, snapshot) {
        if (same_text(node->object->name, name)) {
            return node;
        }
    }
    return NULL;
}

struct pod_list snapshot_pods(const struct snapshot *snapshot)
{
    struct pod_list pods = pod_list_copy(&snapshot->waiting);

    for (size_t i = 0; i < snapshot->positions; i++) {
        FOR_EACH_POD(info, snapshot->nodes[i]->pods) {
            pod_list_add(&pods, info);
        }
    }
    return pods;
}

const void *snapshot_object(const struct snapshot *snapshot, enum object_kind kind,
                            const char *namespace_name, const char *name)
{
    return name ? object_table_find(snapshot->objects[kind],
                                    (struct object_meta){namespace_name, .name = name})
                : NULL;
}

const struct namespace_object *snapshot_namespace(const struct snapshot *snapshot, const char *name)
{
    return snapshot_object(snapshot, KIND_NAMESPACE, "", name);
}

/* A pod of a JobSet belongs to more than its Job. */
const struct job_object *snapshot_job_of(const struct snapshot *snapshot, const struct pod *pod)
{
    const struct job_object *job =
        snapshot_object(snapshot, KIND_JOB, pod->namespace_name, pod->owner_name);
    bool is_in_group = pod->traits->pod_group != 0 && same_text(pod->owner_kind, "Job");

    return job && (job->workload == pod->traits->workload.id || is_in_group) ? job : NULL;
}

const struct deployment *snapshot_deployment_of(const struct snapshot *snapshot,
                                                const struct pod *pod)
{
    return same_text(pod->owner_kind, "Deployment")
               ? snapshot_object(snapshot, KIND_DEPLOYMENT, pod->namespace_name, pod->owner_name)
               : NULL;
}

bool snapshot_selects_revision(const struct snapshot *snapshot, const struct pod *pod)
{
    const struct object_table *services = snapshot->objects[KIND_SERVICE];
    const struct object_meta first = {pod->namespace_name, .name = ""};
    const char *revision = labels_get(&pod->traits->labels, REVISION_LABEL);

    for (size_t i = object_table_index(services, first); revision && i < services->count; i++) {
        const struct service_object *service =
            (const struct service_object *)services->slots[i].object;

        if (!same_text(service->meta.namespace_name, pod->namespace_name)) {
            break;
        }
        if (same_text(service->revision, revision)) {
            return true;
        }
    }
    return false;
}

const struct volume_claim *snapshot_volume_claim(const struct snapshot *snapshot,
                                                 const char *namespace_name, const char *name)
{
    return snapshot_object(snapshot, KIND_VOLUME_CLAIM, namespace_name, name);
}

const struct volume *snapshot_volume_of(const struct snapshot *snapshot, const char *namespace_name,
                                        const char *claim_name)
{
    const struct volume_claim *claim = snapshot_volume_claim(snapshot, namespace_name, claim_name);

    return claim ? snapshot_object(snapshot, KIND_VOLUME, "", claim->volume_name) : NULL;
}

const struct resource_claim *snapshot_claim(const struct snapshot *snapshot, enum object_kind kind,
                                            const struct pod *pod, const char *name)
{
    return snapshot_object(snapshot, kind, pod->namespace_name, name);
}
