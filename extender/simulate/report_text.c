#include <inttypes.h>

#include "base/table.h"
#include "findings.h"

struct column {
    enum metric metric;
    int decimals;
    const char *heading[2];
    const char *unit; /* NULL ends a list */
};

static const struct column refusal_columns[] = {
    {METRIC_REFUSED, 2, {"GPU DEMAND", "NOT SERVED"}, "%"},
    {METRIC_PODS_SERVED, 1, {"GPU PODS", "SERVED"}, ""},
    {METRIC_LARGE_PODS_REFUSED, 1, {"LARGE PODS", "NOT SERVED"}, ""},
    {METRIC_STRANDED, 1, {"STRANDED", "GPUS"}, ""},
    {METRIC_IDLE_NODES, 1, {"IDLE GPU", "NODES"}, ""},
    {METRIC_SHARERS, 2, {"PODS PER", "SHARED CARD"}, ""},
    {METRIC_UNUSABLE, 1, {"ON UNUSABLE", "DEVICE"}, ""},
    {METRIC_UNMARKED_ON_PARTS, 1, {"UNMARKED", "ON PARTS"}, ""},
    {0},
};

static const struct column wait_columns[] = {
    {METRIC_LARGE_WAIT, 1, {"LARGEST PODS", "WAIT, MINUTES"}, ""},
    {METRIC_WAIT, 1, {"ALL PODS", "WAIT, MINUTES"}, ""},
    {METRIC_REFUSED, 2, {"GPU DEMAND", "NOT SERVED"}, "%"},
    {METRIC_MOVES, 1, {"", "MOVES"}, ""},
    {METRIC_WORK_LOST, 2, {"WORK", "LOST"}, "%"},
    {METRIC_UNUSABLE, 1, {"ON UNUSABLE", "DEVICE"}, ""},
    {METRIC_UNMARKED_ON_PARTS, 1, {"UNMARKED", "ON PARTS"}, ""},
    {0},
};

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void put_headings(struct table *table, const struct column *columns)
{
    for (size_t line = 0; line < 2; line++) {
        table_cell(table, STYLE_DIM, "%s", line == 0 ? "" : "POLICY");
        for (size_t i = 0; columns[i].unit; i++) {
            table_cell(table, STYLE_DIM, "%s", columns[i].heading[line]);
        }
        table_end_row(table);
    }
}

static void put_figure(struct table *table, enum table_style style, const struct column *column,
                       const struct spread *spread)
{
    bool is_wait = column->metric == METRIC_WAIT || column->metric == METRIC_LARGE_WAIT;
    double scale = is_wait ? MINUTE : 1;

    if (spread->count == 0 || (column->metric == METRIC_SHARERS && spread->max == 0)) {
        table_cell(table, style, "-");
    } else if (spread->min == spread->max) {
        table_cell(table, style, "%.*f%s", column->decimals, spread->mean / scale, column->unit);
    } else {
        table_cell(table, style, "%.*f%s ±%.*f", column->decimals, spread->mean / scale,
                   column->unit, column->decimals, spread->stddev / scale);
    }
}

static void put_policy(struct table *table, const struct column *columns,
                       const struct policy *policy, const struct spread *metrics)
{
    enum table_style style = policy->kind == POLICY_SLICEWISE ? STYLE_BOLD : STYLE_PLAIN;

    table_cell(table, style, "%s", policy->name);
    for (size_t i = 0; columns[i].unit; i++) {
        enum metric metric = columns[i].metric;

        if (policy->kind == POLICY_POOLED && metric >= METRIC_IDLE_NODES) {
            table_cell(table, style, "-");
        } else {
            put_figure(table, style, &columns[i], &metrics[metric]);
        }
    }
    table_end_row(table);
}

static void put_as_placed(struct table *table, const struct column *columns,
                          const struct testbed *testbed)
{
    struct outcome outcome = testbed_as_placed(testbed);

    table_cell(table, STYLE_PLAIN, "as placed");
    for (size_t i = 0; columns[i].unit; i++) {
        double value = outcome.metrics[columns[i].metric];

        if (columns[i].metric < METRIC_WRONG_MODE) {
            table_cell(table, STYLE_PLAIN, "-");
        } else {
            put_figure(table, STYLE_PLAIN, &columns[i],
                       &(struct spread){value, 0, value, value, 1});
        }
    }
    table_end_row(table);
}

static void put_comparison(const struct report *report, const struct comparison *comparison,
                           bool colour, struct buffer *output)
{
    const struct study *study = report->study;
    const struct column *columns = study->testbed.queues ? wait_columns : refusal_columns;
    struct table table = {.colour = colour};

    put_headings(&table, columns);
    if (report->replays_own_pods && comparison->load == 0) {
        put_as_placed(&table, columns, &study->testbed);
    }
    for (size_t i = 0; i < study->policy_count; i++) {
        put_policy(&table, columns, &study->policies[i], comparison->metrics[i]);
    }
    buffer_putc(output, '\n');
    table_finish(&table, output);
    buffer_putc(output, '\n');
}

static void put_cluster(const struct testbed *testbed, struct buffer *output)
{
    size_t nodes = 0;
    size_t cards = 0;
    bool has_parts = false;

    FOR_EACH_NODE(node, testbed->cluster) {
        nodes++;
        cards += (size_t)node->cards;
        for (size_t i = 0; i < node->pool_count; i++) {
            has_parts |= node->pools[i].unit_share < 1;
        }
    }
    buffer_printf(output, "Cluster:  %zu node%s with %zu card%s, %s; room for %.6g GPU units\n",
                  nodes, plural(nodes), cards, plural(cards),
                  testbed->keeps_pods ? "as loaded now" : "emptied", testbed_capacity(testbed));
    if (has_parts) {
        buffer_puts(output, "Units:    a card, replica or MIG instance is 1; "
                            "nvidia.com/mig-* counts as its share of a card\n");
    }
}

static void put_scenario(const struct report *report, struct buffer *output)
{
    const struct study *study = report->study;
    const struct workload *source = study->source;

    if (report->sampled_from > 0) {
        buffer_printf(
            output,
            "Sample:   %zu of the cluster's %zu nodes, in proportion to each kind. All counts "
            "below are of\n          this sample. --all-nodes studies the whole cluster, "
            "and takes longer.\n",
            snapshot_node_count(study->testbed.cluster), report->sampled_from);
    }
    put_cluster(&study->testbed, output);
    buffer_printf(output, "Workload: %zu pod%s from the %s, asking for %.6g GPU units\n",
                  source->count, plural(source->count),
                  report->replays_own_pods ? "cluster" : "file", source->gpus);
    if (report->asked.load == 0) {
        buffer_puts(output, "Run:      replayed in order");
    } else {
        buffer_printf(output, "Run:      drawn at random to %.15g%% load%s", report->asked.load,
                      study->churns ? ", with churn" : "");
    }
    buffer_puts(output, study->testbed.queues ? "; pods wait for room" : "");
    if (study->seeds == 1) {
        buffer_printf(output, "; seed %" PRIu64 "\n", study->first_seed);
    } else {
        buffer_printf(output, "; mean of %zu seeds, ±standard deviation where they differ\n",
                      study->seeds);
    }
}

static void put_ignored(const struct study *study, struct buffer *output)
{
    struct ignored ignored[MAX_IGNORED];
    size_t count = find_ignored(study, ignored);

    for (size_t i = 0; i < count; i++) {
        buffer_printf(output, "%-10s%s (%zu %s%s)\n", i == 0 ? "Ignored:" : "", ignored[i].what,
                      ignored[i].count, ignored[i].unit, plural(ignored[i].count));
    }
}

void report_write_text(const struct report *report, bool colour, struct buffer *output)
{
    put_scenario(report, output);
    put_ignored(report->study, output);
    put_comparison(report, &report->asked, colour, output);
    write_verdict(report->study, &report->asked, output);
    if (report->at_full_load.load > 0) {
        buffer_puts(output, "\nToday's pods leave GPUs to spare. With more like them, "
                            "until they ask for every GPU:\n");
        put_comparison(report, &report->at_full_load, colour, output);
        write_verdict(report->study, &report->at_full_load, output);
    }
}
