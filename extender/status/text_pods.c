#include "text_pods.h"

#include <inttypes.h>

#include "devices.h"
#include "policy/model/kueue.h"
#include "policy/model/quantity.h"
#include "text_use.h"

void put_size_cells(struct table *table, int64_t cpu_milli, int64_t memory_bytes)
{
    table_cell(table, STYLE_PLAIN, "%.12g", (double)cpu_milli / 1000);
    if (memory_bytes >= 10 * GIBIBYTE || memory_bytes % GIBIBYTE == 0) {
        table_cell(table, STYLE_PLAIN, "%" PRId64 "Gi", memory_bytes / GIBIBYTE);
    } else {
        table_cell(table, STYLE_PLAIN, "%" PRId64 "Mi", memory_bytes / MEBIBYTE);
    }
}

static void put_request_cells(struct table *table, const struct status_pod *item)
{
    const struct pod_request *request = &item->request;
    struct buffer gpus = {0};

    for (size_t i = 0; i < request->gpu_count; i++) {
        buffer_printf(&gpus, "%s%s=%d", i > 0 ? "," : "", request->gpus[i].resource,
                      request->gpus[i].units);
    }
    if (item->pod->foreign_share && request->gpu_count == 0) {
        buffer_printf(&gpus, "%s (KAI)", item->pod->foreign_share);
    }
    table_cell(table, STYLE_PLAIN, "%s%s", buffer_text(&gpus),
               is_kai_reservation(request) ? " (held for KAI)" : "");
    put_size_cells(table, request->cpu_milli, request->memory_bytes);
    buffer_free(&gpus);
}

static void put_devices_cell(struct table *table, const struct pod *pod)
{
    struct buffer ids = {0};

    for (size_t i = 0; i < pod->device_count; i++) {
        buffer_printf(&ids, "%s%s%s", i > 0 ? ", " : "", pod->devices[i].id,
                      pod->devices[i].is_unhealthy ? " (unhealthy)" : "");
    }
    table_cell(table, pod->has_unhealthy_device ? STYLE_BAD : STYLE_PLAIN, "%s",
               ids.length > 0 ? buffer_text(&ids) : "-");
    buffer_free(&ids);
}

static void put_node_pods(const struct status_pods *pods, bool has_use, bool colour,
                          struct buffer *text)
{
    struct table table = {.colour = colour};
    bool has_devices = false;
    bool has_shared = false;

    for (size_t i = 0; i < pods->count; i++) {
        has_devices |= pods->items[i].pod->device_count > 0;
    }
    put_headings(&table,
                 (const char *[]){"NAMESPACE", "OWNER", "POD", "GPUS", "CPU", "MEMORY", NULL},
                 has_use, (const char *[]){has_devices ? "DEVICES" : NULL, NULL});
    for (size_t i = 0; i < pods->count; i++) {
        const struct status_pod *item = &pods->items[i];
        const struct pod *pod = item->pod;

        table_cell(&table, STYLE_PLAIN, "%s", pod->namespace_name);
        if (pod->owner_kind && pod->owner_name) {
            table_cell(&table, STYLE_PLAIN, "%s/%s", pod->owner_kind, pod->owner_name);
        } else {
            table_cell(&table, STYLE_DIM, "<none>");
        }
        table_cell(&table, STYLE_PLAIN, "%s%s", pod->name,
                   item->state == BINDING_BOUND ? "" : " (nominated)");
        put_request_cells(&table, item);
        if (has_use) {
            put_pod_use_cells(&table, item->measured);
            has_shared |= item->measured && item->measured->attribution == USE_NOT_SPLIT;
        }
        if (has_devices) {
            put_devices_cell(&table, pod);
        }
        table_end_row(&table);
    }
    buffer_putc(text, '\n');
    table_finish(&table, text);
    if (has_shared) {
        buffer_puts(text,
                    "<shared> means that the use of its device cannot be split among the pods.\n");
    }
}

static void put_remainder(const struct status_pods *pods, struct buffer *text)
{
    if (pods->total > pods->count) {
        buffer_printf(text, "... and %zu more: -o json lists them all.\n",
                      pods->total - pods->count);
    }
}

static void put_waiting(const struct status *status, bool colour, struct buffer *text)
{
    const size_t total = (size_t)status->waiting_pods[NOT_QUEUED];
    struct table table =
        headed_table(colour, (const char *[]){"POD", "GPUS", "CPU", "MEMORY", NULL});

    for (size_t i = 0; i < status->waiting.count; i++) {
        const struct status_pod *item = &status->waiting.items[i];

        table_cell(&table, STYLE_PLAIN, "%s/%s", item->pod->namespace_name, item->pod->name);
        put_request_cells(&table, item);
        table_end_row(&table);
    }
    buffer_printf(text, "\n%zu GPU pod%s waiting (the explain command says why):\n", total,
                  plural(total));
    table_finish(&table, text);
    put_remainder(&status->waiting, text);
}

/* A Job has no pods until Kueue admits it. */
static void put_queued_row(struct table *table, const struct status_pod *item)
{
    const struct pod *pod = item->pod;
    const bool is_owned = pod->is_stand_in && pod->owner_kind && pod->owner_name;
    const char *own_kind = pod->is_stand_in ? "Workload" : "Pod";

    table_cell(table, STYLE_PLAIN, "%s", pod->namespace_name);
    table_cell(table, STYLE_PLAIN, "%s/%s", is_owned ? pod->owner_kind : own_kind,
               is_owned ? pod->owner_name : pod->name);
    table_cell(table, STYLE_PLAIN, "%" PRId64, item->pods);
    put_request_cells(table, item);
    table_cell(table, pod->queued == QUEUED_FOR_ROOM ? STYLE_WARNING : STYLE_PLAIN, "%s",
               queue_state_code(pod->queued));
    table_cell(table, STYLE_PLAIN, "%s", pod->wait_reason ? pod->wait_reason : "<none>");
    table_end_row(table);
}

static void put_queued(const struct status *status, bool colour, struct buffer *text)
{
    const int64_t *pods = status->waiting_pods;
    const size_t total = (size_t)(status_waiting_pods(status) - pods[NOT_QUEUED]);
    struct table table =
        headed_table(colour, (const char *[]){"NAMESPACE", "WORK", "PODS", "GPUS", "CPU", "MEMORY",
                                              "LACKS", "KUEUE SAYS", NULL});

    for (size_t i = 0; i < status->queued.count; i++) {
        put_queued_row(&table, &status->queued.items[i]);
    }
    buffer_printf(text,
                  "\nKueue holds back %zu GPU pod%s, %" PRId64 " for lack of quota and %" PRId64
                  " for lack of room:\n",
                  total, plural(total), pods[QUEUED_FOR_QUOTA], pods[QUEUED_FOR_ROOM]);
    table_finish(&table, text);
    put_remainder(&status->queued, text);
}

static void put_breaches(const struct status_pods *pods, bool colour, struct buffer *text)
{
    struct table table = headed_table(colour, (const char *[]){"POD", "NODE", "PROBLEM", NULL});

    for (size_t i = 0; i < pods->count; i++) {
        const struct status_pod *item = &pods->items[i];

        table_cell(&table, STYLE_PLAIN, "%s/%s", item->pod->namespace_name, item->pod->name);
        table_cell(&table, STYLE_PLAIN, "%s", item->node);
        table_cell(&table, STYLE_BAD, "%s", breach_text(item->breach));
        table_end_row(&table);
    }
    buffer_printf(text, "\n%zu pod%s in breach of a limit:\n", pods->total, plural(pods->total));
    table_finish(&table, text);
    put_remainder(pods, text);
}

static void put_unhealthy(const struct status_pods *pods, bool colour, struct buffer *text)
{
    struct table table = headed_table(colour, (const char *[]){"POD", "NODE", "DEVICES", NULL});

    for (size_t i = 0; i < pods->count; i++) {
        const struct status_pod *item = &pods->items[i];

        table_cell(&table, STYLE_PLAIN, "%s/%s", item->pod->namespace_name, item->pod->name);
        table_cell(&table, STYLE_PLAIN, "%s", item->node);
        put_devices_cell(&table, item->pod);
        table_end_row(&table);
    }
    buffer_printf(text, "\n%zu pod%s on an unhealthy device:\n", pods->total, plural(pods->total));
    table_finish(&table, text);
    put_remainder(pods, text);
}

static void put_rejecting(const struct status_rejection *rejecting, bool colour,
                          struct buffer *text)
{
    struct table table =
        headed_table(colour, (const char *[]){"NODE", "PODS", "REASON", "MESSAGE", NULL});

    for (; rejecting; rejecting = rejecting->next) {
        const struct pod *latest = rejecting->streak.latest;

        table_cell(&table, STYLE_PLAIN, "%s", latest->node_name);
        table_cell(&table, STYLE_PLAIN, "%d", rejecting->streak.count);
        table_cell(&table, STYLE_BAD, "%s", latest->rejection_reason);
        table_cell(&table, STYLE_PLAIN, "%s",
                   latest->rejection_message ? latest->rejection_message : "<none>");
        table_end_row(&table);
    }
    buffer_puts(text,
                "\nThese nodes' kubelets have rejected pods, so they come last for such pods:\n");
    table_finish(&table, text);
}

static void put_on_parts(const struct status_pods *pods, bool colour, struct buffer *text)
{
    struct table table = headed_table(colour, (const char *[]){"POD", "NODE", NULL});

    for (size_t i = 0; i < pods->count; i++) {
        const struct status_pod *item = &pods->items[i];

        table_cell(&table, STYLE_PLAIN, "%s/%s", item->pod->namespace_name, item->pod->name);
        table_cell(&table, STYLE_PLAIN, "%s", item->node);
        table_end_row(&table);
    }
    buffer_printf(text, "\n%zu pod%s only part of a card, without having accepted one:\n",
                  pods->total, pods->total == 1 ? " has" : "s have");
    table_finish(&table, text);
    put_remainder(pods, text);
}

void put_pod_tables(const struct status *status, bool colour, struct buffer *text)
{
    for (size_t i = 0; i < status->node_count; i++) {
        if (status->nodes[i].devices) {
            devices_write_text(&status->nodes[i], colour, text);
        }
        if (status->nodes[i].pods.count > 0) {
            put_node_pods(&status->nodes[i].pods, status->has_use, colour, text);
        }
    }
    if (status->unhealthy.total > 0) {
        put_unhealthy(&status->unhealthy, colour, text);
    }
    if (status->on_parts.total > 0) {
        put_on_parts(&status->on_parts, colour, text);
    }
    if (status->rejecting) {
        put_rejecting(status->rejecting, colour, text);
    }
    if (status->waiting.total > 0) {
        put_waiting(status, colour, text);
    }
    if (status->queued.total > 0) {
        put_queued(status, colour, text);
    }
    if (status->breaches.total > 0) {
        put_breaches(&status->breaches, colour, text);
    }
}
