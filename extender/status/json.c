/* The keys are a promise to scripts: docs/reference.md lists them. */
#include <math.h>

#include "base/clock.h"
#include "base/json_writer.h"
#include "devices.h"
#include "load.h"
#include "policy/gpu/device_loads.h"
#include "policy/model/kueue.h"
#include "status.h"
#include "totals.h"

enum {
    CARD_DIGITS = 12,
};

static const char *const cause_keys[STRANDING_COUNT] = {
    [STRANDING_SCATTERED] = "scattered",
    [STRANDING_CPU] = "shortOfCpu",
    [STRANDING_MEMORY] = "shortOfMemory",
    [STRANDING_MIG_PROFILE] = "unwantedMigProfile",
    [STRANDING_UNHEALTHY] = "unhealthy",
    [STRANDING_POD_LIMIT] = "tooManyPods",
    [STRANDING_OTHER_RESOURCE] = "shortOfAnotherResource",
};

static const char *const unavailability_keys[UNAVAILABILITY_COUNT] = {
    [UNAVAILABLE_UNHEALTHY] = "unhealthy",
    [UNAVAILABLE_NOMINATED] = "nominated",
    [UNAVAILABLE_FOREIGN] = "otherSystem",
    [UNAVAILABLE_NOT_OFFERED] = "notOffered",
};

static void put_flag(struct json_writer *json, const char *key, bool is_set)
{
    if (is_set) {
        json_put_bool(json, key, true);
    }
}

/* Finer than any report shows, so that a reader who rounds again gets what `status` prints. */
static void put_cards(struct json_writer *json, const char *key, double cards)
{
    json_put_number(json, key, round(cards * 1e6) / 1e6, CARD_DIGITS);
}

static void put_stranded(struct json_writer *json, const struct stranded *stranded, bool with_zeros)
{
    json_begin_object(json, "stranded");
    put_cards(json, "total", stranded->total);
    for (enum stranding cause = 0; cause < STRANDING_COUNT; cause++) {
        if (with_zeros || stranded->by_cause[cause] > 0) {
            put_cards(json, cause_keys[cause], stranded->by_cause[cause]);
        }
    }
    json_end_object(json);
}

static void put_counts(struct json_writer *json, const struct card_counts *counts, bool with_zeros)
{
    put_cards(json, "used", counts->used);
    put_cards(json, "free", counts->free);
    put_cards(json, "unavailable", counts->unavailable);
    json_begin_object(json, "unavailableBy");
    for (enum unavailability cause = 0; cause < UNAVAILABILITY_COUNT; cause++) {
        if (with_zeros || counts->by_cause[cause] > 0) {
            put_cards(json, unavailability_keys[cause], counts->by_cause[cause]);
        }
    }
    json_end_object(json);
}

static void put_queued(struct json_writer *json, const struct status_pod *item)
{
    json_begin_object(json, "queued");
    json_put_string(json, "lacks", queue_state_code(item->pod->queued));
    json_put_string(json, "message", item->pod->wait_reason);
    json_put_string(json, "workload", item->pod->workload_name);
    if (item->pod->is_stand_in) {
        json_put_integer(json, "pods", item->pods);
    }
    json_end_object(json);
}

static void put_held_devices(struct json_writer *json, const struct pod *pod)
{
    json_begin_array(json, "devices");
    for (size_t i = 0; i < pod->device_count; i++) {
        json_begin_object(json, NULL);
        json_put_string(json, "resource", pod->devices[i].resource);
        json_put_string(json, "id", pod->devices[i].id);
        put_flag(json, "unhealthy", pod->devices[i].is_unhealthy);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_pod_use(struct json_writer *json, const struct measured_pod *measured)
{
    json_begin_object(json, "use");
    json_put_string(json, "attribution",
                    attribution_code(measured ? measured->attribution : USE_UNKNOWN));
    gpu_use_write_json(json, measured ? &measured->use : &UNKNOWN_USE);
    json_end_object(json);
}

static void put_pod_details(struct json_writer *json, const struct status *status,
                            const struct status_pod *item)
{
    const struct pod *pod = item->pod;

    json_put_optional(json, "uid", pod->is_stand_in ? NULL : pod->uid);
    json_put_optional(json, "ownerKind", pod->owner_kind);
    json_put_optional(json, "ownerName", pod->owner_name);
    json_put_optional(json, "kaiShare", pod->foreign_share);
    put_flag(json, "kaiReservation", is_kai_reservation(&item->request));
    if (pod->queued) {
        put_queued(json, item);
    }
    if (pod->device_count > 0) {
        put_held_devices(json, pod);
    }
    if (status->snapshot->measurements && item->node && item->request.gpu_count > 0) {
        put_pod_use(json, item->measured);
    }
    json_put_optional(json, "rejection", pod->rejection_reason);
    if (!item->node) {
        json_put_optional(json, "nominatedNode", pod->nominated_node);
    }
    if (!item->node && waited_for(status, pod) >= 0) {
        json_put_integer(json, "waitSeconds", waited_for(status, pod));
    }
}

static void put_pod(struct json_writer *json, const char *key, const struct status *status,
                    const struct status_pod *item)
{
    const struct pod_request *request = &item->request;

    json_begin_object(json, key);
    json_put_optional(json, "namespace", request->traits->namespace_name);
    json_put_optional(json, "name", item->info->name);
    json_put_optional(json, "node", item->node);
    if (item->pod) {
        put_pod_details(json, status, item);
    }
    json_put_integer(json, "cpuMilli", request->cpu_milli);
    json_put_integer(json, "memoryBytes", request->memory_bytes);
    json_begin_array(json, "gpus");
    for (size_t i = 0; i < request->gpu_count; i++) {
        json_begin_object(json, NULL);
        json_put_optional(json, "resource", request->gpus[i].resource);
        json_put_integer(json, "units", request->gpus[i].units);
        json_end_object(json);
    }
    json_end_array(json);
    put_flag(json, "arriving", item->node && item->state != BINDING_BOUND);
    if (item->breach != BREACH_NONE) {
        json_put_optional(json, "breach", breach_code(item->breach));
        json_put_optional(json, "breachText", breach_text(item->breach));
    }
    json_end_object(json);
}

static void put_pods(struct json_writer *json, const char *key, const struct status *status,
                     const struct status_pods *pods)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < pods->count; i++) {
        put_pod(json, NULL, status, &pods->items[i]);
    }
    json_end_array(json);
}

static void put_loads(struct json_writer *json, const struct node_info *node,
                      const struct pool *pool)
{
    const struct device_loads loads = healthy_device_loads_of(node, pool);

    json_begin_array(json, "perDevice");
    for (size_t i = 0; i < loads.count; i++) {
        json_begin_object(json, NULL);
        json_put_integer(json, "devices", loads.items[i].devices);
        json_put_integer(json, "used", loads.items[i].units);
        json_put_integer(json, "pods", loads.items[i].pods);
        json_end_object(json);
    }
    json_end_array(json);
    put_flag(json, "perDeviceEstimated", loads.is_estimated);
}

static void put_pool(struct json_writer *json, const struct node_info *node,
                     const struct status_pool *report)
{
    const struct pool *pool = &report->pool;

    json_begin_object(json, NULL);
    json_put_optional(json, "resource", pool->resource);
    json_put_optional(json, "mode", mode_name(pool->mode));
    json_put_integer(json, "devices", pool->devices);
    json_put_integer(json, "capacity", pool->capacity);
    if (pool->is_foreign) {
        json_put_string(json, "used", NULL);
        json_put_string(json, "free", NULL);
    } else {
        json_put_integer(json, "used", report->counts.used);
        json_put_integer(json, "free", report->counts.free);
    }
    if (report->counts.nominated > 0) {
        json_put_integer(json, "nominated", report->counts.nominated);
    }
    if (pool->capacity > pool->allocatable) {
        json_put_integer(json, "unhealthy", pool->capacity - pool->allocatable);
    }
    json_put_integer(json, "pods", report->counts.pods);
    json_put_number(json, "cardsPerUnit", pool->unit_share, CARD_DIGITS);
    put_flag(json, "phantom", pool->phantom);
    json_put_optional(json, "needsWait",
                      report->needs_wait ? refusal_code(report->needs_wait) : NULL);
    put_stranded(json, &report->stranded, false);
    if (pool_is_shared(pool) && !pool->is_foreign) {
        put_loads(json, node, pool);
    }
    json_end_object(json);
}

static void put_node_use(struct json_writer *json, const struct status_node *node)
{
    measured_devices_write_json(json, "measuredDevices", node->info, node->measured);
    json_begin_array(json, "heldIdle");
    for (size_t i = 0; i < MAX_MEASURED_DEVICES; i++) {
        if (node->notable.idle & device_bit(i)) {
            json_put_unsigned(json, NULL, i);
        }
    }
    json_end_array(json);
}

static void put_node(struct json_writer *json, const struct status *status,
                     const struct status_node *node)
{
    json_begin_object(json, NULL);
    json_put_optional(json, "name", node->object->name);
    json_put_optional(json, "model", node->model);
    json_put_optional(json, "state", node->state);
    json_put_optional(json, "fault", node->fault);
    if (node->hold) {
        json_begin_object(json, "hold");
        json_put_string(json, "for", node->hold->reason);
        json_put_string(json, "until", clock_format(node->hold->until).text);
        json_end_object(json);
    }
    json_put_integer(json, "cards", node->cards);
    put_counts(json, &node->counts, false);
    json_put_optional(json, "otherSystem", foreign_system_code(node->foreign_system));
    if (node->held_for_kai > 0) {
        put_cards(json, "heldForKai", node->held_for_kai);
    }
    json_put_integer(json, "freeCpuMilli", node->cpu_free);
    json_put_integer(json, "freeMemoryBytes", node->memory_free);
    json_begin_array(json, "pools");
    for (size_t i = 0; i < node->pool_count; i++) {
        put_pool(json, node->info, &node->pools[i]);
    }
    json_end_array(json);
    if (status->snapshot->measurements) {
        put_node_use(json, node);
    }
    if (node->devices) {
        devices_write_json(node, json);
    }
    if (status->lists_pods) {
        put_pods(json, "tenants", status, &node->pods);
    }
    json_end_object(json);
}

static void put_summary(struct json_writer *json, const struct status *status)
{
    json_begin_object(json, "summary");
    json_put_unsigned(json, "nodes", status->node_count);
    json_put_unsigned(json, "nodesWithoutGpus", status->other_nodes);
    json_put_integer(json, "cards", status->cards);
    put_counts(json, &status->counts, true);
    put_cards(json, "freeUnavailable", status->free_unavailable);
    put_stranded(json, &status->stranded, true);
    json_put_integer(json, "waitingPods", status_waiting_pods(status));
    json_put_unsigned(json, "waitingEntries", status->waiting.total);
    json_begin_object(json, "queuedPods");
    for (enum queue_state state = QUEUED_FOR_QUOTA; state <= QUEUED_OTHERWISE; state++) {
        json_put_integer(json, queue_state_code(state), status->waiting_pods[state]);
    }
    json_end_object(json);
    json_put_unsigned(json, "podsInBreach", status->breaches.total);
    json_put_unsigned(json, "podsOnUnhealthyDevices", status->unhealthy.total);
    json_put_unsigned(json, "unmarkedPodsOnParts", status->on_parts.total);
    json_end_object(json);
}

static void put_measurements(struct json_writer *json, const struct status *status)
{
    const struct measurements *measurements = status->snapshot->measurements;

    json_begin_object(json, "measurements");
    json_put_string(json, "time", clock_format(measurements->taken_at).text);
    json_put_integer(json, "periodSeconds", measurements->period);
    json_put_string(json, "problem", measurements->problem);
    json_put_bool(json, "failed", measurements->has_failed);
    json_put_measured(json, "idleDevices",
                      status->has_use ? (double)status->idle_devices : NOT_MEASURED, 0);
    json_put_measured(json, "overloadedDevices",
                      status->has_use ? (double)status->overloaded_devices : NOT_MEASURED, 0);
    json_end_object(json);
}

static void put_models(struct json_writer *json, const struct status_model *models)
{
    json_begin_array(json, "models");
    for (const struct status_model *model = models; model; model = model->next) {
        json_begin_object(json, NULL);
        json_put_string(json, "model", model->name);
        json_put_integer(json, "free", model->free);
        json_begin_array(json, "fits");
        for (size_t size = 0; size < STATUS_POD_SIZES && model->fit_if_empty[size] > 0; size++) {
            json_begin_object(json, NULL);
            json_put_integer(json, "gpus", INT64_C(1) << size);
            json_put_integer(json, "now", model->fit_now[size]);
            json_put_integer(json, "together", status_fit_together(model, size));
            json_end_object(json);
        }
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_namespace(struct json_writer *json, const struct status_namespace *use)
{
    json_begin_object(json, NULL);
    json_put_string(json, "name", use->name);
    put_cards(json, "cards", use->held);
    json_begin_object(json, "cardsByMode");
    for (enum gpu_mode mode = 0; mode < MODE_COUNT; mode++) {
        if (use->held_by_mode[mode] > 0) {
            put_cards(json, mode_name(mode), use->held_by_mode[mode]);
        }
    }
    json_end_object(json);
    json_put_unsigned(json, "waitingPods", use->waiting);
    if (use->longest_wait >= 0) {
        json_put_integer(json, "longestWaitSeconds", use->longest_wait);
    }
    json_end_object(json);
}

static void put_fits(struct json_writer *json, const struct status_fit *fits)
{
    json_begin_array(json, "largestFits");
    for (const struct status_fit *fit = fits; fit; fit = fit->next) {
        json_begin_object(json, NULL);
        json_put_optional(json, "resource", fit->pool->resource);
        json_put_optional(json, "mode", mode_name(fit->pool->mode));
        json_put_integer(json, "units", fit->units);
        json_put_integer(json, "cpuMilli", fit->node->cpu_free);
        json_put_integer(json, "memoryBytes", fit->node->memory_free);
        json_put_optional(json, "node", fit->node->object->name);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_rejecting(struct json_writer *json, const struct status_rejection *rejecting)
{
    json_begin_array(json, "rejectingNodes");
    for (; rejecting; rejecting = rejecting->next) {
        const struct pod *latest = rejecting->streak.latest;

        json_begin_object(json, NULL);
        json_put_optional(json, "node", latest->node_name);
        json_put_optional(json, "reason", latest->rejection_reason);
        json_put_optional(json, "message", latest->rejection_message);
        json_put_integer(json, "pods", rejecting->streak.count);
        json_put_integer(json, "secondsLeft", rejecting->streak.seconds_left);
        json_end_object(json);
    }
    json_end_array(json);
}

void status_write_json(const struct status *status, struct buffer *json)
{
    struct json_writer writer = {.output = json};

    json_begin_object(&writer, NULL);
    put_summary(&writer, status);
    if (status->stale_seconds > 0) {
        json_put_integer(&writer, "staleSeconds", status->stale_seconds);
    }
    if (status->snapshot->measurements) {
        put_measurements(&writer, status);
    }
    put_models(&writer, status->models);
    put_fits(&writer, status->fits);
    json_begin_array(&writer, "namespaces");
    for (size_t i = 0; i < status->namespace_count; i++) {
        put_namespace(&writer, &status->namespaces[i]);
    }
    json_end_array(&writer);
    put_pods(&writer, "waiting", status, &status->waiting);
    put_pods(&writer, "breaches", status, &status->breaches);
    put_pods(&writer, "onUnhealthyDevices", status, &status->unhealthy);
    put_pods(&writer, "unmarkedOnParts", status, &status->on_parts);
    put_rejecting(&writer, status->rejecting);
    json_begin_array(&writer, "nodes");
    for (size_t i = 0; i < status->node_count; i++) {
        put_node(&writer, status, &status->nodes[i]);
    }
    json_end_array(&writer);
    json_end_object(&writer);
    buffer_putc(json, '\n');
}

static void put_found(struct json_writer *json, const char *key, const struct status *status,
                      const struct status_pods *pods)
{
    json_begin_object(json, key);
    json_put_unsigned(json, "total", pods->total);
    put_pods(json, "pods", status, pods);
    json_end_object(json);
}

void status_write_pods_json(const struct status *status, struct buffer *json)
{
    struct json_writer writer = {.output = json};

    json_begin_object(&writer, NULL);
    put_found(&writer, "running", status, &status->running);
    put_found(&writer, "waiting", status, &status->waiting);
    put_found(&writer, "breaches", status, &status->breaches);
    put_found(&writer, "onUnhealthyDevices", status, &status->unhealthy);
    if (status->other_pod) {
        put_pod(&writer, "other", status, status->other_pod);
    }
    json_begin_array(&writer, "nodes");
    for (size_t i = 0; i < status->node_count; i++) {
        if (status->nodes[i].has_found_pods) {
            json_put_string(&writer, NULL, status->nodes[i].object->name);
        }
    }
    json_end_array(&writer);
    json_end_object(&writer);
    buffer_putc(json, '\n');
}
