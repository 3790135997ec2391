#include "load.h"
#include "top.h"

enum {
    DECIMALS = 4,
};

static void put_totals(struct json_writer *json, const struct top_row *row)
{
    json_put_fixed(json, "heldCards", row->held, DECIMALS);
    json_put_measured(json, "wastedCards", row->waste, DECIMALS);
    gpu_use_write_json(json, &row->use);
}

static void put_pod(struct json_writer *json, const struct top_row *pod)
{
    const struct gpu_request *gpu = pod->request->gpus;
    const struct pool *pool = node_pool(pod->node, gpu->resource);

    json_put_string(json, "namespace", pod->namespace_name);
    json_put_string(json, "name", pod->name);
    json_put_string(json, "node", pod->node->object->name);
    json_put_string(json, "resource", gpu->resource);
    json_put_integer(json, "units", gpu->units);
    json_put_string(json, "mode", mode_name(pool ? pool_mode_for(pool, gpu) : MODE_UNKNOWN));
    json_put_string(json, "attribution", attribution_code(pod->attribution));
    put_totals(json, pod);
}

static void put_group(struct json_writer *json, const struct top_row *row)
{
    json_put_string(json, "name", row->name);
    json_put_unsigned(json, "pods", row->pods);
    json_put_unsigned(json, "idlePods", row->idle_pods);
    json_put_unsigned(json, "unmeasuredPods", row->unmeasured_pods);
    put_totals(json, row);
    if (row->node) {
        json_put_integer(json, "cards", row->node->cards);
        measured_devices_write_json(json, "devices", row->node, row->measured);
    }
}

void top_write_json(const struct top *top, struct buffer *output)
{
    static const char *const keys[TOP_VIEW_COUNT] = {"pods", "nodes", "namespaces"};
    struct json_writer json = {.output = output};

    json_begin_object(&json, NULL);
    json_put_integer(&json, "sinceSeconds", top->history->period);
    json_put_string(&json, "problem", top->history->problem);
    for (enum top_view view = 0; view < TOP_VIEW_COUNT; view++) {
        json_begin_array(&json, keys[view]);
        for (size_t i = 0; i < top->views[view].count; i++) {
            json_begin_object(&json, NULL);
            (view == TOP_PODS ? put_pod : put_group)(&json, &top->views[view].items[i]);
            json_end_object(&json);
        }
        json_end_array(&json);
    }
    json_end_object(&json);
    buffer_putc(output, '\n');
}
