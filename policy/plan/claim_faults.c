#include "policy/plan/claim_faults.h"

#include "policy/model/allocator.h"

/* Volumes */

/* A snapshot may lack claims, so kube-scheduler's word counts first. A manifest may bring its own.
 */
static bool is_known_missing(const struct snapshot *snapshot, const struct pod *pod,
                             const char *claim)
{
    if (pod->is_gated || pod->node_name || !pod->wait_reason) {
        return snapshot_has_read(snapshot, KIND_VOLUME_CLAIM) && pod->created != NOT_YET_CREATED;
    }
    const char *prefix = "persistentvolumeclaim \"";
    const char *named = strstr(pod->wait_reason, prefix);

    return named && text_starts_with(named + strlen(prefix), claim) &&
           text_starts_with(named + strlen(prefix) + strlen(claim), "\" not found");
}

/* A manifest's pods all have one UID, and take over from those that its workload has now. */
static bool are_rivals(const struct pod *pod, const struct pod *other)
{
    if (pod->created != NOT_YET_CREATED) {
        return !same_text(other->uid, pod->uid);
    }
    return other->created == NOT_YET_CREATED || pod->traits->workload.id == 0 ||
           pod->traits->workload.id != other->traits->workload.id;
}

static bool has_other_user(const struct node_info *node, const struct pod *pod, const char *claim)
{
    FOR_EACH_POD(info, node->pods) {
        const struct pod *other = info->pod;

        if (other && names_contain(&other->volume_claims, claim) &&
            same_text(other->namespace_name, pod->namespace_name) && are_rivals(pod, other)) {
            return true;
        }
    }
    return false;
}

static bool is_used_elsewhere(const struct snapshot *snapshot, const struct pod *pod,
                              const char *claim)
{
    FOR_EACH_NODE(node, snapshot) {
        if (has_other_user(node, pod, claim)) {
            return true;
        }
    }
    return false;
}

static enum claim_problem problem_of_volume(const struct snapshot *snapshot, const struct pod *pod,
                                            const char *name)
{
    const struct volume_claim *claim = snapshot_volume_claim(snapshot, pod->namespace_name, name);

    if (!claim) {
        return is_known_missing(snapshot, pod, name) ? CLAIM_IS_MISSING : CLAIM_IS_SOUND;
    }
    if (claim->terminating) {
        return CLAIM_IS_TERMINATING;
    }
    return claim->is_for_one_pod && !pod->node_name && is_used_elsewhere(snapshot, pod, name)
               ? CLAIM_IS_TAKEN
               : CLAIM_IS_SOUND;
}

size_t volumes_allow(const struct snapshot *snapshot, const struct pod *pod, size_t wanted)
{
    for (size_t i = 0; wanted > 0 && i < pod->volume_claims.count; i++) {
        const char *name = pod->volume_claims.items[i];
        const struct volume_claim *claim =
            snapshot_volume_claim(snapshot, pod->namespace_name, name);

        if (claim && claim->is_for_one_pod) {
            wanted = is_used_elsewhere(snapshot, pod, name) ? 0 : 1;
        }
    }
    return wanted;
}

bool shares_attached_volume(const struct snapshot *snapshot, const struct pod *pod,
                            const struct node_info *node)
{
    for (size_t i = 0; i < pod->volume_claims.count; i++) {
        const char *name = pod->volume_claims.items[i];
        const struct volume_claim *claim =
            snapshot_volume_claim(snapshot, pod->namespace_name, name);

        if (!(claim && claim->is_for_many_nodes) && has_other_user(node, pod, name)) {
            return true;
        }
    }
    return false;
}

/* Devices */

/* kube-scheduler wants the class of every choice, even of one that it would not reach. */
static struct claim_fault find_missing_class(const struct snapshot *snapshot,
                                             const struct claim_spec *spec)
{
    for (size_t i = 0; snapshot_has_read(snapshot, KIND_DEVICE_CLASS) && i < spec->request_count;
         i++) {
        for (size_t k = 0; k < spec->requests[i].choice_count; k++) {
            const char *name = spec->requests[i].choices[k].class_name;

            if (!device_class_named(snapshot->objects[KIND_DEVICE_CLASS], name)) {
                return (struct claim_fault){CLAIM_IS_MISSING, "DeviceClass", name};
            }
        }
    }
    return (struct claim_fault){0};
}

static struct claim_fault fault_of_source(const struct snapshot *snapshot, const struct pod *pod,
                                          enum object_kind kind, const char *name)
{
    const struct resource_claim *source = snapshot_claim(snapshot, kind, pod, name);

    if (source) {
        return source->is_allocated ? (struct claim_fault){0}
                                    : find_missing_class(snapshot, source->spec);
    }
    return (struct claim_fault){
        name && snapshot_has_read(snapshot, kind) ? CLAIM_IS_MISSING : CLAIM_IS_SOUND,
        kind == KIND_RESOURCE_CLAIM ? "ResourceClaim" : "ResourceClaimTemplate", name};
}

/* kube-scheduler does not try a pod until it has its claims. A copy or a manifest never gets any.
 */
static bool awaits_its_claims(const struct snapshot *snapshot, const struct pod *pod)
{
    return !pod->node_name && !pod->failure && !pod->is_gated && !pod->is_copy &&
           snapshot_has_read(snapshot, KIND_RESOURCE_CLAIM);
}

static struct claim_fault fault_of_reference(const struct snapshot *snapshot, const struct pod *pod,
                                             const struct claim_reference *named)
{
    const struct resource_claim *own =
        snapshot_claim(snapshot, KIND_RESOURCE_CLAIM, pod, named->claim);
    const struct resource_claim *template =
        snapshot_claim(snapshot, KIND_CLAIM_TEMPLATE, pod, named->template);

    if (named->is_for_request) {
        return (struct claim_fault){0};
    }
    if (!named->template || (own && !pod->node_name)) {
        return fault_of_source(snapshot, pod, KIND_RESOURCE_CLAIM, named->claim);
    }
    const struct claim_fault fault =
        fault_of_source(snapshot, pod, KIND_CLAIM_TEMPLATE, named->template);
    enum claim_problem problem = CLAIM_IS_SOUND;

    if (own && template && own->spec != template->spec) {
        problem = CLAIM_HAS_CHANGED;
    } else if (!named->claim && awaits_its_claims(snapshot, pod)) {
        problem = CLAIM_IS_NOT_MADE;
    }
    return fault.problem ? fault
                         : (struct claim_fault){problem, "ResourceClaimTemplate", named->template};
}

struct claim_fault find_claim_fault(const struct snapshot *snapshot, const struct pod *pod)
{
    struct claim_fault fault = {0};

    for (size_t i = 0; !fault.problem && i < pod->volume_claims.count; i++) {
        const char *name = pod->volume_claims.items[i];

        fault = (struct claim_fault){problem_of_volume(snapshot, pod, name),
                                     "PersistentVolumeClaim", name};
    }
    for (size_t i = 0; !fault.problem && i < pod->resource_claim_count; i++) {
        fault = fault_of_reference(snapshot, pod, &pod->resource_claims[i]);
    }
    return fault;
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
