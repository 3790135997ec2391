/* A workload from a file of pods, and of controllers with a pod template. */
#include <math.h>

#include "base/json.h"
#include "cache/manifest_files.h"
#include "decode/decode.h"
#include "decode/manifest.h"
#include "simulate/workload.h"

/* Leaves room for Unix times, and keeps milliseconds within an integer. */
static const double latest_seconds = 1e12;

struct reading {
    struct workload *workload;
    const struct namespace_limits *limits;
    void (*pass_over)(const struct dump_item *item);
    struct arena arena; /* for one object */
    double arrival;     /* of the last pod, which the next takes if it states none */
};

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
    *seconds = json_number(value);
    return (*seconds >= 0 && *seconds <= latest_seconds) ||
           FAIL(error, "%s: expected seconds from 0 to %g, such as \"90.5\"", key, latest_seconds);
}

static bool add_pods(struct reading *reading, const cJSON *json, const cJSON *controller,
                     size_t copies, struct error *error)
{
    struct error problem;
    double end = INFINITY;

    if (!read_time(json, controller, ANNOTATION_ARRIVAL_TIME, &reading->arrival, error) ||
        !read_time(json, controller, ANNOTATION_END_TIME, &end, error)) {
        return false;
    }
    if (end < reading->arrival) {
        return FAIL(error, ANNOTATION_END_TIME " is %.15g, before the pod arrives at %.15g", end,
                    reading->arrival);
    }
    const struct pod *pod =
        new_pod_admit(&(struct new_pod){&reading->arena, .json = json}, reading->limits, &problem);
    if (!pod) {
        return FAIL(error, "%s", problem.text);
    }
    bool added = true;
    if (pod_is_daemon(pod)) {
        reading->workload->skipped_pods++;
        copies = 0;
    }
    for (size_t i = 0; added && i < copies; i++) {
        added = workload_add(reading->workload, pod, reading->arrival, end, error);
    }
    pod_release(pod);
    return added;
}

static bool take_item(void *context, const struct dump_item *item, struct error *error)
{
    struct reading *reading = context;
    struct manifest manifest;
    bool taken = manifest_read(&manifest, &reading->arena, item, NULL, error);

    if (taken && manifest.set_count == 0) {
        reading->workload->skipped_objects++;
        reading->pass_over(item);
    }
    for (size_t i = 0; taken && i < manifest.set_count; i++) {
        taken =
            add_pods(reading, manifest.sets[i].pod, item->object, manifest.sets[i].replicas, error);
    }
    arena_free(&reading->arena);
    return taken || FAIL(error, "%s:%zu: %s", item->path, item->line, error->text);
}

bool workload_read(struct workload *workload, const struct names *paths,
                   struct namespace_limits *limits, void (*pass_over)(const struct dump_item *item),
                   struct error *error)
{
    struct reading reading = {workload, limits, .pass_over = pass_over};
    struct manifest_files files;
    bool read = manifest_files_read(&files, paths, workload->cluster, limits, NULL, error) &&
                manifest_files_visit(&files, (struct dump_hook){take_item, &reading}, error);

    manifest_files_free(&files);
    workload_sort(workload);
    return read;
}
