#include "devices.h"

#include <stdlib.h>

#include "base/table.h"
#include "policy/gpu/dra.h"

struct listing {
    struct arena *arena;
    const struct node_info *node;
    const char *namespace_name;
    struct status_device *devices; /* for each of the node's */
};

static void add_holder(void *context, size_t index, const struct pod_info *holder)
{
    struct listing *listing = context;
    struct status_device *report = &listing->devices[index];
    struct pod_list sharers = claim_sharers(listing->node, holder->request, &report->mode);
    const struct pod *pod = holder->pod;

    pod_list_free(&sharers);
    report->is_taken = true;
    if (listing->namespace_name && !same_text(listing->namespace_name, pod->namespace_name)) {
        return;
    }
    const char *path = arena_printf(listing->arena, "%s/%s", pod->namespace_name, pod->name);

    if (names_contain(&report->holders, path)) {
        return;
    }
    const char **items = ARENA_NEW(listing->arena, const char *, report->holders.count + 1);

    for (size_t i = 0; i < report->holders.count; i++) {
        items[i] = report->holders.items[i];
    }
    items[report->holders.count] = path;
    report->holders = (struct names){items, report->holders.count + 1};
}

/* A card is published both as a GPU and for virtual machines. */
static bool are_twins(const struct device *device, const struct device *other)
{
    return other->is_listed_twice &&
           same_text(device_text(device, "uuid"), device_text(other, "uuid"));
}

/* Its card is there only in another form, or it is a form that nobody has asked for. */
static bool is_only_possible(const struct listing *listing, size_t index)
{
    const struct status_device *report = &listing->devices[index];

    if (report->is_taken || device_is_partition(report->device) ||
        report->device->is_listed_twice) {
        return !report->is_taken;
    }
    for (size_t i = 0; i < listing->node->object->devices->count; i++) {
        const struct device *other = listing->devices[i].device;

        if (listing->devices[i].is_taken &&
            ((other->counter_set && other->counter_set == report->device->counter_set) ||
             are_twins(report->device, other))) {
            return true;
        }
    }
    return !report->device->resource || report->device->is_mig_parent;
}

static int by_text(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

void devices_gather(struct status *status, struct status_node *report, const struct node_info *node,
                    const char *namespace_name)
{
    const struct node_devices *offered = node->object->devices;
    struct listing listing = {&status->arena, node, namespace_name,
                              ARENA_NEW(&status->arena, struct status_device, offered->count)};

    for (size_t i = 0; i < offered->count; i++) {
        const struct device *device = offered->items[i];
        const struct pool *pool = device->resource ? node_pool(node, device->resource) : NULL;

        listing.devices[i] =
            (struct status_device){device, .mode = pool ? pool->mode : MODE_UNKNOWN};
    }
    visit_holders(node, add_holder, &listing);
    for (size_t i = 0; i < offered->count; i++) {
        const struct names *holders = &listing.devices[i].holders;

        if (holders->count > 1) {
            qsort((void *)holders->items, holders->count, sizeof *holders->items, by_text);
        }
    }
    report->devices = ARENA_NEW(&status->arena, struct status_device, offered->count);
    for (size_t i = 0; i < offered->count; i++) {
        if (!is_only_possible(&listing, i)) {
            report->devices[report->device_count++] = listing.devices[i];
        }
    }
}

void devices_write_json(const struct status_node *node, struct json_writer *json)
{
    json_begin_array(json, "devices");
    for (size_t i = 0; i < node->device_count; i++) {
        const struct status_device *report = &node->devices[i];

        json_begin_object(json, NULL);
        json_put_string(json, "name", report->device->name);
        json_put_string(json, "mode", mode_name(report->mode));
        json_put_optional(json, "profile", device_text(report->device, "profile"));
        json_put_integer(json, "memoryBytes", device_memory(report->device));
        json_put_bool(json, "tainted", report->device->taint_count > 0);
        json_put_bool(json, "taken", report->is_taken);
        json_begin_array(json, "holders");
        for (size_t holder = 0; holder < report->holders.count; holder++) {
            json_put_string(json, NULL, report->holders.items[holder]);
        }
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_holders_cell(struct table *table, const struct status_device *report)
{
    struct buffer holders = {0};

    for (size_t i = 0; i < report->holders.count; i++) {
        buffer_printf(&holders, "%s%s", i > 0 ? ", " : "", report->holders.items[i]);
    }
    if (holders.length > 0) {
        table_cell(table, STYLE_PLAIN, "%s", buffer_text(&holders));
    } else {
        table_cell(table, STYLE_DIM, "%s", report->is_taken ? "<another namespace>" : "<none>");
    }
    buffer_free(&holders);
}

void devices_write_text(const struct status_node *node, bool colour, struct buffer *text)
{
    struct table table = headed_table(colour, (const char *[]){"DEVICE", "MODE", "HELD BY", NULL});

    for (size_t i = 0; i < node->device_count; i++) {
        const struct status_device *report = &node->devices[i];
        bool is_tainted = report->device->taint_count > 0;

        table_cell(&table, is_tainted ? STYLE_BAD : STYLE_PLAIN, "%s%s", report->device->name,
                   is_tainted ? " (tainted)" : "");
        table_cell(&table, STYLE_PLAIN, "%s", mode_name(report->mode));
        put_holders_cell(&table, report);
        table_end_row(&table);
    }
    buffer_putc(text, '\n');
    table_finish(&table, text);
}
