#include "policy/plan/waiting.h"

#include "policy/model/allocator.h"
#include "policy/model/workload.h"

enum {
    /* Longer than a change of leader takes. */
    FIRST_ATTEMPT_SECONDS = 60,
};

static const struct object_meta *find_object(const struct snapshot *snapshot, enum object_kind kind,
                                             const char *namespace_name, const char *name)
{
    return object_table_find(snapshot->objects[kind],
                             (struct object_meta){namespace_name, .name = name});
}

static bool was_read(const struct snapshot *snapshot, enum object_kind kind)
{
    return (snapshot->read_kinds & BIT(kind)) != 0;
}

/* A snapshot may lack claims, so kube-scheduler's word counts first. A manifest may bring its own.
 */
static bool lacks_volume_claim(const struct snapshot *snapshot, const struct pod *pod,
                               const char *claim)
{
    if (pod->created == NOT_YET_CREATED ||
        find_object(snapshot, KIND_VOLUME_CLAIM, pod->namespace_name, claim)) {
        return false;
    }
    if (pod->is_gated || !pod->wait_reason) {
        return was_read(snapshot, KIND_VOLUME_CLAIM);
    }
    const char *prefix = "persistentvolumeclaim \"";
    const char *named = strstr(pod->wait_reason, prefix);

    return named && text_starts_with(named + strlen(prefix), claim) &&
           text_starts_with(named + strlen(prefix) + strlen(claim), "\" not found");
}

/* kube-scheduler wants the class of every choice, even of one that it would not reach. */
static const char *find_missing_class(const struct snapshot *snapshot,
                                      const struct claim_spec *spec)
{
    for (size_t i = 0; was_read(snapshot, KIND_DEVICE_CLASS) && i < spec->request_count; i++) {
        for (size_t k = 0; k < spec->requests[i].choice_count; k++) {
            const char *name = spec->requests[i].choices[k].class_name;

            if (!device_class_named(snapshot->objects[KIND_DEVICE_CLASS], name)) {
                return name;
            }
        }
    }
    return NULL;
}

static struct missing_object find_missing_for(const struct snapshot *snapshot,
                                              const struct pod *pod,
                                              const struct claim_reference *named)
{
    enum object_kind kind = named->claim ? KIND_RESOURCE_CLAIM : KIND_CLAIM_TEMPLATE;
    const char *name = named->claim ? named->claim : named->template;
    const struct resource_claim *source =
        name ? (const struct resource_claim *)find_object(snapshot, kind, pod->namespace_name, name)
             : NULL;

    if (source) {
        name = source->is_allocated ? NULL : find_missing_class(snapshot, source->spec);
        return (struct missing_object){name ? "DeviceClass" : NULL, name};
    }
    /* A claim that was made for the pod may not be in the watch yet. */
    if (!name || !was_read(snapshot, kind) || named->is_for_request ||
        (named->claim && named->template)) {
        return (struct missing_object){0};
    }
    return (struct missing_object){named->claim ? "ResourceClaim" : "ResourceClaimTemplate", name};
}

struct missing_object find_missing_object(const struct snapshot *snapshot, const struct pod *pod)
{
    struct missing_object missing = {0};

    for (size_t i = 0; i < pod->volume_claims.count; i++) {
        if (lacks_volume_claim(snapshot, pod, pod->volume_claims.items[i])) {
            return (struct missing_object){"PersistentVolumeClaim", pod->volume_claims.items[i]};
        }
    }
    for (size_t i = 0; !missing.kind && i < pod->resource_claim_count; i++) {
        missing = find_missing_for(snapshot, pod, &pod->resource_claims[i]);
    }
    return missing;
}

const struct node_info *find_failing_selector(struct fit *fit)
{
    if (!fit->has_met_unknown_devices) {
        return NULL;
    }
    FOR_EACH_NODE(node, fit->snapshot) {
        struct allocation allocation;

        if (allocate(fit->request->claims, node, &allocation) == ALLOCATION_UNKNOWN &&
            allocation.has_failed_selector && fit_accepts(fit, node)) {
            return node;
        }
    }
    return NULL;
}

static bool has_bound_a_pod(const struct snapshot *snapshot, const char *scheduler_name)
{
    FOR_EACH_NODE(node, snapshot) {
        FOR_EACH_POD(info, node->pods) {
            if (info->state == BINDING_BOUND && info->pod &&
                same_text(info->pod->scheduler_name, scheduler_name)) {
                return true;
            }
        }
    }
    return false;
}

bool lacks_scheduler(const struct snapshot *snapshot, const struct pod *pod)
{
    if (pod->failure || pod->is_gated || pod->nominated_node) {
        return false;
    }
    if (pod_has_foreign_scheduler(pod, snapshot->settings->scheduler_name) &&
        !has_bound_a_pod(snapshot, pod->scheduler_name)) {
        return true;
    }
    return pod->created > 0 && snapshot->now - pod->created > FIRST_ATTEMPT_SECONDS &&
           !pod_may_bind_late(pod);
}

static bool is_of_old_revision(const struct pod_info *info, const void *context)
{
    const struct pod *pod = context;
    const struct workload_identity *other = &info->request->traits->workload;

    return other->id == pod->traits->workload.id &&
           other->revision != pod->traits->workload.revision &&
           !(info->pod && info->pod->created > pod->created);
}

/* An old pod is ending, or will once this new one is ready. */
static bool advances_rollout(const struct pod_info *info, const struct pod *pod)
{
    const struct pod_traits *traits = info->request->traits;
    bool is_ready = info->pod && info->pod->eviction.is_ready;

    return traits->workload.id == pod->traits->workload.id &&
           (traits->terminating || (!is_of_old_revision(info, pod) && !is_ready));
}

static bool fits_in_place_of_old_pods(struct fit *fit, const struct node_info *node)
{
    struct node_info *view = fit_view_of(fit, node);

    node_remove_pods(view, is_of_old_revision, fit->pod);
    bool fits = fit_accepts(fit, view);
    node_free(view);
    return fits;
}

bool is_rollout_stuck(struct fit *fit)
{
    bool would_fit = false;

    if (!same_text(fit->pod->owner_kind, "Deployment")) {
        return false;
    }
    FOR_EACH_NODE(node, fit->snapshot) {
        FOR_EACH_POD(info, node_possible_siblings(node, fit->request)) {
            if (advances_rollout(info, fit->pod)) {
                return false;
            }
            would_fit = would_fit || (is_of_old_revision(info, fit->pod) &&
                                      fits_in_place_of_old_pods(fit, node));
        }
    }
    return would_fit;
}
