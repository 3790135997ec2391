/* What each kind of object has to tell. */
#include "base/clock.h"
#include "base/log.h"
#include "decode/decode.h"
#include "facts.h"
#include "policy/model/memory.h"
#include "services.h"

enum {
    /* Allowed between the clock of a lease's holder and ours. */
    CLOCK_SKEW_SECONDS = 30,
};

static void note(struct facts *facts, struct sighting **list, const char *where, const char *what)
{
    struct sighting *sighting = ARENA_NEW(facts->arena, struct sighting, 1);

    if (where && what) {
        sighting->where = arena_strdup(facts->arena, where);
        sighting->what = arena_strdup(facts->arena, what);
        DL_APPEND(*list, sighting);
    }
}

static const char *full_name(struct facts *facts, const cJSON *object)
{
    const cJSON *metadata = json_object(object, "metadata");
    const char *namespace_name = json_string(metadata, "namespace");
    const char *name = json_string(metadata, "name");

    return arena_printf(facts->arena, "%s%s%s", namespace_name ? namespace_name : "",
                        namespace_name ? "/" : "", name ? name : "");
}

static bool is_part(const struct facts *facts, const cJSON *object, const char *name)
{
    const cJSON *metadata = json_object(object, "metadata");
    const char *wanted = facts->request->namespace_name;

    return json_string_is(json_object(metadata, "labels"), "app.kubernetes.io/name", name) &&
           (!wanted || json_string_is(metadata, "namespace", wanted));
}

static bool is_installed(const struct facts *facts, const cJSON *object)
{
    return is_part(facts, object, "slicewise");
}

static void note_account(struct facts *facts, struct sighting **accounts, const cJSON *object,
                         const cJSON *pod_spec)
{
    const char *namespace_name = json_string(json_object(object, "metadata"), "namespace");
    const char *name = json_string(pod_spec, "serviceAccountName");

    name = name ? name : "default";
    for (const struct sighting *known = *accounts; known; known = known->next) {
        if (same_text(known->where, namespace_name) && same_text(known->what, name)) {
            return;
        }
    }
    note(facts, accounts, namespace_name, name);
}

static void skip(const struct error *error)
{
    LOG(LOG_WARN, "object skipped", LOG_TEXT("error", error->text));
}

static void take_node(struct facts *facts, const cJSON *json)
{
    struct error error;
    const struct node *node = node_decode(json, &error);

    if (!node) {
        skip(&error);
        return;
    }
    if (labels_get(&node->labels, "karpenter.sh/nodepool")) {
        facts->autoscaler = "Karpenter";
    }
    store_put_node(facts->store, node);
    node_release(node);
}

/* As "kube-scheduler" is the program of "registry.k8s.io/kube-scheduler:v1.34.3". */
static bool is_image_of(const char *image, const char *program)
{
    const char *slash = image ? strrchr(image, '/') : NULL;
    const char *name = slash ? slash + 1 : image;

    return name && span_equals((struct span){name, strcspn(name, ":@")}, program);
}

static void take_images(struct facts *facts, const cJSON *object, const cJSON *pod_spec)
{
    const cJSON *containers = json_array(pod_spec, "containers");
    const cJSON *container = NULL;

    cJSON_ArrayForEach(container, containers) {
        const char *image = json_string(container, "image");

        if (is_image_of(image, "kube-scheduler")) {
            note(facts, &facts->scheduler_images, full_name(facts, object), image);
        } else if (is_image_of(image, "cluster-autoscaler")) {
            facts->autoscaler = "Cluster Autoscaler";
        }
    }
}

static void take_refusal(struct facts *facts, const cJSON *pod)
{
    const cJSON *conditions = json_array(json_object(pod, "status"), "conditions");
    const cJSON *condition = NULL;

    cJSON_ArrayForEach(condition, conditions) {
        const char *message = json_string(condition, "message");

        if (json_string_is(condition, "reason", "Unschedulable") && message &&
            strstr(message, " slicewise: ")) {
            note(facts, &facts->refused_pods, full_name(facts, pod), message);
        } else if (json_string_is(condition, "reason", "SchedulerError") && message &&
                   strstr(message, ":10288/")) {
            note(facts, &facts->unanswered_pods, full_name(facts, pod), message);
        }
    }
}

static void take_daemon(struct facts *facts, const cJSON *pod)
{
    const cJSON *conditions = json_array(json_object(pod, "status"), "conditions");
    const cJSON *condition = NULL;

    note_account(facts, &facts->extender_accounts, pod, json_object(pod, "spec"));
    cJSON_ArrayForEach(condition, conditions) {
        if (json_string_is(condition, "type", "Ready") &&
            json_string_is(condition, "status", "True")) {
            facts->ready_pods++;
            return;
        }
    }
    note(facts, &facts->unready, full_name(facts, pod), "the DaemonSet's pod is not ready");
}

static void take_pod(struct facts *facts, const cJSON *json)
{
    struct error error;
    const struct pod *pod = pod_decode(json, DETAIL_PLACEMENT, &error);

    if (!pod) {
        skip(&error);
        return;
    }
    if (!pod->finished) {
        take_images(facts, json, json_object(json, "spec"));
    }
    /* Beside the default scheduler there is no Deployment. */
    if (!pod->finished && same_text(pod->owner_kind, "DaemonSet") && is_installed(facts, json)) {
        take_daemon(facts, json);
    }
    if (!pod->finished && !pod->node_name) {
        take_refusal(facts, json);
    }
    store_put_pod(facts->store, pod);
    pod_release(pod);
}

static void take_config_map(struct facts *facts, const cJSON *json)
{
    const cJSON *data = json_object(json, "data");
    const char *name = full_name(facts, json);

    if (is_installed(facts, json)) {
        note(facts, &facts->installed_configs, name, json_string(data, "slicewise.yaml"));
        note(facts, &facts->scheduler_texts, name, json_string(data, "kube-scheduler.yaml"));
        return;
    }
    if (text_ends_with(name, "/cluster-autoscaler-status")) {
        facts->autoscaler = "Cluster Autoscaler";
        return;
    }
    char *text = allocated(cJSON_PrintUnformatted(json));

    note(facts, &facts->config_maps, name, text);
    cJSON_free(text);
}

static void take_object(struct facts *facts, enum object_kind kind, const cJSON *json)
{
    struct error error;
    const struct object_meta *object = object_decode(kind, json, &error);

    if (!object) {
        skip(&error);
        return;
    }
    store_put_object(facts->store, kind, object, 0);
    counted_release(object);
}

/* GPU drivers are named as gpu.nvidia.com and gpu.amd.com are. Others publish NICs and the like. */
static void take_resource_slice(struct facts *facts, const cJSON *json)
{
    const cJSON *spec = json_object(json, "spec");
    const char *driver = json_string(spec, "driver");
    const char *node = json_string(spec, "nodeName");

    if (driver && strstr(driver, "gpu") && cJSON_GetArraySize(json_array(spec, "devices")) > 0) {
        note(facts, &facts->gpu_slices, node ? node : full_name(facts, json), driver);
    }
}

static size_t count_ready(struct facts *facts, const cJSON *deployment)
{
    int64_t ready = json_integer(json_object(deployment, "status"), "readyReplicas", 0);

    if (json_integer(json_object(deployment, "spec"), "replicas", 1) == 0) {
        note(facts, &facts->scaled_to_zero, full_name(facts, deployment), "");
    } else if (ready <= 0) {
        note(facts, &facts->unready, full_name(facts, deployment),
             "no pod of the Deployment is ready");
    }
    return ready > 0 ? (size_t)ready : 0;
}

static void take_deployment(struct facts *facts, const cJSON *json)
{
    const cJSON *pod_spec = json_object(json_object(json_object(json, "spec"), "template"), "spec");

    if (is_installed(facts, json)) {
        take_images(facts, json, pod_spec);
        note_account(facts, &facts->extender_accounts, json, pod_spec);
        facts->ready_pods += count_ready(facts, json);
    } else if (is_part(facts, json, "slicewise-admission")) {
        note_account(facts, &facts->admission_accounts, json, pod_spec);
        count_ready(facts, json);
    }
}

static void take_lease(struct facts *facts, const cJSON *json)
{
    const cJSON *spec = json_object(json, "spec");
    const char *holder = json_string(spec, "holderIdentity");
    const char *renew_time = json_string(spec, "renewTime");
    int64_t renewed = 0;

    if (holder && *holder && renew_time && clock_parse_rfc3339(renew_time, &renewed) &&
        facts->now - renewed - CLOCK_SKEW_SECONDS <=
            json_integer(spec, "leaseDurationSeconds", 0)) {
        note(facts, &facts->held_leases, full_name(facts, json), holder);
    }
}

/* Of the objects that are only stored; else KIND_COUNT. */
static enum object_kind stored_kind(const char *name)
{
    static const char *const names[KIND_COUNT] = {
        [KIND_DEVICE_CLASS] = "DeviceClass", [KIND_RESOURCE_CLAIM] = "ResourceClaim",
        [KIND_WORKLOAD] = "Workload",        [KIND_RESOURCE_FLAVOR] = "ResourceFlavor",
        [KIND_LOCAL_QUEUE] = "LocalQueue",   [KIND_CLUSTER_QUEUE] = "ClusterQueue",
    };
    enum object_kind kind = 0;

    while (kind < KIND_COUNT && !(names[kind] && same_text(name, names[kind]))) {
        kind++;
    }
    return kind;
}

void facts_take(struct facts *facts, const char *kind, const cJSON *object)
{
    const enum object_kind stored = stored_kind(kind);

    if (strcasecmp(kind, "Node") == 0) {
        take_node(facts, object);
    } else if (strcasecmp(kind, "Pod") == 0) {
        take_pod(facts, object);
    } else if (same_text(kind, "ConfigMap")) {
        take_config_map(facts, object);
    } else if (same_text(kind, "ResourceSlice")) {
        take_resource_slice(facts, object);
        take_object(facts, KIND_RESOURCE_SLICE, object);
    } else if (stored != KIND_COUNT) {
        take_object(facts, stored, object);
    } else if (same_text(kind, "Deployment")) {
        take_deployment(facts, object);
    } else if (same_text(kind, "Service")) {
        services_take(facts->arena, &facts->services, object);
    } else if (same_text(kind, "Lease") && facts->request->client) {
        take_lease(facts, object);
    } else {
        provisioning_add(&facts->provisioning, kind, object);
    }
}
