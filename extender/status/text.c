/* A status for a terminal: the tables of models, nodes and namespaces. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/table.h"
#include "policy/gpu/device_loads.h"
#include "policy/gpu/mig.h"
#include "policy/model/quantity.h"
#include "text_pods.h"
#include "text_use.h"

static const char *const cause_names[STRANDING_COUNT] = {
    [STRANDING_SCATTERED] = "scattered",
    [STRANDING_CPU] = "short of CPU",
    [STRANDING_MEMORY] = "short of memory",
    [STRANDING_MIG_PROFILE] = "unwanted MIG profile",
    [STRANDING_UNHEALTHY] = "unhealthy",
    [STRANDING_POD_LIMIT] = "too many pods",
    [STRANDING_OTHER_RESOURCE] = "short of another resource",
};

static const char *const unavailability_names[UNAVAILABILITY_COUNT] = {
    [UNAVAILABLE_UNHEALTHY] = "unhealthy",
    [UNAVAILABLE_NOMINATED] = "kept for nominated pods",
    [UNAVAILABLE_FOREIGN] = "left to another system",
    [UNAVAILABLE_NOT_OFFERED] = "in no MIG instance or not advertised",
};

/* For %g. */
static double hundredths(double amount)
{
    return round(amount * 100) / 100;
}

static const char *model_text(const char *model)
{
    return *model ? model : "<unknown>";
}

static void put_load_cell(struct table *table, const struct node_info *node,
                          const struct pool *pool)
{
    const struct device_loads loads = device_loads_of(node, pool);
    const char *mark = loads.is_estimated ? "~" : "";
    int64_t most = 0;
    int64_t least = INT32_MAX;

    for (size_t i = 0; i < loads.count; i++) {
        most = max64(most, loads.items[i].pods);
        least = min64(least, loads.items[i].pods);
    }
    if (!pool_is_shared(pool)) {
        table_cell(table, STYLE_DIM, "-");
    } else if (least == most) {
        table_cell(table, STYLE_PLAIN, "%s%" PRId64, mark, most);
    } else {
        table_cell(table, STYLE_PLAIN, "%s%" PRId64 "-%" PRId64, mark, least, most);
    }
}

static void put_pool_row(struct table *table, const struct status_node *node, size_t index,
                         bool has_use)
{
    const struct status_pool *report = &node->pools[index];
    const struct pool *pool = &report->pool;
    const char *state = pool->phantom ? refusal_code(REFUSAL_PHANTOM_DEVICES) : node->state;
    double stranded = hundredths(report->stranded.total);

    table_cell(table, STYLE_PLAIN, "%s", node->object->name);
    table_cell(table, same_text(state, "ready") ? STYLE_PLAIN : STYLE_BAD, "%s", state);
    table_cell(table, STYLE_PLAIN, "%d", node->cards);
    table_cell(table, STYLE_PLAIN, "%s", pool->resource);
    table_cell(table, STYLE_PLAIN, "%s", mode_name(pool->mode));
    table_cell(table, STYLE_PLAIN, "%d", report->counts.used);
    table_cell(table, report->takes_pods ? STYLE_GOOD : STYLE_PLAIN, "%d", report->counts.free);
    put_load_cell(table, node->info, pool);
    if (has_use) {
        put_pool_use_cells(table, node, index);
    }
    table_cell(table, stranded > 0 ? STYLE_WARNING : STYLE_PLAIN, "%g", stranded);
    table_cell(table, STYLE_PLAIN, "%s%s", model_text(node->model), pool->is_vgpu ? " (vGPU)" : "");
    table_end_row(table);
}

/* We cannot see how much of its cards is in use. */
static void put_foreign_row(struct table *table, const struct status_node *node, bool has_use)
{
    const size_t unknown_cells = 4 + (has_use ? USE_COLUMNS : 0);

    table_cell(table, STYLE_PLAIN, "%s", node->object->name);
    table_cell(table, STYLE_PLAIN, "%s", node->state);
    table_cell(table, STYLE_PLAIN, "%d", node->cards);
    table_cell(table, STYLE_PLAIN, "%s", node->pool_count > 0 ? NVIDIA_GPU : "-");
    table_cell(table, STYLE_PLAIN, "%s",
               node->pool_count > 0 ? foreign_system_name(FOREIGN_HAMI) : "-");
    for (size_t i = 0; i < unknown_cells; i++) {
        table_cell(table, STYLE_DIM, "-");
    }
    table_cell(table, STYLE_PLAIN, "%s", model_text(node->model));
    table_end_row(table);
}

static void put_pools(const struct status *status, bool colour, struct buffer *text)
{
    struct table table = {.colour = colour};
    bool has_estimates = false;

    put_headings(&table,
                 (const char *[]){"NODE", "STATE", "CARDS", "RESOURCE", "MODE", "USED", "FREE",
                                  "PODS/DEVICE", NULL},
                 status->has_use, (const char *[]){"STRANDED", "MODEL", NULL});
    for (size_t i = 0; i < status->node_count; i++) {
        const struct status_node *node = &status->nodes[i];

        if (has_only_foreign_cards(node->info)) {
            put_foreign_row(&table, node, status->has_use);
        }
        for (size_t pool = 0; pool < node->pool_count; pool++) {
            if (node->pools[pool].pool.is_foreign) {
                continue;
            }
            put_pool_row(&table, node, pool, status->has_use);
            has_estimates |= device_loads_of(node->info, &node->pools[pool].pool).is_estimated;
        }
    }
    table_finish(&table, text);
    if (has_estimates) {
        buffer_puts(text,
                    "~ is an estimate: the kubelet picks the device, and has not said which.\n");
    }
    if (status->has_use) {
        put_use_legend(status, text);
    }
}

static void put_faults(const struct status *status, bool colour, struct buffer *text)
{
    struct table table =
        headed_table(colour, (const char *[]){"NODE", "STATE", "CAUSE", "MODEL", NULL});

    for (size_t i = 0; i < status->node_count; i++) {
        const struct status_node *node = &status->nodes[i];

        if (node->fault) {
            table_cell(&table, STYLE_PLAIN, "%s", node->object->name);
            table_cell(&table, STYLE_BAD, "%s", node->state);
            table_cell(&table, STYLE_PLAIN, "%s", node->fault);
            table_cell(&table, STYLE_PLAIN, "%s", model_text(node->model));
            table_end_row(&table);
        }
    }
    buffer_printf(text, "%sThe GPUs of these nodes are down:\n", text->length ? "\n" : "");
    table_finish(&table, text);
}

static void put_models(const struct status_model *models, bool colour, struct buffer *text)
{
    struct table table = headed_table(
        colour, (const char *[]){"MODEL", "FREE", "1 GPU", "2 GPUS", "4 GPUS", "8 GPUS", NULL});

    for (const struct status_model *model = models; model; model = model->next) {
        table_cell(&table, STYLE_PLAIN, "%s", model_text(model->name));
        table_cell(&table, STYLE_PLAIN, "%" PRId64, model->free);
        for (size_t size = 0; size < STATUS_POD_SIZES; size++) {
            int64_t now = model->fit_now[size];
            int64_t together = status_fit_together(model, size);

            if (model->fit_if_empty[size] == 0) {
                table_cell(&table, STYLE_DIM, "-");
            } else {
                table_cell(&table, now < together ? STYLE_WARNING : STYLE_PLAIN,
                           "%" PRId64 " of %" PRId64, now, together);
            }
        }
        table_end_row(&table);
    }
    buffer_puts(text, "How many more pods of whole GPUs fit now, out of how many would if no free "
                      "cards were scattered:\n");
    table_finish(&table, text);
    buffer_putc(text, '\n');
}

static void put_wait_cell(struct table *table, int64_t seconds)
{
    const int64_t minute = 60;
    const int64_t hour = 60 * minute;

    if (seconds < 0) {
        table_cell(table, STYLE_DIM, "-");
    } else if (seconds < 2 * minute) {
        table_cell(table, STYLE_PLAIN, "%" PRId64 "s", seconds);
    } else if (seconds < 2 * hour) {
        table_cell(table, STYLE_PLAIN, "%" PRId64 "m", seconds / minute);
    } else {
        table_cell(table, STYLE_PLAIN, "%" PRId64 "h", seconds / hour);
    }
}

static void put_namespaces(const struct status *status, bool colour, struct buffer *text)
{
    struct table table = headed_table(
        colour, (const char *[]){"NAMESPACE", "CARDS", "WAITING", "LONGEST WAIT", "BY MODE", NULL});

    for (size_t i = 0; i < status->namespace_count; i++) {
        const struct status_namespace *use = &status->namespaces[i];
        struct buffer modes = {0};

        for (enum gpu_mode mode = 0; mode < MODE_COUNT; mode++) {
            if (use->held_by_mode[mode] > 0) {
                buffer_printf(&modes, "%s%.12g %s", modes.length ? ", " : "",
                              hundredths(use->held_by_mode[mode]), mode_name(mode));
            }
        }
        table_cell(&table, STYLE_PLAIN, "%s", use->name);
        table_cell(&table, STYLE_PLAIN, "%.12g", hundredths(use->held));
        table_cell(&table, STYLE_PLAIN, "%zu", use->waiting);
        put_wait_cell(&table, use->longest_wait);
        table_cell(&table, STYLE_PLAIN, "%s", modes.length ? buffer_text(&modes) : "-");
        table_end_row(&table);
        buffer_free(&modes);
    }
    buffer_puts(text, "\nUse by namespace:\n");
    table_finish(&table, text);
}

static void put_unavailable(const struct card_counts *counts, struct buffer *text)
{
    const size_t before = text->length;

    for (enum unavailability cause = 0; cause < UNAVAILABILITY_COUNT; cause++) {
        const double cards = hundredths(counts->by_cause[cause]);

        if (cards > 0) {
            buffer_printf(text, "%s%.12g %s", text->length == before ? "Unavailable: " : ", ",
                          cards, unavailability_names[cause]);
        }
    }
    buffer_puts(text, text->length == before ? "" : ".\n");
}

static void put_foreign_cards(const struct status *status, struct buffer *text)
{
    static const char *const phrases[FOREIGN_COUNT] = {
        [FOREIGN_HAMI] = "Shared by HAMi, which alone knows how much is free",
        [FOREIGN_KAI] = "Held for KAI Scheduler to share, and counted as used",
        [FOREIGN_MACHINES] = "Handed to virtual machines",
    };
    double cards[FOREIGN_COUNT] = {0};
    size_t nodes[FOREIGN_COUNT] = {0};

    for (size_t i = 0; i < status->node_count; i++) {
        const struct status_node *node = &status->nodes[i];

        cards[node->foreign_system] +=
            node->held_for_kai + node->counts.by_cause[UNAVAILABLE_FOREIGN];
        nodes[node->foreign_system]++;
    }
    for (enum foreign_system system = FOREIGN_NONE + 1; system < FOREIGN_COUNT; system++) {
        if (cards[system] > 0) {
            buffer_printf(text, "%s: %.12g card%s on %zu node%s.\n", phrases[system],
                          hundredths(cards[system]), hundredths(cards[system]) == 1 ? "" : "s",
                          nodes[system], plural(nodes[system]));
        }
    }
}

static void put_totals(const struct status *status, struct buffer *text)
{
    const struct card_counts *counts = &status->counts;

    buffer_printf(text, "\n%" PRId64 " card%s on %zu node%s: %.12g used, %.12g free, ",
                  status->cards, plural((size_t)status->cards), status->node_count,
                  plural(status->node_count), hundredths(counts->used), hundredths(counts->free));
    if (hundredths(counts->unavailable) > 0) {
        buffer_printf(text, "%.12g unavailable, ", hundredths(counts->unavailable));
    }
    buffer_printf(text, "%.12g stranded\n", hundredths(status->stranded.total));
    for (enum stranding cause = 0; cause < STRANDING_COUNT; cause++) {
        double cards = hundredths(status->stranded.by_cause[cause]);

        if (cards > 0) {
            buffer_printf(text, "  %.12g %s\n", cards, cause_names[cause]);
        }
    }
    put_unavailable(counts, text);
    put_foreign_cards(status, text);
    if (status->idle_devices + status->overloaded_devices > 0) {
        buffer_printf(text, "Devices held and idle: %" PRId64 ". Overloaded: %" PRId64 ".\n",
                      status->idle_devices, status->overloaded_devices);
    }
    double closed = hundredths(status->free_unavailable);
    if (closed > 0) {
        buffer_printf(
            text, "The free cards include %.12g on nodes that take no GPU pods now (see STATE).\n",
            closed);
    }
}

static void put_fits(const struct status_fit *fits, bool has_foreign_cards, bool colour,
                     struct buffer *text)
{
    if (!fits) {
        buffer_printf(text, "\nNo GPU pod fits now%s.\n",
                      has_foreign_cards ? ", other than on another system's cards" : "");
        return;
    }
    struct table table = headed_table(
        colour, (const char *[]){"RESOURCE", "MODE", "UNITS", "CPU", "MEMORY", "NODE", NULL});

    for (const struct status_fit *fit = fits; fit; fit = fit->next) {
        table_cell(&table, STYLE_PLAIN, "%s", fit->pool->resource);
        table_cell(&table, STYLE_PLAIN, "%s", mode_name(fit->pool->mode));
        table_cell(&table, STYLE_PLAIN, "%d", fit->units);
        put_size_cells(&table, fit->node->cpu_free, fit->node->memory_free);
        table_cell(&table, STYLE_PLAIN, "%s", fit->node->object->name);
        table_end_row(&table);
    }
    buffer_puts(text, "\nThe largest pod that still fits:\n");
    table_finish(&table, text);
}

static void put_holds(const struct status *status, struct buffer *text)
{
    for (const struct status_node *node = status->nodes; node < status->nodes + status->node_count;
         node++) {
        if (node->hold) {
            buffer_puts(text, "Rebalance holds ");
            buffer_put_printable(text, node->object->name);
            buffer_puts(text, " for ");
            buffer_put_printable(text, node->hold->reason);
            buffer_printf(text, " until %s.\n", clock_format(node->hold->until).text);
        }
    }
}

static void put_needs_wait(const struct status_node *node, const struct status_pool *report,
                           struct buffer *text)
{
    buffer_puts(text, "Pods with stated needs avoid ");
    buffer_put_printable(text, node->object->name);
    if (report->needs_wait == REFUSAL_SHARING_CHANGED) {
        buffer_puts(text,
                    ": its GPU sharing has changed, and pods from before still hold cards.\n");
    } else if (report->pool.inconsistent) {
        buffer_printf(
            text, ": it advertises %d GPUs, and its labels do not yet say how they are shared.\n",
            report->pool.capacity);
    } else {
        buffer_puts(text, ": nothing says yet whether its GPUs are whole or shared.\n");
    }
}

static void put_changing(const struct status *status, struct buffer *text)
{
    for (const struct status_node *node = status->nodes; node < status->nodes + status->node_count;
         node++) {
        for (size_t i = 0; i < node->pool_count; i++) {
            if (node->pools[i].needs_wait != REFUSAL_NONE) {
                put_needs_wait(node, &node->pools[i], text);
                break;
            }
        }
    }
}

static void put_nodes(const struct status *status, bool colour, struct buffer *text)
{
    bool has_pools = false;
    bool has_faults = false;
    bool has_foreign_cards = false;

    for (size_t i = 0; i < status->node_count; i++) {
        has_pools |= status->nodes[i].pool_count > 0;
        has_foreign_cards |= status->nodes[i].foreign_system != FOREIGN_NONE;
        has_faults |= status->nodes[i].fault != NULL;
    }
    if (has_pools || has_foreign_cards) {
        put_pools(status, colour, text);
        put_holds(status, text);
        put_changing(status, text);
        put_totals(status, text);
        put_measured_devices(status, colour, text);
        put_fits(status->fits, has_foreign_cards, colour, text);
    } else if (status_filters_use(status->query)) {
        buffer_puts(text, "No measured device matches.\n");
    } else if (!has_faults) {
        buffer_puts(text, status->node_count ? "The node has no GPUs.\n" : "No GPU nodes found.\n");
    }
    if (has_faults) {
        put_faults(status, colour, text);
    }
}

void status_write_text(const struct status *status, bool colour, struct buffer *text)
{
    if (status->models && !status->lists_pods) {
        put_models(status->models, colour, text);
    }
    put_nodes(status, colour, text);
    if (status->namespace_count > 0 && !status->lists_pods) {
        put_namespaces(status, colour, text);
    }
    put_pod_tables(status, colour, text);
}
