#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/intern.h"
#include "json_edit.h"
#include "policy/model/kueue.h"
#include "policy/model/node_info.h"
#include "policy/model/quantity.h"
#include "shared.h"

enum {
    NAME_BYTES = 256, /* Kubernetes allows 253 characters */
    MESSAGE_BYTES = 768,
    MAX_ANNOTATION_BYTES = 256,
    MAX_UNKNOWN_ANNOTATIONS = 16, /* with our prefix; kept to catch misspellings */
};

static const char *name_of(const cJSON *metadata)
{
    const char *name = json_string(metadata, "name");

    return name && *name ? name : json_string(metadata, "generateName");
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

const cJSON *find_controller(const cJSON *metadata)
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

/* At most `length` bytes. */
static const char *keep_start(const char *text, int length)
{
    char cut[MESSAGE_BYTES];

    if (strnlen(text, (size_t)length + 1) <= (size_t)length) {
        return keep_text(text);
    }
    /* Not inside a UTF-8 sequence. */
    while (length > 0 && ((unsigned char)text[length] & 0xC0) == 0x80) {
        length--;
    }
    snprintf(cut, sizeof cut, "%.*s", length, text);
    return keep_text(cut);
}

/* The API server sets no bound on what a pod says of its owner, or a kubelet of a pod. Takes NULL.
 */
static const char *keep_cut(const char *text)
{
    return text ? keep_start(text, NAME_BYTES - 1) : NULL;
}

static void decode_owner(const cJSON *metadata, struct pod *pod)
{
    const cJSON *owner = find_controller(metadata);
    const char *kind = json_string(owner, "kind");
    const char *name = json_string(owner, "name");
    const char *revision = json_string(json_object(metadata, "labels"), REVISION_LABEL);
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
    pod->owner_kind = keep_cut(kind);
    pod->owner_name = keep_cut(name);
}

/* Trimmed, since a YAML block scalar ends in a newline. An overlong value is not cut, which might
 * make it valid, but replaced. */
static const char *keep_annotation(const char *text)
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
        return keep_text(length == 0 ? "(empty)" : "(too long)");
    }
    snprintf(trimmed, sizeof trimmed, "%.*s", (int)length, text);
    return keep_text(trimmed);
}

/* `unknown` counts those so far that have our prefix and no meaning. */
static bool is_worth_keeping(const cJSON *member, size_t *unknown)
{
    const char *known[] = {
        ANNOTATION_ACCEPT,         ANNOTATION_GPU_MEMORY,       ANNOTATION_MAX_SHARERS,
        ANNOTATION_SHARING_POLICY, ANNOTATION_RIGHT_SIZE,       ANNOTATION_ROUTE,
        ANNOTATION_PIN_MODE,       ANNOTATION_ORIGINAL_REQUEST, ANNOTATION_SIZING_REASON,
        ANNOTATION_ADMISSION_ID,   ANNOTATION_RESERVED_NODE,    ANNOTATION_MOVABLE,
        ANNOTATION_CALLED,         ANNOTATION_RELEASED,
    };

    /* Those of running pods have fields of their own, which take less memory. */
    if (!text_starts_with(member->string, ANNOTATION_PREFIX) ||
        same_text(member->string, ANNOTATION_NODE_CAPACITY) ||
        same_text(member->string, ANNOTATION_OWN_DELETION_COST)) {
        return false;
    }
    return names_contain(&(struct names){known, sizeof known / sizeof *known}, member->string) ||
           ++*unknown <= MAX_UNKNOWN_ANNOTATIONS;
}

static struct labels decode_annotations(const cJSON *metadata)
{
    const cJSON *all = json_object(metadata, "annotations");
    const cJSON *member = NULL;
    size_t count = 0;
    size_t unknown = 0;

    cJSON_ArrayForEach(member, all) {
        count += is_worth_keeping(member, &unknown);
    }
    unknown = 0;
    struct labels ours = {.items = new_items(count, sizeof *ours.items)};
    cJSON_ArrayForEach(member, all) {
        if (ours.items && is_worth_keeping(member, &unknown)) {
            char spare[SCALAR_TEXT_BYTES];
            ours.items[ours.count++] = (struct label){
                .key = keep_text(member->string),
                .value = keep_annotation(scalar_text(member, spare)),
            };
        }
    }
    labels_sort(&ours);
    return ours;
}

static bool has_items(const cJSON *object, const char *key)
{
    const cJSON *array = json_array(object, key);

    return array && array->child;
}

static void read_deletion_cost(const cJSON *metadata, struct pod_traits *traits)
{
    const cJSON *annotations = json_object(metadata, "annotations");
    const cJSON *cost = json_get(annotations, ANNOTATION_DELETION_COST);
    const char *own = json_string(annotations, ANNOTATION_OWN_DELETION_COST);
    const double value = cost ? json_number(cost) : 0;

    if (cost) {
        traits->deletion_cost = value > 0 ? DELETION_COST_HIGH : DELETION_COST_LOW;
    }
    if (cost && own && same_text(own, cost->valuestring) && fabs(value) <= INT8_MAX) {
        traits->owns_deletion_cost = true;
        traits->own_deletion_cost = (int8_t)value;
    }
}

/* Volcano makes up a group for each lone pod. */
static uint64_t read_pod_group(const cJSON *metadata, const cJSON *spec)
{
    const cJSON *reference = json_object(spec, "workloadRef");
    const char *noted = json_string(json_object(metadata, "annotations"), ANNOTATION_GROUP_NAME);
    const char *names[] = {
        json_string(reference, "name"),
        json_string(reference, "podGroup"),
        json_string(reference, "podGroupReplicaKey"),
        json_string(json_object(spec, "schedulingGroup"), "podGroupName"),
        text_starts_with(noted, "podgroup-") ? NULL : noted,
    };
    uint64_t group = 0;

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        group = names[i] ? fold_text(group + FOLD_SEED, names[i]) | 1 : group;
    }
    return group;
}

static void decode_traits(const cJSON *json, enum pod_detail detail, struct pod *pod)
{
    const cJSON *metadata = json_object(json, "metadata");
    struct pod_traits stated = {0};

    read_deletion_cost(metadata, &stated);
    stated.pod_group = read_pod_group(metadata, json_object(json, "spec"));
    stated.has_release_note =
        json_get(json_object(metadata, "annotations"), ANNOTATION_RELEASED) != NULL;
    stated.labels = labels_decode(json_object(metadata, "labels"));
    stated.affinity = affinity_decode(json_object(json, "spec"), detail);
    stated.host_ports = host_ports_decode(json_object(json, "spec"));
    stated.packs_replicas = plugin_pod_packs(json_object(json, "spec"));
    pod->traits = traits_of(pod, &stated);
    intern_release(stated.host_ports);
    shared_release(stated.affinity);
    labels_release(&stated.labels);
}

struct annotation_value start_capacity_text(const struct pod *pod, int32_t capacity)
{
    struct annotation_value value;

    snprintf(value.text, sizeof value.text, "%08" PRIx32 "/%" PRId32,
             (uint32_t)fold_text(FOLD_SEED, pod->uid), capacity);
    return value;
}

static int32_t read_start_capacity(const cJSON *metadata, const struct pod *pod)
{
    const char *text = json_string(json_object(metadata, "annotations"), ANNOTATION_NODE_CAPACITY);
    const char *slash = text ? strchr(text, '/') : NULL;
    int32_t capacity = 0;

    return slash && count_parse(slash + 1, &capacity) &&
                   same_text(text, start_capacity_text(pod, capacity).text)
               ? capacity
               : 0;
}

static void decode_metadata(const cJSON *metadata, struct pod *pod)
{
    pod->namespace_name = keep_text(namespace_of(metadata));
    pod->terminating = json_get(metadata, "deletionTimestamp") != NULL;
    pod->created = json_time(metadata, "creationTimestamp");
    pod->start_capacity = read_start_capacity(metadata, pod);
    decode_owner(metadata, pod);
}

static const char *keep_gates(const cJSON *spec)
{
    const cJSON *gates = json_array(spec, "schedulingGates");
    const cJSON *gate = NULL;
    struct buffer names = {0};

    cJSON_ArrayForEach(gate, gates) {
        const char *name = json_string(gate, "name");

        buffer_printf(&names, "%s%s", names.length > 0 ? ", " : "", name ? name : "");
    }
    const char *kept = keep_cut(buffer_text(&names));
    buffer_free(&names);
    return kept;
}

static void decode_spec(struct decoder *decoder, const cJSON *spec, struct pod *pod)
{
    int64_t priority = json_integer(spec, "priority", 0);

    if (!spec) {
        decoder_reject(decoder, "spec is missing");
    }
    pod->node_name = keep_text(json_string(spec, "nodeName"));
    pod->scheduler_name = keep_text(json_string(spec, "schedulerName"));
    pod->priority_class = keep_text(json_string(spec, "priorityClassName"));
    pod->priority = (int32_t)max64(min64(priority, INT32_MAX), INT32_MIN);
    pod->is_gated = has_items(spec, "schedulingGates");
    pod->never_preempts = json_string_is(spec, "preemptionPolicy", "Never");
    pod->wait_reason = pod->is_gated && !pod->node_name ? keep_gates(spec) : NULL;
    pod->has_volume_claims = has_volume_claims(spec);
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

/* Without the part on preemption, which only counts the same nodes again. */
static const char *keep_scheduler_message(const char *message)
{
    const char *end = strstr(message, " preemption: ");
    int64_t length = end ? end - message : (int64_t)strlen(message);

    while (length > 0 && strchr(". ,", message[length - 1])) {
        length--;
    }
    return keep_start(message, (int)min64(length, MESSAGE_BYTES - 1));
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
            pod->was_turned_down = json_string_is(condition, "reason", "Unschedulable") ||
                                   strstr(message, "running PreBind plugin") ||
                                   strstr(message, "running Reserve plugin");
            pod->is_refused =
                strstr(message, REFUSAL_PREFIX) || strstr(message, "no candidate node");
            if (!pod->wait_reason && !json_is_true(condition, "status")) {
                pod->wait_reason = keep_scheduler_message(message);
            }
        }
    }
}

bool status_is_finished(const cJSON *status)
{
    return json_string_is(status, "phase", "Succeeded") ||
           json_string_is(status, "phase", "Failed");
}

static void decode_status(const cJSON *status, struct pod *pod)
{
    pod->finished = status_is_finished(status);
    pod->is_admitted = !is_rejection(status) && (json_string_is(status, "phase", "Running") ||
                                                 json_string_is(status, "phase", "Succeeded") ||
                                                 has_items(status, "containerStatuses"));
    pod->started = max64(json_time(status, "startTime"), pod->created);
    pod->nominated_node = keep_text(json_string(status, "nominatedNodeName"));
    if (!pod->node_name) {
        decode_failure(status, pod);
    } else if (is_rejection(status)) {
        pod->rejection_reason = keep_cut(json_string(status, "reason"));
        pod->rejection_message = keep_cut(json_string(status, "message"));
    }
}

static void decode_kueue_marks(const cJSON *metadata, struct pod *pod)
{
    const cJSON *annotations = json_object(metadata, "annotations");

    pod->workload_name = keep_cut(json_string(annotations, KUEUE_PREFIX "workload"));
    pod->has_topology_assignment =
        !pod->is_gated && (json_get(annotations, KUEUE_PREFIX "podset-required-topology") ||
                           json_get(annotations, KUEUE_PREFIX "podset-preferred-topology") ||
                           json_get(annotations, KUEUE_PREFIX "podset-unconstrained-topology") ||
                           json_get(json_object(metadata, "labels"), KUEUE_PREFIX "tas"));
}

/* Kueue assigns a Deployment's next replica afresh, so a running one's hostname binds nothing. A
 * Job's replacement is pinned to the same node again. */
static const struct constraints *decode_constraints(const cJSON *spec, enum pod_detail detail,
                                                    const struct pod *pod)
{
    struct arena arena = {0};

    if (pod->has_topology_assignment && pod->node_name &&
        same_text(pod->owner_kind, "Deployment")) {
        const cJSON *rest =
            json_with(&arena, json_object(spec, "nodeSelector"), HOSTNAME_LABEL, NULL);

        spec = json_with(&arena, spec, "nodeSelector", rest);
    }
    const struct constraints *constraints = constraints_decode(spec, detail);

    arena_free(&arena);
    return constraints;
}

const struct pod *pod_decode(const cJSON *json, enum pod_detail detail, struct error *error)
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

    decode_metadata(metadata, pod);
    decode_spec(&decoder, spec, pod);
    decode_kueue_marks(metadata, pod);
    pod->foreign_share = foreign_share_decode(metadata, spec);
    decode_requests(&decoder, spec, json_object(json, "status"), pod);
    decode_status(json_object(json, "status"), pod);
    claim_references_decode(spec, json_object(json, "status"), pod);
    decode_traits(json, detail, pod);
    if (pod_asks_for_devices(pod) && pod->node_name) {
        held_devices_decode(json_object(json, "status"), pod);
    }
    if (pod_asks_for_devices(pod) && (detail == DETAIL_FULL || !pod->node_name)) {
        pod->images = pod_images_decode(spec);
    }
    if (detail == DETAIL_FULL || pod_asks_for_devices(pod) || !pod->node_name ||
        pod->traits->has_release_note) {
        pod->annotations = decode_annotations(metadata);
        pod->constraints = decode_constraints(spec, detail, pod);
        pod->volume_claims = volume_claims_decode(spec, pod->name);
    }
    if (detail == DETAIL_FULL) {
        pod->eviction = eviction_facts_decode(json);
    } else if (pod_asks_for_devices(pod)) {
        opt_out_decode(json_object(metadata, "annotations"), &pod->eviction);
    }
    if (decoder.failed) {
        error_set(error, "pod %s/%s: %s", namespace_of(metadata), pod->name, error->text);
        pod_release(pod);
        return NULL;
    }
    return pod;
}
