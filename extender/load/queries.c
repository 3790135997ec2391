/* Every query has one shape. A function is applied to each metric that may carry the figure, and
 * the results are grouped by device, or by device and pod. The grouping merges the series that a
 * restart, a relabelling or a new pod has split. */
#include "queries.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "policy/model/measurements.h"

#define DEVICE NODE_LABEL ", gpu, GPU_I_ID, GPU_I_PROFILE"
#define POD DEVICE ", " NAMESPACE_LABEL ", " POD_LABEL ", vgpu"

enum {
    STALE_SECONDS = 150,
    FRESH_FAULT_SECONDS = 3600,
    LEAST_IDLE_MINUTES = 54, /* of the 60, that must have a sample close by */
    MOST_STEPS = 240,
};

/* Exporter 4.9 renamed the metrics and changed their units. A list ends with a NULL name. */
struct metric {
    const char *name;
    const char *scale;
    const char *matcher; /* may be NULL */
};

#define FIELD(name) "DCGM_FI_" name
#define FROM_MIB " * 1048576"
#define FROM_PERCENT " / 100"

/* Under MIG these are absent, or 0 whatever the load. */
#define UTILIZATION(matcher)                                                                       \
    {FIELD("DEV_GPU_UTIL"), FROM_PERCENT, "GPU_I_ID=\"\"" matcher},                                \
    {                                                                                              \
        FIELD("DEV_GPU_UTIL_RATIO"), "", "GPU_I_ID=\"\"" matcher                                   \
    }

/* These can stick at 0, and a replica's series is only a copy of its device's. */
#define ENGINE(matcher)                                                                            \
    {FIELD("PROF_GR_ENGINE_ACTIVE"), "", matcher},                                                 \
    {                                                                                              \
        FIELD("PROF_GR_ENGINE_UTIL_RATIO"), "", matcher                                            \
    }

static const struct metric used[] = {
    {FIELD("DEV_FB_USED"), FROM_MIB, NULL}, {FIELD("DEV_FB_USED_BYTES"), "", NULL}, {0}};
static const struct metric unused[] = {
    {FIELD("DEV_FB_FREE"), FROM_MIB, NULL}, {FIELD("DEV_FB_FREE_BYTES"), "", NULL}, {0}};
static const struct metric device_busy[] = {UTILIZATION(""), ENGINE(NULL), {0}};
static const struct metric pod_busy[] = {UTILIZATION(""), ENGINE("vgpu=\"\""), {0}};
static const struct metric replica_busy[] = {UTILIZATION(",vgpu!=\"\""), {0}};
static const struct metric any_activity[] = {
    UTILIZATION(""),
    ENGINE(NULL),
    {FIELD("PROF_PIPE_TENSOR_ACTIVE"), "", NULL},
    {FIELD("PROF_TENSOR_UTIL_RATIO"), "", NULL},
    {FIELD("PROF_DRAM_ACTIVE"), "", NULL},
    {FIELD("PROF_DRAM_UTIL_RATIO"), "", NULL},
    {FIELD("DEV_MEM_COPY_UTIL"), "", NULL},
    {FIELD("DEV_ENC_UTIL"), "", NULL},
    {FIELD("DEV_DEC_UTIL"), "", NULL},
    {0},
};
static const struct metric xid[] = {
    {FIELD("DEV_XID_ERRORS"), "", NULL}, {FIELD("DEV_XID_ERROR"), "", NULL}, {0}};
static const struct metric row_remap[] = {
    {FIELD("DEV_ROW_REMAP_FAILURE"), "", NULL}, {FIELD("DEV_ROW_REMAP_FAILED"), "", NULL}, {0}};

/* DCGM's value for "blank" is near 2^63. */
#define IS_NOT_BLANK " < 1e15"

struct query {
    struct arena *arena;
    const char *matchers; /* each followed by a comma */
    int64_t period;       /* seconds, like the next */
    int64_t step;         /* of a subquery */
};

#define TEXT(query, ...) arena_printf((query)->arena, __VA_ARGS__)

static const char *selector(const struct query *query, const struct metric *metric)
{
    return TEXT(query, "%s{%s%s}", metric->name, query->matchers,
                metric->matcher ? metric->matcher : "");
}

/* A later source overrides an earlier one. Prometheus puts "exported_" before the exporter's own
 * labels where its target has the same. The sources stay, or two series could become alike. */
static const char *with_common_labels(const struct query *query, const char *series, bool has_pods)
{
    static const struct label copies[] = {
        {NODE_LABEL, "Hostname"},
        {NODE_LABEL, "hostname"},
        {NODE_LABEL, "node"},
        {POD_LABEL, "pod"},
        {POD_LABEL, "exported_pod"},
        {NAMESPACE_LABEL, "namespace"},
        {NAMESPACE_LABEL, "exported_namespace"},
    };

    for (size_t i = 0; i < sizeof copies / sizeof *copies; i++) {
        if (has_pods || same_text(copies[i].key, NODE_LABEL)) {
            series = TEXT(query, "label_replace(%s,\"%s\",\"$1\",\"%s\",\"(.+)\")", series,
                          copies[i].key, copies[i].value);
        }
    }
    return series;
}

/* What is done with each metric, and how the results are merged. */
struct aggregate {
    const char *operator_;
    const char *grouping;
    const struct metric *metrics;
    const char *function; /* over time; NULL for the latest sample, unless that is stale */
    int64_t range;        /* seconds */
    int64_t offset;       /* seconds */
};

static const char *term_of(const struct query *query, const struct aggregate *aggregate,
                           const struct metric *metric)
{
    const char *series = selector(query, metric);

    if (!aggregate->function) {
        return TEXT(query, "(%s and time() - timestamp(%s) < %d)%s", series, series, STALE_SECONDS,
                    metric->scale);
    }
    return TEXT(query, "%s_over_time(%s[%" PRId64 "s]%s)%s", aggregate->function, series,
                aggregate->range,
                aggregate->offset ? TEXT(query, " offset %" PRId64 "s", aggregate->offset) : "",
                same_text(aggregate->function, "count") ? "" : metric->scale);
}

/* `or` would drop one of two terms with the same labels, so each gets a label of its own. */
static const char *over(const struct query *query, struct aggregate aggregate)
{
    const char *terms = "";

    for (const struct metric *metric = aggregate.metrics; metric->name; metric++) {
        terms = TEXT(query, "%s%slabel_replace(%s" IS_NOT_BLANK ",\"term\",\"%td\",\"\",\"\")",
                     terms, *terms ? " or " : "", term_of(query, &aggregate, metric),
                     metric - aggregate.metrics);
    }
    return TEXT(query, "%s by (%s) (%s)", aggregate.operator_, aggregate.grouping,
                with_common_labels(query, terms, strstr(aggregate.grouping, POD_LABEL) != NULL));
}

static const char *latest(const struct query *query, const char *grouping,
                          const struct metric *metrics)
{
    return over(query, (struct aggregate){"max", grouping, .metrics = metrics});
}

static const char *peak(const struct query *query, const char *grouping,
                        const struct metric *metrics, int64_t range)
{
    return over(query, (struct aggregate){"max", grouping, metrics, "max", .range = range});
}

static const char *total(const struct query *query, const char *grouping,
                         const struct metric *metrics, const char *function, int64_t range)
{
    return over(query, (struct aggregate){"sum", grouping, metrics, function, .range = range});
}

/* The highest of the metrics' means. A device's own series is apart from its replicas'. */
static const char *mean(const struct query *query, const char *grouping,
                        const struct metric *metrics)
{
    const char *by_term = TEXT(query, "%s, vgpu, term", grouping);

    return TEXT(query, "max by (%s) (%s / %s)", grouping,
                total(query, by_term, metrics, "sum", query->period),
                total(query, by_term, metrics, "count", query->period));
}

/* The gauge holds the last code for ever, and has no series before the first. So a code is fresh if
 * the gauge has changed or appeared lately, and had another before. A later code can hide a worse
 * one, so the highest counts too. */
static const char *faults(const struct query *query)
{
    const int64_t range = FRESH_FAULT_SECONDS;
    const char *codes =
        TEXT(query, "(%s or label_replace(%s,\"term\",\"max\",\"\",\"\"))",
             latest(query, DEVICE ", err_code", xid), peak(query, DEVICE ", err_code", xid, range));
    const char *has_changed = TEXT(
        query, "(%s > %s or %s < %s)", peak(query, DEVICE, xid, range),
        over(query, (struct aggregate){"min", DEVICE, xid, "min", .range = range}),
        total(query, DEVICE, xid, "count", range), total(query, DEVICE, unused, "count", range));
    const char *before =
        over(query, (struct aggregate){"max", DEVICE, xid, "last", STALE_SECONDS, range});

    return TEXT(query,
                "(%s > 0 and on (" DEVICE ") %s unless %s == on (" DEVICE ") group_left () %s) or "
                "label_replace((%s > 0) * 0 + %d,\"term\",\"remap\",\"\",\"\")",
                codes, has_changed, codes, before, latest(query, DEVICE, row_remap),
                FAULT_ROW_REMAP);
}

static const char *steps_with_samples(const struct query *query, const char *grouping,
                                      const struct metric *metrics, int64_t period, int64_t step)
{
    const int64_t longest_gap = 120;

    return TEXT(query, "count_over_time((%s)[%" PRId64 "s:%" PRId64 "s])",
                peak(query, grouping, metrics, max64(step, longest_gap)), period, step);
}

static const char *idle(const struct query *query, const char *grouping,
                        const struct metric *all_zero, const struct metric *sampled)
{
    return TEXT(query, "(%s == 0 and %s >= %d)", peak(query, grouping, all_zero, IDLE_SECONDS),
                steps_with_samples(query, grouping, sampled, IDLE_SECONDS, 60), LEAST_IDLE_MINUTES);
}

static const char *sampled_seconds(const struct query *query, const char *grouping,
                                   const struct metric *metrics)
{
    return TEXT(query, "%s * %" PRId64,
                steps_with_samples(query, grouping, metrics, query->period, query->step),
                query->step);
}

/* Subqueries step on round times, so the first part covers the time since the last of those. */
static const char *seconds_since_busy(const struct query *query, const char *grouping,
                                      const struct metric *metrics)
{
    const char *was_busy = TEXT(query, "(%s > 0)", peak(query, grouping, metrics, query->step));

    return TEXT(query, "(%s * 0 or time() - max_over_time(timestamp%s[%" PRId64 "s:%" PRId64 "s]))",
                was_busy, was_busy, query->period, query->step);
}

static const char *expression_of(const struct query *query, enum figure figure)
{
    switch (figure) {
    case FIGURE_MEMORY:
        return latest(query, POD ", UUID", used);
    case FIGURE_PEAK_MEMORY:
        return peak(query, POD, used, query->period);
    case FIGURE_CAPACITY:
        return TEXT(query, "%s + %s", latest(query, DEVICE, used),
                    over(query, (struct aggregate){"min", DEVICE, .metrics = unused}));
    case FIGURE_BUSY:
        return TEXT(query, "%s and %s", mean(query, DEVICE, device_busy),
                    latest(query, DEVICE, device_busy));
    case FIGURE_FAULT:
        return faults(query);
    case FIGURE_IDLE:
        return TEXT(query, "%s or %s", idle(query, DEVICE, any_activity, device_busy),
                    idle(query, POD, replica_busy, replica_busy));
    case FIGURE_PEAK_BUSY:
        return peak(query, DEVICE, device_busy, query->period);
    case FIGURE_SAMPLED_SECONDS:
        return sampled_seconds(query, DEVICE, device_busy);
    case FIGURE_SECONDS_SINCE_BUSY:
        return TEXT(query, "%s or %s", seconds_since_busy(query, DEVICE, any_activity),
                    seconds_since_busy(query, POD, replica_busy));
    case FIGURE_POD_BUSY:
        return mean(query, POD, pod_busy);
    case FIGURE_POD_PEAK_BUSY:
        return peak(query, POD, pod_busy, query->period);
    default:
        return sampled_seconds(query, POD, pod_busy);
    }
}

/* PromQL reads a string as JSON writes it. */
const char *query_for(struct arena *arena, enum figure figure, int64_t period_seconds,
                      const struct labels *labels)
{
    struct buffer matchers = {0};

    for (size_t i = 0; i < labels->count; i++) {
        buffer_printf(&matchers, "%s=", labels->items[i].key);
        buffer_put_json(&matchers, labels->items[i].value);
        buffer_putc(&matchers, ',');
    }
    const struct query query = {arena, buffer_text(&matchers), period_seconds,
                                min64(max64(period_seconds / MOST_STEPS, 60), period_seconds)};
    const char *expression = expression_of(&query, figure);

    buffer_free(&matchers);
    return expression;
}
