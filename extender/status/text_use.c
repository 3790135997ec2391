#include "text_use.h"

#include <inttypes.h>
#include <math.h>

#include "load.h"
#include "policy/model/quantity.h"

/* Of the figures that are known. */
struct range {
    int64_t least;
    int64_t most;
    int32_t count;
};

static void widen(struct range *range, int64_t figure)
{
    if (figure >= 0) {
        range->least = range->count++ > 0 ? min64(range->least, figure) : figure;
        range->most = max64(range->most, figure);
    }
}

static int64_t percent(float busy)
{
    return busy < 0 ? NOT_MEASURED : lroundf(busy * 100);
}

static struct amount_text percent_text(int64_t value)
{
    struct amount_text words;

    snprintf(words.text, sizeof words.text, "%" PRId64 "%%", value);
    return words;
}

static struct amount_text memory_text(int64_t bytes)
{
    return bytes > 0 ? size_text(bytes) : (struct amount_text){"0"};
}

static void put_figure_cell(struct table *table, int64_t figure,
                            struct amount_text (*text_of)(int64_t))
{
    table_cell(table, figure < 0 ? STYLE_DIM : STYLE_PLAIN, "%s",
               figure < 0 ? "?" : text_of(figure).text);
}

static void put_range_cell(struct table *table, const struct range *range, int32_t devices,
                           struct amount_text (*text_of)(int64_t))
{
    const struct amount_text least = text_of(range->least);
    const struct amount_text most = text_of(range->most);
    const bool differ = !same_text(least.text, most.text);

    if (range->count == 0) {
        table_cell(table, STYLE_DIM, "?");
    } else {
        table_cell(table, STYLE_PLAIN, "%s%s%s%s", least.text, differ ? "-" : "",
                   differ ? most.text : "", range->count < devices ? ",?" : "");
    }
}

static void put_heading_cells(struct table *table, const char *const *headings)
{
    for (; *headings; headings++) {
        table_cell(table, STYLE_BOLD, "%s", *headings);
    }
}

void put_headings(struct table *table, const char *const *before, bool has_use,
                  const char *const *after)
{
    put_heading_cells(table, before);
    if (has_use) {
        put_heading_cells(table, (const char *[]){"BUSY", "GPU MEMORY", NULL});
    }
    put_heading_cells(table, after);
    table_end_row(table);
}

void put_pool_use_cells(struct table *table, const struct status_node *node, size_t pool)
{
    struct range busy = {0};
    struct range memory = {0};

    for (size_t i = 0; node->measured && i < node->measured->device_count; i++) {
        const struct measured_device *device = &node->measured->devices[i];

        if (device->pool == pool) {
            widen(&busy, percent(device->use.busy));
            widen(&memory, device->use.peak_memory);
        }
    }
    put_range_cell(table, &busy, node->pools[pool].pool.devices, percent_text);
    put_range_cell(table, &memory, node->pools[pool].pool.devices, memory_text);
}

void put_pod_use_cells(struct table *table, const struct measured_pod *pod)
{
    const struct gpu_use use = pod ? pod->use : UNKNOWN_USE;
    const bool is_shared = pod && pod->attribution == USE_NOT_SPLIT;

    if (use.is_idle) {
        table_cell(table, STYLE_WARNING, "idle");
    } else if (is_shared) {
        table_cell(table, STYLE_DIM, "<shared>");
    } else {
        put_figure_cell(table, percent(use.busy), percent_text);
    }
    if (is_shared) {
        table_cell(table, STYLE_DIM, "<shared>");
    } else {
        put_figure_cell(table, use.peak_memory, memory_text);
    }
}

void put_use_legend(const struct status *status, struct buffer *text)
{
    buffer_printf(text,
                  "BUSY is each device's mean and GPU MEMORY its peak, over the last %s. "
                  "? is not measured.\n",
                  duration_text(status->snapshot->measurements->period).text);
}

static void put_note_cell(struct table *table, const struct status_node *node, size_t index)
{
    const struct measured_device *device = &node->measured->devices[index];
    const char *notes[] = {
        node->notable.idle & device_bit(index) ? "held and idle" : NULL,
        node->notable.overloaded & device_bit(index) ? "overloaded" : NULL,
        device->is_taken ? "in use without a pod" : NULL,
    };
    struct buffer words = {0};

    if (device->fault) {
        buffer_puts(&words, fault_text(device->fault).text);
    }
    for (size_t i = 0; i < sizeof notes / sizeof *notes; i++) {
        if (notes[i]) {
            buffer_printf(&words, "%s%s", words.length ? ", " : "", notes[i]);
        }
    }
    table_cell(table, words.length ? STYLE_WARNING : STYLE_DIM, "%s",
               words.length ? buffer_text(&words) : "-");
    buffer_free(&words);
}

static void put_device_row(struct table *table, const struct status_node *node, size_t index)
{
    const struct measured_device *device = &node->measured->devices[index];

    table_cell(table, STYLE_PLAIN, "%s", node->object->name);
    if (device->instance < 0) {
        table_cell(table, STYLE_PLAIN, "%d", device->card);
    } else {
        table_cell(table, STYLE_PLAIN, "%d, instance %d", device->card, device->instance);
    }
    put_figure_cell(table, percent(device->use.busy), percent_text);
    put_figure_cell(table, device->use.peak_memory, memory_text);
    put_figure_cell(table, device->capacity > 0 ? device->capacity : NOT_MEASURED, memory_text);
    put_note_cell(table, node, index);
    table_end_row(table);
}

static bool is_listed(const struct status *status, const struct status_node *node, size_t index)
{
    const struct measured_device *device = &node->measured->devices[index];

    if (status_filters_use(status->query)) {
        return status_wanted_devices(status->query, node->notable) & device_bit(index);
    }
    return status->lists_pods || device->is_taken || device->fault ||
           ((node->notable.idle | node->notable.overloaded) & device_bit(index));
}

void put_measured_devices(const struct status *status, bool colour, struct buffer *text)
{
    const bool lists_all = status->lists_pods || status_filters_use(status->query);
    const size_t most = lists_all ? SIZE_MAX : status->query->most_listed;
    struct table table = headed_table(
        colour, (const char *[]){"NODE", "CARD", "BUSY", "GPU MEMORY", "OUT OF", "NOTE", NULL});
    struct buffer rows = {0};
    size_t count = 0;

    for (const struct status_node *node = status->nodes; node < status->nodes + status->node_count;
         node++) {
        for (size_t i = 0; node->measured && i < node->measured->device_count; i++) {
            if (is_listed(status, node, i) && count++ < most) {
                put_device_row(&table, node, i);
            }
        }
    }
    table_finish(&table, &rows);
    if (count > 0) {
        buffer_printf(text, "\n%s:\n%s",
                      status->lists_pods ? "Use of each device" : "Devices to look into",
                      buffer_text(&rows));
    }
    if (count > most) {
        buffer_printf(text, "... and %zu more: -o json lists them all.\n", count - most);
    }
    buffer_free(&rows);
}
