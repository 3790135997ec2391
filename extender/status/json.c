/* The keys are a promise to scripts: docs/status.md lists them. */
#include <inttypes.h>
#include <math.h>

#include "policy/gpu/device_loads.h"
#include "status.h"

static const char *const cause_keys[STRANDING_COUNT] = {
    [STRANDING_SCATTERED] = "scattered",  [STRANDING_CPU] = "shortOfCpu",
    [STRANDING_MEMORY] = "shortOfMemory", [STRANDING_MIG_PROFILE] = "unwantedMigProfile",
    [STRANDING_UNHEALTHY] = "unhealthy",
};

/* Starts a member, or with a NULL key an element, after a comma unless it is the first. */
static void put_key(struct buffer *json, const char *key)
{
    if (json->length > 0 && !strchr("{[:", json->data[json->length - 1])) {
        buffer_putc(json, ',');
    }
    if (key) {
        buffer_putc(json, '"');
        buffer_puts(json, key);
        buffer_puts(json, "\":");
    }
}

static void begin(struct buffer *json, const char *key, char bracket)
{
    put_key(json, key);
    buffer_putc(json, bracket);
}

/* Leaves out a NULL text. */
static void put_text(struct buffer *json, const char *key, const char *text)
{
    if (text) {
        put_key(json, key);
        buffer_put_json(json, text);
    }
}

static void put_integer(struct buffer *json, const char *key, int64_t value)
{
    put_key(json, key);
    buffer_printf(json, "%" PRId64, value);
}

static void put_flag(struct buffer *json, const char *key, bool is_set)
{
    if (is_set) {
        put_key(json, key);
        buffer_puts(json, "true");
    }
}

static void put_cards(struct buffer *json, const char *key, double cards)
{
    put_key(json, key);
    buffer_printf(json, "%.12g", round(cards * 1000) / 1000);
}

static void put_stranded(struct buffer *json, const struct stranded *stranded, bool with_zeros)
{
    begin(json, "stranded", '{');
    put_cards(json, "total", stranded->total);
    for (enum stranding cause = 0; cause < STRANDING_COUNT; cause++) {
        if (with_zeros || stranded->by_cause[cause] > 0) {
            put_cards(json, cause_keys[cause], stranded->by_cause[cause]);
        }
    }
    buffer_putc(json, '}');
}

static void put_pod(struct buffer *json, const struct status_pod *item)
{
    const struct pod_request *request = &item->request;

    begin(json, NULL, '{');
    put_text(json, "namespace", item->pod->namespace_name);
    put_text(json, "name", item->pod->name);
    put_text(json, "node", item->node);
    put_text(json, "ownerKind", item->pod->owner_kind);
    put_text(json, "ownerName", item->pod->owner_name);
    put_integer(json, "cpuMilli", request->cpu_milli);
    put_integer(json, "memoryBytes", request->memory_bytes);
    begin(json, "gpus", '[');
    for (size_t i = 0; i < request->gpu_count; i++) {
        begin(json, NULL, '{');
        put_text(json, "resource", request->gpus[i].resource);
        put_integer(json, "units", request->gpus[i].units);
        buffer_putc(json, '}');
    }
    buffer_putc(json, ']');
    put_flag(json, "arriving", item->node && item->state != BINDING_BOUND);
    if (item->breach != BREACH_NONE) {
        put_text(json, "breach", breach_code(item->breach));
        put_text(json, "breachText", breach_text(item->breach));
    }
    buffer_putc(json, '}');
}

static void put_pods(struct buffer *json, const char *key, const struct status_pods *pods)
{
    begin(json, key, '[');
    for (size_t i = 0; i < pods->count; i++) {
        put_pod(json, &pods->items[i]);
    }
    buffer_putc(json, ']');
}

static void put_loads(struct buffer *json, const struct pool *pool)
{
    const struct device_loads loads = pool_device_loads(pool);

    begin(json, "perDevice", '[');
    for (size_t i = 0; i < loads.count; i++) {
        begin(json, NULL, '{');
        put_integer(json, "devices", loads.items[i].devices);
        put_integer(json, "used", loads.items[i].units);
        put_integer(json, "pods", loads.items[i].pods);
        buffer_putc(json, '}');
    }
    buffer_putc(json, ']');
    put_flag(json, "perDeviceEstimated", device_loads_are_estimated(pool));
}

static void put_pool(struct buffer *json, const struct status_pool *report)
{
    const struct pool *pool = &report->pool;

    begin(json, NULL, '{');
    put_text(json, "resource", pool->resource);
    put_text(json, "mode", mode_name(pool->mode));
    put_integer(json, "devices", pool->devices);
    put_integer(json, "capacity", pool->capacity);
    put_integer(json, "used", pool->used);
    put_integer(json, "free", pool->phantom ? 0 : pool_free(pool));
    put_integer(json, "pods", pool->pods);
    put_cards(json, "cardsPerUnit", pool->unit_share);
    put_flag(json, "phantom", pool->phantom);
    put_stranded(json, &report->stranded, false);
    if (pool_is_shared(pool)) {
        put_loads(json, pool);
    }
    buffer_putc(json, '}');
}

static void put_node(struct buffer *json, const struct status_node *node, bool with_pods)
{
    begin(json, NULL, '{');
    put_text(json, "name", node->object->name);
    put_text(json, "model", node->model);
    put_text(json, "state", node->state);
    put_integer(json, "cards", node->cards);
    put_integer(json, "freeCpuMilli", node->cpu_free);
    put_integer(json, "freeMemoryBytes", node->memory_free);
    begin(json, "pools", '[');
    for (size_t i = 0; i < node->pool_count; i++) {
        put_pool(json, &node->pools[i]);
    }
    buffer_putc(json, ']');
    if (with_pods) {
        put_pods(json, "tenants", &node->pods);
    }
    buffer_putc(json, '}');
}

static void put_summary(struct buffer *json, const struct status *status)
{
    begin(json, "summary", '{');
    put_integer(json, "nodes", (int64_t)status->node_count);
    put_integer(json, "nodesWithoutGpus", (int64_t)status->other_nodes);
    put_integer(json, "cards", status->cards);
    put_cards(json, "used", status->used);
    put_cards(json, "free", status->free);
    put_stranded(json, &status->stranded, true);
    put_integer(json, "waitingPods", (int64_t)status->waiting.total);
    put_integer(json, "podsInBreach", (int64_t)status->breaches.total);
    buffer_putc(json, '}');
}

static void put_fits(struct buffer *json, const struct status_fit *fits)
{
    begin(json, "largestFits", '[');
    for (const struct status_fit *fit = fits; fit; fit = fit->next) {
        begin(json, NULL, '{');
        put_text(json, "resource", fit->pool->resource);
        put_text(json, "mode", mode_name(fit->pool->mode));
        put_integer(json, "units", fit->units);
        put_integer(json, "cpuMilli", fit->node->cpu_free);
        put_integer(json, "memoryBytes", fit->node->memory_free);
        put_text(json, "node", fit->node->object->name);
        buffer_putc(json, '}');
    }
    buffer_putc(json, ']');
}

static void put_rejecting(struct buffer *json, const struct status_rejection *rejecting)
{
    begin(json, "rejectingNodes", '[');
    for (; rejecting; rejecting = rejecting->next) {
        const struct pod *latest = rejecting->streak.latest;

        begin(json, NULL, '{');
        put_text(json, "node", latest->node_name);
        put_text(json, "reason", latest->rejection_reason);
        put_text(json, "message", latest->rejection_message);
        put_integer(json, "pods", rejecting->streak.count);
        put_integer(json, "secondsLeft", rejecting->streak.seconds_left);
        buffer_putc(json, '}');
    }
    buffer_putc(json, ']');
}

void status_write_json(const struct status *status, struct buffer *json)
{
    buffer_putc(json, '{');
    put_summary(json, status);
    if (status->stale_seconds > 0) {
        put_integer(json, "staleSeconds", status->stale_seconds);
    }
    put_fits(json, status->fits);
    put_pods(json, "waiting", &status->waiting);
    put_pods(json, "breaches", &status->breaches);
    put_rejecting(json, status->rejecting);
    begin(json, "nodes", '[');
    for (size_t i = 0; i < status->node_count; i++) {
        put_node(json, &status->nodes[i], status->lists_pods);
    }
    buffer_puts(json, "]}\n");
}
