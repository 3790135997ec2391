/* The devices that a pod's kubelet reports in allocatedResourcesStatus. */
#include <stdio.h>
#include <stdlib.h>

#include "base/intern.h"
#include "decoder.h"

enum {
    MOST_UNITS = 128, /* that are kept for one pod */
    ID_BYTES = 128,
};

/* It borrows from the JSON. */
struct reported_unit {
    const char *resource;
    const char *id;
    bool is_unhealthy;
};

struct report {
    struct reported_unit units[MOST_UNITS];
    size_t count;
    bool has_unhealthy;
};

/* What follows a device's own ID in the ID of a replica: NVIDIA's plugin writes "GPU-uuid::3", and
 * GKE's "nvidia0/vgpu3". NULL if it is no replica. */
static const char *replica_suffix(const char *id)
{
    const char *suffix = strstr(id, "::");

    return suffix ? suffix : strstr(id, "/vgpu");
}

/* A container takes over the devices of an init container that has ended, and both list them. */
static bool has_unit(const struct report *report, const struct reported_unit *unit)
{
    for (size_t i = 0; i < report->count; i++) {
        if (same_text(report->units[i].id, unit->id) &&
            same_text(report->units[i].resource, unit->resource)) {
            return true;
        }
    }
    return false;
}

static void read_resource(struct report *report, const cJSON *resource)
{
    const cJSON *units = json_array(resource, "resources");
    const cJSON *json = NULL;

    cJSON_ArrayForEach(json, units) {
        const struct reported_unit unit = {json_string(resource, "name"),
                                           json_string(json, "resourceID"),
                                           json_string_is(json, "health", "Unhealthy")};

        report->has_unhealthy |= unit.is_unhealthy;
        if (unit.resource && unit.id && (unit.is_unhealthy || replica_suffix(unit.id)) &&
            report->count < MOST_UNITS && !has_unit(report, &unit)) {
            report->units[report->count++] = unit;
        }
    }
}

static void read_containers(struct report *report, const cJSON *statuses)
{
    const cJSON *status = NULL;

    cJSON_ArrayForEach(status, statuses) {
        const cJSON *resources = json_array(status, "allocatedResourcesStatus");
        const cJSON *resource = NULL;

        cJSON_ArrayForEach(resource, resources) {
            read_resource(report, resource);
        }
    }
}

/* The pod's array has room for one more. */
static void add_unit(struct pod *pod, const struct reported_unit *unit)
{
    const char *suffix = replica_suffix(unit->id);
    size_t length = suffix ? (size_t)(suffix - unit->id) : strlen(unit->id);
    char id[ID_BYTES];
    struct held_device *device = pod->devices;

    snprintf(id, sizeof id, "%.*s", length < sizeof id ? (int)length : (int)sizeof id, unit->id);
    while (device < pod->devices + pod->device_count &&
           !(same_text(device->id, id) && same_text(device->resource, unit->resource))) {
        device++;
    }
    if (device == pod->devices + pod->device_count) {
        *device = (struct held_device){.resource = intern(unit->resource), .id = intern(id)};
        pod->device_count++;
    }
    device->replicas += suffix != NULL;
    device->is_unhealthy |= unit->is_unhealthy;
}

/* The kubelet lists them in no fixed order. */
static int by_id(const void *first, const void *second)
{
    const struct held_device *a = first;
    const struct held_device *b = second;
    int order = strcmp(a->id, b->id);

    return order ? order : strcmp(a->resource, b->resource);
}

void held_devices_decode(const cJSON *status, struct pod *pod)
{
    struct report report = {.count = 0};

    read_containers(&report, json_array(status, "initContainerStatuses"));
    read_containers(&report, json_array(status, "containerStatuses"));
    pod->has_unhealthy_device = report.has_unhealthy;
    if (report.count == 0) {
        return;
    }
    pod->devices = new_items(report.count, sizeof *pod->devices);
    for (size_t i = 0; i < report.count; i++) {
        add_unit(pod, &report.units[i]);
    }
    qsort(pod->devices, pod->device_count, sizeof *pod->devices, by_id);
}

void held_devices_release(const struct pod *pod)
{
    for (size_t i = 0; i < pod->device_count; i++) {
        intern_release(pod->devices[i].resource);
        intern_release(pod->devices[i].id);
    }
    free(pod->devices);
}

bool held_devices_equal(const struct pod *a, const struct pod *b)
{
    bool are_same =
        a->has_unhealthy_device == b->has_unhealthy_device && a->device_count == b->device_count;

    for (size_t i = 0; are_same && i < a->device_count; i++) {
        are_same = by_id(&a->devices[i], &b->devices[i]) == 0 &&
                   a->devices[i].replicas == b->devices[i].replicas &&
                   a->devices[i].is_unhealthy == b->devices[i].is_unhealthy;
    }
    return are_same;
}
