#include "decode/provisioning.h"

#include "policy/model/quantity.h"
#include "shared.h"

/* Cluster Autoscaler's reasons, and then Karpenter's. */
static const struct {
    const char *reason;
    bool is_under_way;
} reasons[] = {
    {"TriggeredScaleUp", true},
    {"NotTriggerScaleUp", false},
    {"FailedScaleUp", false},
    {"Nominated", true},
};

/* An Event has two APIs, and each has several times. */
static int64_t time_of(const cJSON *event)
{
    return max64(max64(json_time(event, "lastTimestamp"), json_time(event, "eventTime")),
                 max64(json_time(event, "deprecatedLastTimestamp"),
                       json_time(json_object(event, "series"), "lastObservedTime")));
}

static void add_event(struct provisioning *provisioning, const cJSON *event)
{
    const bool is_core = json_get(event, "involvedObject") != NULL;
    const char *uid =
        json_string(json_object(event, is_core ? "involvedObject" : "regarding"), "uid");
    const char *message = json_string(event, is_core ? "message" : "note");
    struct arena *arena = &provisioning->arena;

    /* Karpenter also nominates nodes that exist. */
    if (!uid || !message ||
        (json_string_is(event, "reason", "Nominated") && !strstr(message, "nodeclaim/"))) {
        return;
    }
    for (size_t i = 0; i < sizeof reasons / sizeof *reasons; i++) {
        if (json_string_is(event, "reason", reasons[i].reason)) {
            struct scale_up *scale_up = ARENA_NEW(arena, struct scale_up, 1);

            *scale_up =
                (struct scale_up){arena_strdup(arena, uid), arena_strdup(arena, message),
                                  time_of(event), reasons[i].is_under_way, provisioning->scale_ups};
            provisioning->scale_ups = scale_up;
        }
    }
}

/* NVIDIA's MPS daemon has the plugin's image, and its name as a prefix. */
static bool names_gpu_plugin(const char *text)
{
    return text && strstr(text, "device-plugin") && !strstr(text, "mps") &&
           (strstr(text, "nvidia") || strstr(text, "gpu") || strstr(text, "rocm"));
}

static bool is_gpu_plugin(const char *name, const cJSON *spec)
{
    const cJSON *first = cJSON_GetArrayItem(json_array(spec, "containers"), 0);

    if (strstr(name, "mps") || strstr(name, "discovery")) {
        return false;
    }
    return names_gpu_plugin(name) || names_gpu_plugin(json_string(first, "image"));
}

static void add_daemon_set(struct provisioning *provisioning, const cJSON *object)
{
    const struct object_meta meta = namespaced_meta_of(object);
    const cJSON *spec = json_object(json_object(json_object(object, "spec"), "template"), "spec");
    struct arena *arena = &provisioning->arena;

    if (is_gpu_plugin(meta.name, spec)) {
        struct device_plugin *plugin = ARENA_NEW(arena, struct device_plugin, 1);

        *plugin =
            (struct device_plugin){arena_printf(arena, "%s/%s", meta.namespace_name, meta.name),
                                   constraints_decode(spec, DETAIL_FULL), provisioning->plugins};
        provisioning->plugins = plugin;
    }
}

void provisioning_add(struct provisioning *provisioning, const char *kind, const cJSON *object)
{
    if (same_text(kind, "Event")) {
        add_event(provisioning, object);
    } else if (same_text(kind, "DaemonSet")) {
        add_daemon_set(provisioning, object);
    }
}

void provisioning_free(struct provisioning *provisioning)
{
    for (struct device_plugin *plugin = provisioning->plugins; plugin; plugin = plugin->next) {
        shared_release(plugin->constraints);
    }
    arena_free(&provisioning->arena);
    *provisioning = (struct provisioning){0};
}

const struct scale_up *find_scale_up(const struct provisioning *provisioning, const char *pod_uid)
{
    const struct scale_up *latest = NULL;

    for (const struct scale_up *each = provisioning->scale_ups; each; each = each->next) {
        if (same_text(each->pod_uid, pod_uid) &&
            (!latest || each->time > latest->time ||
             (each->time == latest->time && !each->is_under_way))) {
            latest = each;
        }
    }
    return latest;
}
