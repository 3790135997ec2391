#include <inttypes.h>

#include "findings.h"

static const char *const metric_keys[METRIC_STRANDED_BY_CAUSE] = {
    [METRIC_REFUSED] = "refused",
    [METRIC_WHOLE_REFUSED] = "wholeRefused",
    [METRIC_SMALL_PODS_REFUSED] = "smallPodsRefused",
    [METRIC_LARGE_PODS_REFUSED] = "largePodsRefused",
    [METRIC_CPU_PODS_REFUSED] = "cpuPodsRefused",
    [METRIC_HELD_BACK] = "heldBack",
    [METRIC_PODS_SERVED] = "podsServed",
    [METRIC_PODS_RENAMED] = "podsRenamed",
    [METRIC_WRONG_MODE] = "wrongMode",
    [METRIC_SHARERS] = "sharers",
    [METRIC_IDLE_NODES] = "idleNodes",
    [METRIC_STRANDED] = "strandedGPUs",
};

static const char *comma_unless_first(size_t index)
{
    return index > 0 ? "," : "";
}

static void put_spread(struct buffer *output, const char *key, const struct spread *spread)
{
    buffer_printf(output, "\"%s\":{\"mean\":%.4f,\"stddev\":%.4f,\"min\":%.4f,\"max\":%.4f}", key,
                  spread->mean, spread->stddev, spread->min, spread->max);
}

static void put_policy(struct buffer *output, const char *name, const struct spread *metrics)
{
    buffer_puts(output, "{\"name\":");
    buffer_put_json(output, name);
    for (size_t i = 0; i < METRIC_STRANDED_BY_CAUSE; i++) {
        buffer_putc(output, ',');
        put_spread(output, metric_keys[i], &metrics[i]);
    }
    buffer_puts(output, ",\"strandedByCause\":{");
    for (enum stranding cause = 0; cause < STRANDING_COUNT; cause++) {
        buffer_puts(output, comma_unless_first(cause));
        put_spread(output, stranding_code(cause), &metrics[METRIC_STRANDED_BY_CAUSE + cause]);
    }
    buffer_puts(output, "}}");
}

/* Members, without the braces. */
static void put_comparison(struct buffer *output, const struct study *study,
                           const struct comparison *comparison)
{
    struct buffer verdict = {0};

    if (comparison->load > 0) {
        buffer_printf(output, "\"load\":%.15g", comparison->load);
    } else {
        buffer_puts(output, "\"load\":null");
    }
    buffer_puts(output, ",\"policies\":[");
    for (size_t i = 0; i < study->policy_count; i++) {
        buffer_puts(output, comma_unless_first(i));
        put_policy(output, study->policies[i].name, comparison->metrics[i]);
    }
    write_verdict(study, comparison, &verdict);
    buffer_puts(output, "],\"verdict\":");
    buffer_put_json(output, buffer_text(&verdict));
    output->failed |= verdict.failed;
    buffer_free(&verdict);
}

static void put_as_placed(struct buffer *output, const struct testbed *testbed)
{
    struct outcome outcome = testbed_as_placed(testbed);

    buffer_puts(output, ",\"asPlaced\":{");
    for (size_t i = METRIC_WRONG_MODE; i < METRIC_STRANDED_BY_CAUSE; i++) {
        buffer_printf(output, "%s\"%s\":%.4f", comma_unless_first(i - METRIC_WRONG_MODE),
                      metric_keys[i], outcome.metrics[i]);
    }
    buffer_putc(output, '}');
}

static void put_curve(struct buffer *output, const struct report *report)
{
    buffer_puts(output, ",\"curve\":[");
    for (size_t i = 0; i < CURVE_POINTS; i++) {
        buffer_printf(output, "%s{", comma_unless_first(i));
        put_comparison(output, report->study, &report->curve[i]);
        buffer_putc(output, '}');
    }
    buffer_putc(output, ']');
}

static void put_ignored(struct buffer *output, const struct study *study)
{
    struct ignored ignored[MAX_IGNORED];
    size_t count = find_ignored(study, ignored);

    buffer_puts(output, ",\"ignored\":[");
    for (size_t i = 0; i < count; i++) {
        buffer_printf(output, "%s{\"what\":\"%s\",\"%ss\":%zu}", comma_unless_first(i),
                      ignored[i].what, ignored[i].unit, ignored[i].count);
    }
    buffer_putc(output, ']');
}

void report_write_json(const struct report *report, struct buffer *output)
{
    const struct study *study = report->study;

    buffer_printf(output,
                  "{\"capacityGPUs\":%.4f,\"workload\":{\"pods\":%zu,\"gpus\":%.4f},"
                  "\"firstSeed\":%" PRIu64 ",\"seeds\":%zu,\"churn\":%s,",
                  testbed_capacity(&study->testbed), study->source->count, study->source->gpus,
                  study->first_seed, study->seeds, study->churns ? "true" : "false");
    put_comparison(output, study, &report->asked);
    if (report->replays_own_pods) {
        put_as_placed(output, &study->testbed);
    }
    if (report->at_full_load.load > 0) {
        buffer_puts(output, ",\"atFullLoad\":{");
        put_comparison(output, study, &report->at_full_load);
        buffer_putc(output, '}');
    }
    if (report->curve[0].load > 0) {
        put_curve(output, report);
    }
    put_ignored(output, study);
    buffer_puts(output, "}\n");
}
