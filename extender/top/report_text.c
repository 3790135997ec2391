#include <math.h>

#include "base/table.h"
#include "base/units.h"
#include "policy/gpu/measured.h"
#include "top.h"

#define USE_HEADINGS "BUSY", "PEAK", "MEMORY", "IDLE", "WASTE"

/* Never "0%" for a device that did something. */
static void put_percent(struct table *table, double fraction, const char *unknown)
{
    if (fraction < 0) {
        table_cell(table, STYLE_DIM, "%s", unknown);
    } else if (fraction > 0 && fraction < 0.01) {
        table_cell(table, STYLE_PLAIN, "<1%%");
    } else {
        table_cell(table, STYLE_PLAIN, "%.0f%%", 100 * fraction);
    }
}

static void put_cards(struct table *table, double cards)
{
    if (cards < 0) {
        table_cell(table, STYLE_DIM, "-");
    } else {
        table_cell(table, STYLE_PLAIN, "%.12g", round(cards * 100) / 100);
    }
}

static void put_use(struct table *table, const struct top_row *row)
{
    const struct gpu_use *use = &row->use;
    const char *unknown = row->attribution == USE_NOT_SPLIT ? "shared" : "-";

    put_percent(table, use->busy, unknown);
    put_percent(table, use->peak_busy, unknown);
    table_cell(table, use->peak_memory < 0 ? STYLE_DIM : STYLE_PLAIN, "%s",
               use->peak_memory < 0 ? unknown : size_text(use->peak_memory).text);
    if (use->idle_seconds < 0) {
        table_cell(table, STYLE_DIM, "-");
    } else {
        table_cell(table, use->is_idle ? STYLE_WARNING : STYLE_PLAIN, "%s",
                   duration_text(use->idle_seconds).text);
    }
    put_cards(table, row->waste);
}

static void put_pod(struct table *table, const struct top_row *pod)
{
    const struct gpu_request *gpu = pod->request->gpus;
    const struct pool *pool = node_pool(pod->node, gpu->resource);

    table_cell(table, STYLE_PLAIN, "%s", pod->namespace_name);
    table_cell(table, STYLE_PLAIN, "%s", pod->name);
    table_cell(table, STYLE_PLAIN, "%s", pod->node->object->name);
    table_cell(table, STYLE_PLAIN, "%d %s", gpu->units,
               mode_name(pool ? pool_mode_for(pool, gpu) : MODE_UNKNOWN));
    put_use(table, pod);
    if (pod->use.is_idle) {
        table_cell(table, STYLE_WARNING, "idle");
    }
}

static size_t count_overloaded(const struct top_row *node)
{
    size_t count = 0;

    for (size_t i = 0; node->measured && i < node->measured->device_count; i++) {
        count += device_is_overloaded(node->node, &node->measured->devices[i]);
    }
    return count;
}

static void put_group(struct table *table, const struct top_row *row)
{
    const size_t overloaded = count_overloaded(row);

    table_cell(table, STYLE_PLAIN, "%s", row->name);
    if (row->node) {
        table_cell(table, STYLE_PLAIN, "%d", row->node->cards);
    }
    table_cell(table, STYLE_PLAIN, "%zu", row->pods);
    put_cards(table, row->held);
    put_use(table, row);
    if (overloaded > 0) {
        table_cell(table, STYLE_BAD, "%zu overloaded", overloaded);
    } else if (row->idle_pods > 0) {
        table_cell(table, STYLE_WARNING, "%zu idle pod%s", row->idle_pods,
                   row->idle_pods == 1 ? "" : "s");
    }
}

static void put_legend(const struct top *top, struct buffer *output)
{
    const struct top_rows *pods = &top->views[TOP_PODS];
    size_t shared = 0;

    for (size_t i = 0; i < pods->count; i++) {
        shared += pods->items[i].attribution == USE_NOT_SPLIT;
    }
    buffer_printf(
        output,
        "\nOver the last %s: BUSY is the mean, and MEMORY the peak on one device. WASTE is "
        "in cards.\n",
        duration_text(top->history->period).text);
    if (shared > 0 && top->view != TOP_NODES) {
        buffer_printf(output,
                      "The use of a shared card cannot be split among its pods, so %zu %s no "
                      "figures. The view by node has\nthe cards' own.\n",
                      shared, shared == 1 ? "has" : "have");
    }
}

void top_write_text(const struct top *top, bool colour, bool has_headings, struct buffer *output)
{
    static const char *const headings[TOP_VIEW_COUNT][TABLE_MAX_COLUMNS] = {
        [TOP_PODS] = {"NAMESPACE", "NAME", "NODE", "HOLDS", USE_HEADINGS, "NOTE"},
        [TOP_NODES] = {"NAME", "CARDS", "PODS", "HELD", USE_HEADINGS, "NOTE"},
        [TOP_NAMESPACES] = {"NAME", "PODS", "HELD", USE_HEADINGS, "NOTE"},
    };
    const struct top_rows *rows = &top->views[top->view];
    struct table table =
        has_headings ? headed_table(colour, headings[top->view]) : (struct table){.colour = colour};

    for (size_t i = 0; i < rows->count; i++) {
        (top->view == TOP_PODS ? put_pod : put_group)(&table, &rows->items[i]);
        table_end_row(&table);
    }
    table_finish(&table, output);
    if (has_headings) {
        put_legend(top, output);
    }
}
