/* A workload from a file of pods, and of controllers with a pod template. */
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/json.h"
#include "kube/decode.h"
#include "kube/dump.h"
#include "simulate/workload.h"

/* Leaves room for Unix times, and keeps milliseconds within an integer. */
static const double latest_seconds = 1e12;

struct reading {
    struct workload *workload;
    double arrival; /* of the last pod, which the next takes if it states none */
};

static double number_in(const cJSON *value)
{
    char *rest = NULL;

    if (!cJSON_IsString(value)) {
        return cJSON_IsNumber(value) ? value->valuedouble : NAN;
    }
    double number = strtod(value->valuestring, &rest);
    if (rest == value->valuestring) {
        return NAN;
    }
    while (isspace((unsigned char)*rest)) {
        rest++;
    }
    return *rest ? NAN : number;
}

static const cJSON *annotation(const cJSON *object, const char *key)
{
    return json_get(json_object(json_object(object, "metadata"), "annotations"), key);
}

/* Leaves `seconds` as it is if neither the pod nor its controller has the annotation. */
static bool read_time(const cJSON *pod, const cJSON *controller, const char *key, double *seconds,
                      struct error *error)
{
    const cJSON *value = annotation(pod, key) ? annotation(pod, key) : annotation(controller, key);

    if (!value) {
        return true;
    }
    *seconds = number_in(value);
    return (*seconds >= 0 && *seconds <= latest_seconds) ||
           FAIL(error, "%s: expected seconds from 0 to %g, such as \"90.5\"", key, latest_seconds);
}

static bool add_pods(struct reading *reading, const cJSON *json, const cJSON *controller,
                     size_t copies, struct error *error)
{
    struct decode_error problem;
    double end = INFINITY;

    if (!read_time(json, controller, ANNOTATION_ARRIVAL_TIME, &reading->arrival, error) ||
        !read_time(json, controller, ANNOTATION_END_TIME, &end, error)) {
        return false;
    }
    if (end < reading->arrival) {
        return FAIL(error, ANNOTATION_END_TIME " is %.15g, before the pod arrives at %.15g", end,
                    reading->arrival);
    }
    const struct pod *pod = pod_decode(json, DETAIL_FULL, &problem);
    if (!pod) {
        return FAIL(error, "%s", problem.error.text);
    }
    bool added = true;
    if (pod_belongs_to_node(pod)) {
        reading->workload->skipped_pods++;
        copies = 0;
    }
    for (size_t i = 0; added && i < copies; i++) {
        added = workload_add(reading->workload, pod, reading->arrival, end, error);
    }
    pod_release(pod);
    return added;
}

/* Leaves `count` as it is if the key is absent. */
static bool read_count(const cJSON *spec, const char *key, size_t *count, struct error *error)
{
    const cJSON *value = json_get(spec, key);
    double number = value ? number_in(value) : (double)*count;

    if (!(number >= 0 && number <= WORKLOAD_MAX_JOBS && number == floor(number))) {
        return FAIL(error, "spec.%s: expected a whole number up to %d", key, WORKLOAD_MAX_JOBS);
    }
    *count = (size_t)number;
    return true;
}

/* How many pods the controller runs at once. */
static bool read_replicas(const struct dump_item *item, size_t *replicas, struct error *error)
{
    const cJSON *spec = json_object(item->object, "spec");
    size_t completions = WORKLOAD_MAX_JOBS;

    *replicas = 1;
    if (strcasecmp(item->kind, "Job") != 0) {
        return read_count(spec, "replicas", replicas, error);
    }
    if (!read_count(spec, "parallelism", replicas, error) ||
        !read_count(spec, "completions", &completions, error)) {
        return false;
    }
    *replicas = completions < *replicas ? completions : *replicas;
    return true;
}

static void put_identity(struct buffer *text, const struct dump_item *item, const char *name)
{
    const char *namespace_name = json_string(json_object(item->object, "metadata"), "namespace");

    buffer_puts(text, "{\"metadata\":{\"name\":");
    buffer_put_json(text, name);
    buffer_puts(text, ",\"namespace\":");
    buffer_put_json(text, namespace_name ? namespace_name : "");
    buffer_puts(text, ",\"ownerReferences\":[{\"controller\":true,\"kind\":");
    buffer_put_json(text, item->kind);
    buffer_puts(text, ",\"name\":");
    buffer_put_json(text, name);
    buffer_puts(text, "}]}}");
}

/* Lets look-ups in `object` go on among the members of `other`, which stays as it is. */
static void chain_members(const cJSON *object, const cJSON *other)
{
    cJSON *last = object->child;

    while (last->next) {
        last = last->next;
    }
    last->next = other ? other->child : NULL;
}

/* The pod that a controller would make: its name and ownership, in front of its template. */
static const cJSON *instantiate(struct arena *arena, const struct dump_item *item,
                                struct buffer *text, struct error *error)
{
    const cJSON *metadata = json_object(item->object, "metadata");
    const cJSON *template = json_object(json_object(item->object, "spec"), "template");
    const char *name = json_string(metadata, "name");

    name = name && *name ? name : json_string(metadata, "generateName");
    if (!name || !template) {
        error_set(error, "the %s has no %s", item->kind, name ? "spec.template" : "metadata.name");
        return NULL;
    }
    put_identity(text, item, name);
    error_set(error, "out of memory");
    const cJSON *pod = text->failed ? NULL : json_parse(arena, buffer_span(text), error);
    if (pod) {
        chain_members(json_object(pod, "metadata"), json_object(template, "metadata"));
        chain_members(pod, template);
    }
    return pod;
}

static bool add_controller(struct reading *reading, const struct dump_item *item,
                           struct error *error)
{
    struct arena arena = {0};
    struct buffer text = {0};
    size_t replicas = 0;
    const cJSON *pod = instantiate(&arena, item, &text, error);
    bool added = pod && read_replicas(item, &replicas, error) &&
                 add_pods(reading, pod, item->object, replicas, error);

    buffer_free(&text);
    arena_free(&arena);
    return added;
}

static bool is_controller(const char *kind)
{
    return strcasecmp(kind, "Deployment") == 0 || strcasecmp(kind, "StatefulSet") == 0 ||
           strcasecmp(kind, "Job") == 0;
}

static bool take_item(void *context, const struct dump_item *item, struct error *error)
{
    struct reading *reading = context;
    bool taken = true;

    if (strcasecmp(item->kind, "Pod") == 0) {
        taken = add_pods(reading, item->object, NULL, 1, error);
    } else if (is_controller(item->kind)) {
        taken = add_controller(reading, item, error);
    } else {
        reading->workload->skipped_objects++;
    }
    return taken || FAIL(error, "%s:%zu: %s", item->path, item->line, error->text);
}

bool workload_read(struct workload *workload, const char *path, struct error *error)
{
    struct reading reading = {.workload = workload};
    size_t limit = (size_t)workload->cluster->config->limits.snapshot_bytes;

    if (!dump_read(path, limit, take_item, &reading, error)) {
        return false;
    }
    workload_sort(workload);
    return true;
}
