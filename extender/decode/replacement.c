#include "decode/replacement.h"

#include "decoder.h"
#include "json_edit.h"

const cJSON *template_owner_of(const cJSON *pod)
{
    const cJSON *owners = json_array(json_object(pod, "metadata"), "ownerReferences");
    const cJSON *owner = NULL;

    cJSON_ArrayForEach(owner, owners) {
        bool is_known = json_string_is(owner, "apiVersion", "apps/v1") ||
                        json_string_is(owner, "apiVersion", "batch/v1");

        if (json_is_true(owner, "controller") && is_known && json_string(owner, "kind") &&
            json_string(owner, "name")) {
            return owner;
        }
    }
    return NULL;
}

static const cJSON *template_of(const cJSON *controller)
{
    return json_object(json_object(controller, "spec"), "template");
}

/* The volumes are the pod's, as a StatefulSet's template lacks those that it claims. */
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
    spec = json_with(arena, spec, "volumes", json_get(json_object(pod, "spec"), "volumes"));
    spec = json_with(arena, json_with(arena, spec, "nodeName", NULL), "ephemeralContainers", NULL);
    return json_with(arena, json_with(arena, NULL, "metadata", metadata), "spec", spec);
}

static const char *find_controller_fault(const cJSON *pod, const cJSON *controller)
{
    const cJSON *labels = json_object(json_object(pod, "metadata"), "labels");
    const cJSON *status = json_object(controller, "status");
    const cJSON *conditions = json_array(status, "conditions");
    const cJSON *condition = NULL;
    const char *node = json_string(json_object(template_of(controller), "spec"), "nodeName");
    const char *revision = json_string(status, "updateRevision");

    if (node && *node) {
        return "its template has a nodeName";
    }
    if (revision && !json_string_is(labels, "controller-revision-hash", revision)) {
        return "its StatefulSet's template has changed";
    }
    cJSON_ArrayForEach(condition, conditions) {
        if (json_string_is(condition, "type", "ReplicaFailure") &&
            json_is_true(condition, "status")) {
            return "its ReplicaSet is failing to make pods";
        }
    }
    return NULL;
}

/* The evicted pod gives its own share of each quota back. */
static const char *find_admission_fault(struct new_pod *new_pod, struct namespace_limits *limits)
{
    struct error error;
    const struct pod *pod = new_pod_admit(new_pod, limits, &error);

    if (!pod) {
        return arena_strdup(new_pod->arena, error.text);
    }
    if (!new_pod->refusal) {
        quotas_charge(limits, new_pod, pod, -1);
        quotas_allow(limits, new_pod, pod, 1, &new_pod->refusal);
        quotas_charge(limits, new_pod, pod, 1);
    }
    pod_release(pod);
    return new_pod->refusal;
}

const char *find_replacement_fault(struct arena *arena, const cJSON *pod, const cJSON *controller,
                                   struct namespace_limits *limits)
{
    const char *fault = find_controller_fault(pod, controller);
    struct new_pod new_pod = {arena, .json = replacement_of(arena, pod, controller)};

    return fault ? fault : find_admission_fault(&new_pod, limits);
}
