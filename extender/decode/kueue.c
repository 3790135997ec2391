/* Kueue's Workloads, flavors and queues. v1beta1 and v1beta2 agree in all that is read here. */
#include "policy/model/kueue.h"

#include "base/hash.h"
#include "json_edit.h"
#include "policy/model/memory.h"
#include "policy/model/pod_request.h"
#include "policy/model/quantity.h"
#include "shared.h"

enum {
    MOST_POD_SETS = 32,
    MESSAGE_BYTES = 1024,
};

struct decoded_workload {
    struct kueue_workload workload;
    struct arena arena;
};

struct decoded_setting {
    struct kueue_setting setting;
    struct arena arena;
};

static const char *print_json(struct arena *arena, const cJSON *json)
{
    char *text = json ? allocated(cJSON_PrintUnformatted(json)) : NULL;
    const char *copy = arena_strdup(arena, text ? text : "{}");

    cJSON_free(text);
    return copy;
}

/* Only the message tells a lack of quota from a lack of room. */
static void read_state(struct decoded_workload *decoded, const cJSON *json)
{
    struct kueue_workload *workload = &decoded->workload;
    const cJSON *conditions = json_array(json_object(json, "status"), "conditions");
    const cJSON *quota = json_find_by(conditions, "type", "QuotaReserved");
    const cJSON *active = json_get(json_object(json, "spec"), "active");
    const char *message = json_string(quota, "message");

    workload->is_finished = json_is_true(json_find_by(conditions, "type", "Finished"), "status") ||
                            json_get(json_object(json, "metadata"), "deletionTimestamp");
    if (workload->is_finished ||
        json_is_true(json_find_by(conditions, "type", "Admitted"), "status")) {
        return;
    }
    workload->state = QUEUED_OTHERWISE;
    if (cJSON_IsFalse(active)) {
        message = "the Workload is deactivated";
    } else if (json_is_true(quota, "status")) {
        message = "it has its quota, and waits for admission checks";
    } else if (!message) {
        message = "Kueue has not tried to admit it yet";
        workload->state = QUEUED_FOR_QUOTA;
    } else if (strstr(message, "topology \"") && strstr(message, " to fit ")) {
        workload->state = QUEUED_FOR_ROOM;
    } else if (strstr(message, " quota ")) {
        workload->state = QUEUED_FOR_QUOTA;
    }
    workload->message = arena_strndup(&decoded->arena, message, strnlen(message, MESSAGE_BYTES));
}

static void read_owners(struct decoded_workload *decoded, const cJSON *owners)
{
    struct kueue_workload *workload = &decoded->workload;
    const cJSON *first = owners ? owners->child : NULL;
    const cJSON *owner = NULL;

    workload->owner_kind = copy_text(&decoded->arena, json_string(first, "kind"));
    workload->owner_name = copy_text(&decoded->arena, json_string(first, "name"));
    workload->pods.items = ARENA_NEW(&decoded->arena, const char *, json_size(owners));
    cJSON_ArrayForEach(owner, owners) {
        if (json_string_is(owner, "kind", "Pod") && json_string(owner, "uid")) {
            workload->pods.items[workload->pods.count++] =
                arena_strdup(&decoded->arena, json_string(owner, "uid"));
        }
    }
}

/* Pods that must all be in one domain of a topology are like pods with an affinity for each other.
 */
static const cJSON *in_one_domain(struct arena *arena, const cJSON *template, const char *level,
                                  const char *identity)
{
    const char *key = ANNOTATION_PREFIX "pod-set";
    const char *rules = "requiredDuringSchedulingIgnoredDuringExecution";
    const cJSON *metadata = json_object(template, "metadata");
    const cJSON *spec = json_object(template, "spec");
    const cJSON *affinity = json_object(spec, "affinity");
    const cJSON *labels = json_with_text(arena, NULL, key, identity);
    const cJSON *term = json_with(arena, json_with_text(arena, NULL, "topologyKey", level),
                                  "labelSelector", json_with(arena, NULL, "matchLabels", labels));

    affinity = json_with(arena, affinity, "podAffinity",
                         json_with(arena, NULL, rules, json_appended(arena, NULL, term)));
    labels = json_with_defaults(arena, labels, json_object(metadata, "labels"));
    template = json_with(arena, template, "metadata", json_with(arena, metadata, "labels", labels));
    return json_with(arena, template, "spec", json_with(arena, spec, "affinity", affinity));
}

/* It has the Workload's name, age and owner. NULL if the template is no pod. */
static const struct pod *decode_template(struct arena *arena, const cJSON *json, const cJSON *set)
{
    static const char *const inherited[] = {"name", "namespace", "creationTimestamp",
                                            "ownerReferences"};
    const cJSON *own = json_object(json, "metadata");
    const cJSON *template = json_object(set, "template");
    const char *level = json_string(json_object(set, "topologyRequest"), "required");
    struct error ignored;

    if (level && json_integer(set, "count", 1) > 1) {
        template =
            in_one_domain(arena, template, level,
                          arena_printf(arena, "%s/%s", namespaced_meta_of(json).name,
                                       json_string(set, "name") ? json_string(set, "name") : ""));
    }
    const cJSON *metadata = json_object(template, "metadata");

    for (size_t i = 0; i < sizeof inherited / sizeof *inherited; i++) {
        metadata = json_with(arena, metadata, inherited[i], json_get(own, inherited[i]));
    }
    return pod_decode(json_with(arena, template, "metadata", metadata), DETAIL_FULL, &ignored);
}

static const char *placement_of(struct arena *arena, struct arena *scratch, const cJSON *spec)
{
    static const char *const keys[] = {"nodeSelector", "affinity", "tolerations"};
    const cJSON *placement = NULL;

    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        placement = json_with(scratch, placement, keys[i], json_get(spec, keys[i]));
    }
    return print_json(arena, placement);
}

static const char *flavor_of_devices(const cJSON *flavors)
{
    const cJSON *flavor = NULL;

    cJSON_ArrayForEach(flavor, flavors) {
        if (is_extended_resource(flavor->string)) {
            return flavor->valuestring;
        }
    }
    return NULL;
}

static void read_pod_set(struct decoded_workload *decoded, const cJSON *json, const cJSON *set,
                         const cJSON *assignment)
{
    struct kueue_workload *workload = &decoded->workload;
    const cJSON *spec = json_object(json_object(set, "template"), "spec");
    struct arena scratch = {0};
    struct kueue_pod_set read = {
        copy_text(&decoded->arena, flavor_of_devices(json_object(assignment, "flavors"))),
        .pod = workload->state != NOT_QUEUED ? decode_template(&scratch, json, set) : NULL,
        .count = (int32_t)min64(max64(json_integer(set, "count", 1), 0), INT32_MAX)};

    if (read.pod && pod_asks_for_devices(read.pod)) {
        read.placement = placement_of(&decoded->arena, &scratch, spec);
    } else {
        pod_release(read.pod);
        read.pod = NULL;
    }
    if (read.pod || read.flavor) {
        workload->sets[workload->set_count++] = read;
    }
    arena_free(&scratch);
}

static void destroy_workload(void *object)
{
    struct decoded_workload *decoded = object;

    for (size_t i = 0; i < decoded->workload.set_count; i++) {
        pod_release(decoded->workload.sets[i].pod);
    }
    arena_free(&decoded->arena);
    object_meta_release(object);
}

/* Finished Workloads may be kept for ever, so little is kept of them. */
struct object_meta *workload_decode(const cJSON *json)
{
    struct decoded_workload *decoded = counted_new(sizeof *decoded, destroy_workload);
    struct kueue_workload *workload = &decoded->workload;
    struct arena *arena = &decoded->arena;
    const cJSON *metadata = json_object(json, "metadata");
    const cJSON *sets = json_array(json_object(json, "spec"), "podSets");
    const cJSON *admission = json_object(json_object(json, "status"), "admission");
    const cJSON *set = NULL;

    read_state(decoded, json);
    if (workload->is_finished) {
        return &workload->meta;
    }
    workload->created = json_time(metadata, "creationTimestamp");
    workload->queue_name = copy_text(arena, json_string(json_object(json, "spec"), "queueName"));
    workload->cluster_queue = copy_text(arena, json_string(admission, "clusterQueue"));
    read_owners(decoded, json_array(metadata, "ownerReferences"));
    workload->sets = ARENA_NEW(arena, struct kueue_pod_set, json_size(sets));
    cJSON_ArrayForEach(set, sets) {
        if (workload->set_count < MOST_POD_SETS) {
            read_pod_set(decoded, json, set,
                         json_find_by(json_array(admission, "podSetAssignments"), "name",
                                      json_string(set, "name")));
        }
    }
    return &workload->meta;
}

static void destroy_setting(void *object)
{
    struct decoded_setting *decoded = object;

    shared_release(decoded->setting.constraints);
    arena_free(&decoded->arena);
    object_meta_release(object);
}

static struct decoded_setting *setting_new(const cJSON *spec)
{
    struct decoded_setting *decoded = counted_new(sizeof *decoded, destroy_setting);
    struct arena scratch = {0};

    decoded->setting.digest = hash_text(print_json(&scratch, spec));
    arena_free(&scratch);
    return decoded;
}

struct object_meta *resource_flavor_decode(const cJSON *json)
{
    const cJSON *spec = json_object(json, "spec");
    struct decoded_setting *decoded = setting_new(spec);
    struct kueue_setting *flavor = &decoded->setting;
    struct arena scratch = {0};
    const cJSON *placement =
        json_with(&scratch, spec, "nodeSelector", json_object(spec, "nodeLabels"));

    flavor->constraints = constraints_decode(placement, DETAIL_FULL);
    flavor->placement = placement_of(&decoded->arena, &scratch, placement);
    flavor->topology = copy_text(&decoded->arena, json_string(spec, "topologyName"));
    arena_free(&scratch);
    return &flavor->meta;
}

struct object_meta *local_queue_decode(const cJSON *json)
{
    const cJSON *spec = json_object(json, "spec");
    struct decoded_setting *decoded = setting_new(spec);

    decoded->setting.cluster_queue = copy_text(&decoded->arena, json_string(spec, "clusterQueue"));
    return &decoded->setting.meta;
}

static bool covers_devices(const cJSON *group)
{
    const cJSON *resources = json_array(group, "coveredResources");
    const cJSON *resource = NULL;

    cJSON_ArrayForEach(resource, resources) {
        if (resource->valuestring && is_extended_resource(resource->valuestring)) {
            return true;
        }
    }
    return false;
}

struct object_meta *cluster_queue_decode(const cJSON *json)
{
    const cJSON *groups = json_array(json_object(json, "spec"), "resourceGroups");
    struct decoded_setting *decoded = setting_new(groups);
    struct names *names = &decoded->setting.flavors;
    const cJSON *group = NULL;
    const cJSON *flavor = NULL;

    names->items = ARENA_NEW(&decoded->arena, const char *, MOST_FLAVORS);
    cJSON_ArrayForEach(group, groups) {
        const cJSON *flavors = covers_devices(group) ? json_array(group, "flavors") : NULL;

        cJSON_ArrayForEach(flavor, flavors) {
            if (json_string(flavor, "name") && names->count < MOST_FLAVORS) {
                names->items[names->count++] =
                    arena_strdup(&decoded->arena, json_string(flavor, "name"));
            }
        }
    }
    return &decoded->setting.meta;
}
