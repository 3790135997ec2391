#include <ctype.h>
#include <stdio.h>

#include "policy/model/affinity.h"
#include "policy/model/pod_request.h"
#include "policy/model/quantity.h"
#include "shared.h"

enum {
    NAME_BYTES = 256, /* Kubernetes allows 253 characters */
    MAX_ANNOTATION_BYTES = 256,
    MAX_UNKNOWN_ANNOTATIONS = 16, /* with our prefix; kept to catch misspellings */
};

static const char *name_of(const cJSON *metadata)
{
    const char *name = json_string(metadata, "name");

    return name && *name ? name : json_string(metadata, "generateName");
}

static const char *namespace_of(const cJSON *metadata)
{
    const char *name = json_string(metadata, "namespace");

    return name && *name ? name : "default";
}

bool pod_key(const cJSON *json, char key[POD_KEY_BYTES])
{
    const cJSON *metadata = json_object(json, "metadata");
    const char *uid = json_string(metadata, "uid");
    const char *name = name_of(metadata);

    if (uid && *uid) {
        snprintf(key, POD_KEY_BYTES, "%s", uid);
    } else if (name) {
        snprintf(key, POD_KEY_BYTES, "%s/%s", namespace_of(metadata), name);
    }
    return name != NULL;
}

static const cJSON *find_controller(const cJSON *metadata)
{
    const cJSON *owners = json_array(metadata, "ownerReferences");
    const cJSON *owner = NULL;

    cJSON_ArrayForEach(owner, owners) {
        if (json_is_true(owner, "controller")) {
            return owner;
        }
    }
    return NULL;
}

/* The API server sets no bound on what a pod says of its owner, or a kubelet of a pod. Takes NULL.
 */
static const char *keep_cut(struct decoder *decoder, const char *text)
{
    char cut[NAME_BYTES];
    int length = NAME_BYTES - 1;

    if (!text || strnlen(text, sizeof cut) < sizeof cut) {
        return decoder_keep(decoder, text);
    }
    /* Not inside a UTF-8 sequence. */
    while (length > 0 && ((unsigned char)text[length] & 0xC0) == 0x80) {
        length--;
    }
    snprintf(cut, sizeof cut, "%.*s", length, text);
    return decoder_keep(decoder, cut);
}

static void decode_owner(struct decoder *decoder, const cJSON *metadata, struct pod *pod)
{
    const cJSON *owner = find_controller(metadata);
    const char *kind = json_string(owner, "kind");
    const char *name = json_string(owner, "name");
    const char *revision = json_string(json_object(metadata, "labels"), "pod-template-hash");
    char deployment[NAME_BYTES];

    if (!kind || !name) {
        return;
    }
    /* A Deployment names each ReplicaSet NAME-REVISION. */
    if (same_text(kind, "ReplicaSet") && revision && text_ends_with(name, revision) &&
        strlen(name) > strlen(revision) + 1) {
        int length = (int)min64((int64_t)(strlen(name) - strlen(revision) - 1), NAME_BYTES);
        snprintf(deployment, sizeof deployment, "%.*s", length, name);
        kind = "Deployment";
        name = deployment;
    }
    pod->owner_kind = keep_cut(decoder, kind);
    pod->owner_name = keep_cut(decoder, name);
}

/* Trimmed, since a YAML block scalar ends in a newline. An overlong value is not cut, which might
 * make it valid, but replaced. */
static const char *keep_annotation(struct decoder *decoder, const char *text)
{
    char trimmed[MAX_ANNOTATION_BYTES];

    while (isspace((unsigned char)*text)) {
        text++;
    }
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1])) {
        length--;
    }
    if (length == 0 || length >= sizeof trimmed) {
        return decoder_keep(decoder, length == 0 ? "(empty)" : "(too long)");
    }
    snprintf(trimmed, sizeof trimmed, "%.*s", (int)length, text);
    return decoder_keep(decoder, trimmed);
}

/* `unknown` counts those so far that have our prefix and no meaning. */
static bool is_worth_keeping(const cJSON *member, size_t *unknown)
{
    const char *known[] = {
        ANNOTATION_ACCEPT,         ANNOTATION_GPU_MEMORY,       ANNOTATION_MAX_SHARERS,
        ANNOTATION_SHARING_POLICY, ANNOTATION_RIGHT_SIZE,       ANNOTATION_ROUTE,
        ANNOTATION_PIN_MODE,       ANNOTATION_ORIGINAL_REQUEST, ANNOTATION_SIZING_REASON,
        ANNOTATION_ADMISSION_ID,   ANNOTATION_RESERVED_NODE,    ANNOTATION_MOVABLE,
    };

    if (!text_starts_with(member->string, ANNOTATION_PREFIX)) {
        return false;
    }
    return names_contain(&(struct names){known, sizeof known / sizeof *known}, member->string) ||
           ++*unknown <= MAX_UNKNOWN_ANNOTATIONS;
}

static struct labels decode_annotations(struct decoder *decoder, const cJSON *metadata)
{
    const cJSON *all = json_object(metadata, "annotations");
    const cJSON *member = NULL;
    size_t count = 0;
    size_t unknown = 0;

    cJSON_ArrayForEach(member, all) {
        count += is_worth_keeping(member, &unknown);
    }
    unknown = 0;
    struct labels ours = {.items = decoder_allocate(decoder, count, sizeof *ours.items)};
    cJSON_ArrayForEach(member, all) {
        if (ours.items && is_worth_keeping(member, &unknown)) {
            char spare[SCALAR_TEXT_BYTES];
            ours.items[ours.count++] = (struct label){
                .key = decoder_keep(decoder, member->string),
                .value = keep_annotation(decoder, scalar_text(member, spare)),
            };
        }
    }
    if (!decoder->failed) {
        labels_sort(&ours);
    }
    return ours;
}

static bool has_items(const cJSON *object, const char *key)
{
    const cJSON *array = json_array(object, key);

    return array && array->child;
}

static bool any_item_has(const cJSON *array, const char *key)
{
    const cJSON *item = NULL;

    cJSON_ArrayForEach(item, array) {
        if (json_get(item, key)) {
            return true;
        }
    }
    return false;
}

static bool uses_host_ports(const cJSON *spec)
{
    const cJSON *containers = json_array(spec, "containers");
    const cJSON *container = NULL;

    cJSON_ArrayForEach(container, containers) {
        if (any_item_has(json_array(container, "ports"), "hostPort")) {
            return true;
        }
    }
    return false;
}

static uint16_t decode_features(const cJSON *spec)
{
    const cJSON *volumes = json_array(spec, "volumes");
    unsigned features = 0;

    if (any_item_has(volumes, "persistentVolumeClaim") || any_item_has(volumes, "ephemeral")) {
        features |= FEATURE_VOLUME_CLAIMS;
    }
    features |= has_items(spec, "resourceClaims") ? FEATURE_RESOURCE_CLAIMS : 0;
    features |= has_items(spec, "schedulingGates") ? FEATURE_SCHEDULING_GATES : 0;
    features |= uses_host_ports(spec) ? FEATURE_HOST_PORTS : 0;
    return (uint16_t)features;
}

static uint16_t features_of(const struct affinity *affinity)
{
    unsigned features = affinity->node_term_count > 0 ? FEATURE_PREFERENCES : 0;

    if (affinity->is_unread) {
        return FEATURE_REQUIRED_POD_AFFINITY | FEATURE_REQUIRED_SPREAD | FEATURE_PREFERENCES;
    }
    for (size_t i = 0; i < affinity->pod_term_count; i++) {
        features |= affinity->pod_terms[i].is_required ? FEATURE_REQUIRED_POD_AFFINITY
                                                       : FEATURE_PREFERENCES;
    }
    for (size_t i = 0; i < affinity->spread_count; i++) {
        features |=
            affinity->spreads[i].is_required ? FEATURE_REQUIRED_SPREAD : FEATURE_PREFERENCES;
    }
    return (uint16_t)features;
}

static enum deletion_cost read_deletion_cost(const cJSON *metadata)
{
    const cJSON *cost = json_get(json_object(metadata, "annotations"), ANNOTATION_DELETION_COST);

    if (!cost) {
        return DELETION_COST_UNSET;
    }
    return json_number(cost) > 0 ? DELETION_COST_HIGH : DELETION_COST_LOW;
}

static void decode_traits(struct decoder *decoder, const cJSON *json, enum pod_detail detail,
                          struct pod *pod)
{
    const cJSON *metadata = json_object(json, "metadata");
    struct pod_traits stated = {.deletion_cost = read_deletion_cost(metadata)};

    stated.labels = decoder_labels(decoder, json_object(metadata, "labels"));
    stated.affinity = affinity_decode(decoder, json_object(json, "spec"), detail);
    stated.packs_replicas = plugin_pod_packs(json_object(json, "spec"));
    pod->traits = traits_of(decoder, pod, &stated);
    pod->features |= stated.affinity ? features_of(stated.affinity) : 0;
    shared_release(stated.affinity);
    labels_release(&stated.labels);
}

static void decode_metadata(struct decoder *decoder, const cJSON *metadata, struct pod *pod)
{
    pod->namespace_name = decoder_keep(decoder, namespace_of(metadata));
    pod->terminating = json_get(metadata, "deletionTimestamp") != NULL;
    pod->created = time_decode(metadata, "creationTimestamp");
    decode_owner(decoder, metadata, pod);
}

static void decode_spec(struct decoder *decoder, const cJSON *spec, struct pod *pod)
{
    int64_t priority = json_integer(spec, "priority", 0);

    if (!spec) {
        decoder_reject(decoder, "spec is missing");
    }
    pod->node_name = decoder_keep(decoder, json_string(spec, "nodeName"));
    pod->scheduler_name = decoder_keep(decoder, json_string(spec, "schedulerName"));
    pod->priority_class = decoder_keep(decoder, json_string(spec, "priorityClassName"));
    pod->priority = (int32_t)max64(min64(priority, INT32_MAX), INT32_MIN);
    pod->features = decode_features(spec);
    pod->has_pod_group = json_object(spec, "workloadRef") || json_object(spec, "schedulingGroup");
}

/* A pod that crashes has a reason only for its containers. The pod itself has one if the kubelet
 * would not admit it, which plugins word freely, or if it was stopped for one of a few causes. */
static bool is_rejection(const cJSON *status)
{
    const char *stops[] = {"DeadlineExceeded", "Evicted",  "NodeLost",
                           "Preempting",       "Shutdown", "Terminated"};
    const char *reason = json_string(status, "reason");

    return json_string_is(status, "phase", "Failed") && reason && *reason &&
           (text_starts_with(json_string(status, "message"), "Pod was rejected") ||
            !names_contain(&(struct names){stops, sizeof stops / sizeof *stops}, reason));
}

/* The message quotes filter's refusals. When preempt vetoes every node, it says only that there is
 * no candidate. */
static void decode_failure(const cJSON *status, struct pod *pod)
{
    const cJSON *conditions = json_array(status, "conditions");
    const cJSON *condition = NULL;

    cJSON_ArrayForEach(condition, conditions) {
        const char *message = json_string(condition, "message");

        if (message && json_string_is(condition, "type", "PodScheduled")) {
            pod->failure = (uint32_t)fold_text(FOLD_SEED, message) | 1;
            pod->is_refused =
                strstr(message, REFUSAL_PREFIX) || strstr(message, "no candidate node");
        }
    }
}

bool status_is_finished(const cJSON *status)
{
    return json_string_is(status, "phase", "Succeeded") ||
           json_string_is(status, "phase", "Failed");
}

static void decode_status(struct decoder *decoder, const cJSON *status, struct pod *pod)
{
    pod->finished = status_is_finished(status);
    pod->is_admitted = !is_rejection(status) && (json_string_is(status, "phase", "Running") ||
                                                 json_string_is(status, "phase", "Succeeded") ||
                                                 has_items(status, "containerStatuses"));
    pod->started = max64(time_decode(status, "startTime"), pod->created);
    pod->nominated_node = decoder_keep(decoder, json_string(status, "nominatedNodeName"));
    if (!pod->node_name) {
        decode_failure(status, pod);
    } else if (is_rejection(status)) {
        pod->rejection_reason = keep_cut(decoder, json_string(status, "reason"));
        pod->rejection_message = keep_cut(decoder, json_string(status, "message"));
    }
}

const struct pod *pod_decode(const cJSON *json, enum pod_detail detail, struct decode_error *error)
{
    struct decoder decoder = {.error = error};
    const cJSON *metadata = json_object(json, "metadata");
    const cJSON *spec = json_object(json, "spec");
    char key[POD_KEY_BYTES];

    if (!pod_key(json, key)) {
        decoder_reject(&decoder, "a pod has no metadata.name");
        return NULL;
    }
    struct pod *pod = pod_new(&(struct pod){0}, key, name_of(metadata));
    if (!pod) {
        decoder_out_of_memory(&decoder);
        return NULL;
    }
    decode_metadata(&decoder, metadata, pod);
    decode_spec(&decoder, spec, pod);
    decode_requests(&decoder, spec, json_object(json, "status"), pod);
    decode_status(&decoder, json_object(json, "status"), pod);
    decode_traits(&decoder, json, detail, pod);
    if (pod->request_count > 0 && (detail == DETAIL_FULL || !pod->node_name)) {
        pod->images = pod_images_decode(&decoder, spec);
    }
    if (detail == DETAIL_FULL || pod->request_count > 0 || !pod->node_name) {
        pod->annotations = decode_annotations(&decoder, metadata);
        pod->constraints = constraints_decode(&decoder, spec, detail);
    }
    if (detail == DETAIL_FULL) {
        pod->eviction = eviction_facts_decode(json);
    }
    if (decoder.failed) {
        error_set(&error->error, "pod %s/%s: %s", namespace_of(metadata), pod->name,
                  error->error.text);
        pod_release(pod);
        return NULL;
    }
    return pod;
}
