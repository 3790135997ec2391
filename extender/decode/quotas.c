/* ResourceQuotas, as they limit new pods. */
#include "decode/namespace_limits.h"
#include "decoder.h"
#include "new_pod.h"
#include "policy/model/devices.h"
#include "policy/model/quantity.h"
#include "quota_scopes.h"

#define LIMITS_PREFIX "limits."
#define REQUESTS_PREFIX "requests."
#define DEVICES_SUFFIX ".deviceclass.resource.k8s.io/devices"

enum {
    DEVICES_CHARGED_FOR_ALL = 32,
};

/* One hard limit of a ResourceQuota. */
struct quota {
    struct quota *next;
    const char *namespace_name;
    const char *name;
    const char *key;
    const char *hard_text;
    int64_t hard;
    int64_t used;
    struct selector scopes;
};

static const char *resource_of(const char *key)
{
    if (text_starts_with(key, LIMITS_PREFIX)) {
        return key + strlen(LIMITS_PREFIX);
    }
    return text_starts_with(key, REQUESTS_PREFIX) ? key + strlen(REQUESTS_PREFIX) : key;
}

static int64_t read_amount(const cJSON *list, const char *key, int64_t fallback)
{
    char spare[SCALAR_TEXT_BYTES];
    const char *text = json_get(list, key) ? scalar_text(json_get(list, key), spare) : "";
    int64_t amount = 0;
    bool parsed = same_text(resource_of(key), "cpu") ? quantity_parse_milli(text, &amount)
                                                     : quantity_parse(text, &amount);

    return parsed && amount >= 0 ? amount : fallback;
}

/* Returns them as a list of their own. */
static const struct quota *remove_named(struct namespace_limits *limits, struct object_meta meta)
{
    struct quota *removed = NULL;

    for (struct quota **link = &limits->quotas, *quota = NULL; (quota = *link);) {
        if (same_text(quota->name, meta.name) &&
            same_text(quota->namespace_name, meta.namespace_name)) {
            *link = quota->next;
            quota->next = removed;
            removed = quota;
        } else {
            link = &quota->next;
        }
    }
    return removed;
}

static bool counts_pods(const char *key)
{
    return same_text(key, "pods") || same_text(key, "count/pods");
}

/* The cache has only what pods request, so this is the least that they are charged. */
static int64_t count_requests(const struct snapshot *cluster, const struct quota *quota)
{
    struct pod_list pods = snapshot_pods(cluster);
    int64_t used = 0;

    FOR_EACH_POD(info, pods) {
        if (info->pod && same_text(info->pod->namespace_name, quota->namespace_name)) {
            used = saturating_add(used, counts_pods(quota->key)
                                            ? 1
                                            : pod_amount_of(info->pod, resource_of(quota->key)));
        }
    }
    pod_list_free(&pods);
    return used;
}

/* For a limit that has no status yet. */
static int64_t find_use(const struct namespace_limits *limits, const struct quota *quota,
                        const struct quota *earlier)
{
    while (earlier && !same_text(earlier->key, quota->key)) {
        earlier = earlier->next;
    }
    if (earlier) {
        return earlier->used;
    }
    return limits->cluster && quota->scopes.count == 0 ? count_requests(limits->cluster, quota) : 0;
}

void quota_add(struct namespace_limits *limits, const cJSON *object)
{
    const struct object_meta meta = namespaced_meta_of(object);
    const cJSON *spec = json_object(object, "spec");
    const cJSON *hard = json_object(spec, "hard");
    const cJSON *used = json_object(json_object(object, "status"), "used");
    const cJSON *member = NULL;
    struct arena *arena = &limits->arena;
    const struct quota *earlier = remove_named(limits, meta);

    cJSON_ArrayForEach(member, hard) {
        struct quota *quota = ARENA_NEW(arena, struct quota, 1);
        char spare[SCALAR_TEXT_BYTES];

        *quota = (struct quota){
            .next = limits->quotas,
            .namespace_name = arena_strdup(arena, meta.namespace_name),
            .name = arena_strdup(arena, meta.name),
            .key = arena_strdup(arena, member->string),
            .hard_text = arena_strdup(arena, scalar_text(member, spare)),
            .hard = read_amount(hard, member->string, INT64_MAX),
            .used = read_amount(used, member->string, 0),
            .scopes = quota_scopes_decode(arena, spec),
        };
        quota->used = used ? quota->used : find_use(limits, quota, earlier);
        limits->quotas = quota;
    }
}

/* Of a request's choices, the largest of that class is charged. */
static int64_t devices_in(const struct claim_spec *spec, const char *key)
{
    int64_t devices = 0;

    for (size_t i = 0; i < spec->request_count; i++) {
        int64_t most = 0;

        for (size_t k = 0; k < spec->requests[i].choice_count; k++) {
            const struct device_choice *choice = &spec->requests[i].choices[k];

            if (same_text(text_without_prefix(key, choice->class_name), DEVICES_SUFFIX)) {
                most = max64(most, choice->count > 0 ? choice->count : DEVICES_CHARGED_FOR_ALL);
            }
        }
        devices += most;
    }
    return devices;
}

/* Of the claims that are made for each pod. One that it names has been charged already. */
static int64_t claims_usage_of(const struct snapshot *cluster, const char *key,
                               const struct pod *pod)
{
    int64_t usage = 0;

    for (size_t i = 0; i < pod->resource_claim_count; i++) {
        const struct resource_claim *template =
            snapshot_claim(cluster, KIND_CLAIM_TEMPLATE, pod, pod->resource_claims[i].template);

        if (template) {
            usage += text_ends_with(key, DEVICES_SUFFIX) ? devices_in(template->spec, key) : 1;
        }
    }
    return usage;
}

/* Kubernetes counts an extended resource only under "requests.". */
static int64_t usage_of(const struct snapshot *cluster, const struct quota *quota,
                        const struct new_pod *new_pod, const struct pod *pod)
{
    const char *resource = resource_of(quota->key);

    if (counts_pods(quota->key)) {
        return 1;
    }
    if (text_ends_with(quota->key, DEVICES_SUFFIX) ||
        same_text(quota->key, "count/resourceclaims.resource.k8s.io")) {
        return claims_usage_of(cluster, quota->key, pod);
    }
    if (is_extended_resource(resource) && !text_starts_with(quota->key, REQUESTS_PREFIX)) {
        return 0;
    }
    return text_starts_with(quota->key, LIMITS_PREFIX) ? new_pod_limit_of(new_pod, resource)
                                                       : pod_amount_of(pod, resource);
}

static bool all_state(const cJSON *containers, const char *key)
{
    const cJSON *container = NULL;

    cJSON_ArrayForEach(container, containers) {
        const cJSON *resources = json_object(container, "resources");

        if (!json_get(json_object(resources, "limits"), resource_of(key)) &&
            (text_starts_with(key, LIMITS_PREFIX) ||
             !json_get(json_object(resources, "requests"), resource_of(key)))) {
            return false;
        }
    }
    return true;
}

/* Under a quota on CPU or memory, every container must say how much it takes. */
static bool lacks_amount(const struct quota *quota, const struct new_pod *new_pod)
{
    const cJSON *spec = json_object(new_pod->json, "spec");
    const char *resource = resource_of(quota->key);

    return (same_text(resource, "cpu") || same_text(resource, "memory")) &&
           !json_object(spec, "resources") &&
           !(all_state(json_array(spec, "containers"), quota->key) &&
             all_state(json_array(spec, "initContainers"), quota->key));
}

static bool applies(const struct quota *quota, const struct new_pod *new_pod, const struct pod *pod)
{
    return same_text(quota->namespace_name, pod->namespace_name) &&
           quota_scopes_match(&quota->scopes, json_object(new_pod->json, "spec"), pod);
}

size_t quotas_allow(const struct namespace_limits *limits, const struct new_pod *new_pod,
                    const struct pod *pod, size_t wanted, const char **refusal)
{
    for (const struct quota *quota = limits->quotas; quota; quota = quota->next) {
        if (!applies(quota, new_pod, pod)) {
            continue;
        }
        if (lacks_amount(quota, new_pod)) {
            *refusal = arena_printf(new_pod->arena, "ResourceQuota %s needs %s in every container",
                                    quota->name, quota->key);
            return 0;
        }
        int64_t usage = usage_of(limits->cluster, quota, new_pod, pod);
        size_t room = usage > 0 ? (size_t)(max64(quota->hard - quota->used, 0) / usage) : SIZE_MAX;

        if (room < wanted) {
            wanted = room;
            *refusal = arena_printf(new_pod->arena, "ResourceQuota %s limits %s to %s", quota->name,
                                    quota->key, quota->hard_text);
        }
    }
    return wanted;
}

static bool limits_extended_resource(const struct quota *quota)
{
    return text_starts_with(quota->key, REQUESTS_PREFIX) &&
           is_extended_resource(resource_of(quota->key));
}

struct names quotas_exhausted(const struct namespace_limits *limits, const struct new_pod *new_pod,
                              const struct pod *pod, int64_t units)
{
    size_t count = 0;

    for (const struct quota *quota = limits->quotas; quota; quota = quota->next) {
        count++;
    }
    struct names names = {.items = ARENA_NEW(new_pod->arena, const char *, count + 1)};
    for (const struct quota *quota = limits->quotas; names.items && quota; quota = quota->next) {
        if (limits_extended_resource(quota) && quota->hard - quota->used < units &&
            applies(quota, new_pod, pod)) {
            names.items[names.count++] = resource_of(quota->key);
        }
    }
    return names;
}

/* The cache keeps too little of a pod to apply scopes, but a replica has those of its workload. An
 * admitted pod's UID is its admission id. */
static bool is_charged_like(const struct quota *quota, const struct pod *other,
                            const struct pod *pod)
{
    const uint64_t workload = pod->traits->workload.id;

    return same_text(other->namespace_name, quota->namespace_name) && !other->terminating &&
           !same_text(other->uid, labels_get(&pod->annotations, ANNOTATION_ADMISSION_ID)) &&
           (quota->scopes.count == 0 || (workload != 0 && other->traits->workload.id == workload));
}

static int64_t known_use(const struct quota *quota, struct pod_list others, const struct pod *pod)
{
    int64_t used = 0;

    FOR_EACH_POD(info, others) {
        const struct gpu_request *gpu = gpu_request_for(info->request, resource_of(quota->key));

        if (gpu && !gpu->is_claimed && info->pod && is_charged_like(quota, info->pod, pod)) {
            used += gpu->units;
        }
    }
    return used;
}

void quotas_catch_up(struct namespace_limits *limits, const struct snapshot *cluster,
                     const struct pod *pod)
{
    if (!limits->quotas) {
        return;
    }
    struct pod_list others = snapshot_pods(cluster);

    FOR_EACH_POD(info, cluster->admitted) {
        pod_list_add(&others, info);
    }
    for (struct quota *quota = limits->quotas; quota; quota = quota->next) {
        if (limits_extended_resource(quota)) {
            quota->used = max64(quota->used, known_use(quota, others, pod));
        }
    }
    pod_list_free(&others);
}

void quotas_charge(struct namespace_limits *limits, const struct new_pod *new_pod,
                   const struct pod *pod, int64_t count)
{
    for (struct quota *quota = limits->quotas; quota; quota = quota->next) {
        quota->used += applies(quota, new_pod, pod)
                           ? usage_of(limits->cluster, quota, new_pod, pod) * count
                           : 0;
    }
}
