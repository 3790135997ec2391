#include "decode/replacement.h"

#include "decoder.h"
#include "json_edit.h"
#include "policy/model/quantity.h"

const cJSON *template_owner_of(const cJSON *pod)
{
    const cJSON *owner = find_controller(json_object(pod, "metadata"));
    bool is_known = json_string_is(owner, "apiVersion", "apps/v1") ||
                    json_string_is(owner, "apiVersion", "batch/v1");

    return is_known && json_string(owner, "kind") && json_string(owner, "name") ? owner : NULL;
}

static const cJSON *template_of(const cJSON *controller)
{
    return json_object(json_object(controller, "spec"), "template");
}

/* A StatefulSet's template lacks the volumes that it claims. */
static const cJSON *with_claimed_volumes(struct arena *arena, const cJSON *spec, const cJSON *pod,
                                         const cJSON *controller)
{
    const cJSON *claims = json_array(json_object(controller, "spec"), "volumeClaimTemplates");
    const cJSON *volumes = json_array(spec, "volumes");
    const cJSON *claim = NULL;

    cJSON_ArrayForEach(claim, claims) {
        const char *name = json_string(json_object(claim, "metadata"), "name");
        const cJSON *own =
            json_find_by(json_array(json_object(pod, "spec"), "volumes"), "name", name);

        volumes =
            json_find_by(volumes, "name", name) ? volumes : json_appended(arena, volumes, own);
    }
    return json_with(arena, spec, "volumes", volumes);
}

const cJSON *replacement_of(struct arena *arena, const cJSON *pod, const cJSON *controller)
{
    const cJSON *own = json_object(pod, "metadata");
    const cJSON *source = controller ? template_of(controller) : pod;
    const cJSON *stated = json_object(source, "metadata");
    const cJSON *spec = json_object(source, "spec");
    const cJSON *metadata = json_with_text(arena, NULL, "name", "slicewise-dry-run");

    metadata = json_with(arena, metadata, "namespace", json_get(own, "namespace"));
    metadata = json_with(arena, metadata, "ownerReferences", json_get(own, "ownerReferences"));
    metadata = json_with(arena, metadata, "labels", json_get(stated, "labels"));
    metadata = json_with(arena, metadata, "annotations", json_get(stated, "annotations"));
    spec = with_claimed_volumes(arena, spec, pod, controller);
    spec = json_with(arena, json_with(arena, spec, "nodeName", NULL), "ephemeralContainers", NULL);
    return json_with(arena, json_with(arena, NULL, "metadata", metadata), "spec", spec);
}

static const char *find_controller_fault(const cJSON *pod, const cJSON *controller)
{
    const cJSON *labels = json_object(json_object(pod, "metadata"), "labels");
    const cJSON *status = json_object(controller, "status");
    const cJSON *failure = json_find_by(json_array(status, "conditions"), "type", "ReplicaFailure");
    const cJSON *spec = json_object(controller, "spec");
    const char *node = json_string(json_object(template_of(controller), "spec"), "nodeName");
    const char *revision = json_string(status, "updateRevision");

    if (node && *node) {
        return "its template has a nodeName";
    }
    if (revision && !json_string_is(labels, "controller-revision-hash", revision)) {
        return "its StatefulSet's template has changed";
    }
    if (json_string_is(spec, "podManagementPolicy", "OrderedReady") &&
        json_integer(status, "readyReplicas", 0) < json_integer(spec, "replicas", 1)) {
        return "its StatefulSet makes pods in order, and has one that is not ready";
    }
    return json_is_true(failure, "status") ? "its ReplicaSet is failing to make pods" : NULL;
}

/* The plan has found room for the victim's like. A resource that the victim lacks may be one that
 * right-sizing renames. */
static bool asks_for_more(const struct pod *pod, const struct pod *victim)
{
    bool more = pod->cpu_milli > victim->cpu_milli || pod->memory_bytes > victim->memory_bytes ||
                pod->ephemeral_bytes > victim->ephemeral_bytes;

    for (size_t i = 0; i < victim->request_count; i++) {
        more |= pod_units_of(pod, victim->requests[i].resource) > victim->requests[i].units;
    }
    return more;
}

/* The victim gives its share of each quota back. */
static const char *find_admission_fault(struct new_pod *new_pod, const struct new_pod *old_pod,
                                        struct namespace_limits *limits)
{
    struct error error;
    const struct pod *victim = pod_decode(old_pod->json, DETAIL_FULL, &error);
    const struct pod *pod = victim ? new_pod_admit(new_pod, limits, &error) : NULL;
    const char *fault = pod ? new_pod->refusal : arena_strdup(new_pod->arena, error.text);

    if (pod && !fault) {
        quotas_charge(limits, old_pod, victim, -1);
        quotas_allow(limits, new_pod, pod, 1, &fault);
        quotas_charge(limits, old_pod, victim, 1);
    }
    if (pod && !fault && asks_for_more(pod, victim)) {
        fault = "a new pod would ask for more than this one";
    }
    pod_release(pod);
    pod_release(victim);
    return fault;
}

const char *find_replacement_fault(struct arena *arena, const cJSON *pod, const cJSON *controller,
                                   struct namespace_limits *limits)
{
    const char *fault = find_controller_fault(pod, controller);
    struct new_pod new_pod = {arena, .json = replacement_of(arena, pod, controller)};

    return fault ? fault
                 : find_admission_fault(&new_pod, &(struct new_pod){arena, .json = pod}, limits);
}

bool controller_has_its_pods(const cJSON *controller)
{
    const cJSON *spec = json_object(controller, "spec");
    const cJSON *status = json_object(controller, "status");
    const cJSON *conditions = json_array(status, "conditions");

    if (!json_string_is(controller, "kind", "Job")) {
        return json_integer(status, "readyReplicas", 0) >= json_integer(spec, "replicas", 1);
    }
    const int64_t left =
        json_integer(spec, "completions", INT32_MAX) - json_integer(status, "succeeded", 0);

    return json_is_true(json_find_by(conditions, "type", "Complete"), "status") ||
           json_is_true(json_find_by(conditions, "type", "Failed"), "status") ||
           json_is_true(spec, "suspend") ||
           json_integer(status, "ready", 0) >= min64(json_integer(spec, "parallelism", 1), left);
}

/* A manager's time is that of its latest change to any field, so never earlier than the label's. */
bool may_predate_pod_security(const cJSON *pod, const cJSON *namespace_object)
{
    const cJSON *metadata = json_object(namespace_object, "metadata");
    const cJSON *managers = json_array(metadata, "managedFields");
    const cJSON *manager = NULL;
    int64_t changed = 0;

    if (!level_restricts_pods(json_string(json_object(metadata, "labels"), POD_SECURITY_LABEL))) {
        return false;
    }
    cJSON_ArrayForEach(manager, managers) {
        const cJSON *labels =
            json_object(json_object(json_object(manager, "fieldsV1"), "f:metadata"), "f:labels");

        if (json_get(labels, "f:" POD_SECURITY_LABEL) ||
            json_get(labels, "f:" POD_SECURITY_LABEL "-version")) {
            changed = max64(changed, json_time(manager, "time"));
        }
    }
    return changed == 0 || changed >= json_time(json_object(pod, "metadata"), "creationTimestamp");
}
