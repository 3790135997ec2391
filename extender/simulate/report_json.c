#include "base/json_writer.h"
#include "findings.h"

enum {
    DECIMALS = 4,
    LOAD_DIGITS = 15,
};

static const char *const metric_keys[METRIC_STRANDED_BY_CAUSE] = {
    [METRIC_REFUSED] = "refused",
    [METRIC_WHOLE_REFUSED] = "wholeRefused",
    [METRIC_SMALL_PODS_REFUSED] = "smallPodsRefused",
    [METRIC_LARGE_PODS_REFUSED] = "largePodsRefused",
    [METRIC_CPU_PODS_REFUSED] = "cpuPodsRefused",
    [METRIC_HELD_BACK] = "heldBack",
    [METRIC_PODS_SERVED] = "podsServed",
    [METRIC_PODS_RENAMED] = "podsRenamed",
    [METRIC_WAIT] = "waitSeconds",
    [METRIC_LARGE_WAIT] = "largeWaitSeconds",
    [METRIC_MOVES] = "moves",
    [METRIC_WORK_LOST] = "workLost",
    [METRIC_WRONG_MODE] = "wrongMode",
    [METRIC_UNUSABLE] = "onUnusableDevice",
    [METRIC_UNMARKED_ON_PARTS] = "unmarkedOnParts",
    [METRIC_SHARERS] = "sharers",
    [METRIC_IDLE_NODES] = "idleNodes",
    [METRIC_STRANDED] = "strandedGPUs",
};

static void put_spread(struct json_writer *json, const char *key, const struct spread *spread)
{
    json_begin_object(json, key);
    json_put_fixed(json, "mean", spread->mean, DECIMALS);
    json_put_fixed(json, "stddev", spread->stddev, DECIMALS);
    json_put_fixed(json, "min", spread->min, DECIMALS);
    json_put_fixed(json, "max", spread->max, DECIMALS);
    json_end_object(json);
}

static void put_policy(struct json_writer *json, const char *name, const struct spread *metrics)
{
    json_begin_object(json, NULL);
    json_put_string(json, "name", name);
    for (size_t i = 0; i < METRIC_STRANDED_BY_CAUSE; i++) {
        put_spread(json, metric_keys[i], &metrics[i]);
    }
    json_begin_object(json, "strandedByCause");
    for (enum stranding cause = 0; cause < STRANDING_COUNT; cause++) {
        put_spread(json, stranding_code(cause), &metrics[METRIC_STRANDED_BY_CAUSE + cause]);
    }
    json_end_object(json);
    json_end_object(json);
}

/* Members, without the braces. */
static void put_comparison(struct json_writer *json, const struct study *study,
                           const struct comparison *comparison)
{
    struct buffer verdict = {0};

    if (comparison->load > 0) {
        json_put_number(json, "load", comparison->load, LOAD_DIGITS);
    } else {
        json_put_null(json, "load");
    }
    json_begin_array(json, "policies");
    for (size_t i = 0; i < study->policy_count; i++) {
        put_policy(json, study->policies[i].name, comparison->metrics[i]);
    }
    json_end_array(json);
    write_verdict(study, comparison, &verdict);
    json_put_string(json, "verdict", buffer_text(&verdict));
    buffer_free(&verdict);
}

static void put_as_placed(struct json_writer *json, const struct testbed *testbed)
{
    struct outcome outcome = testbed_as_placed(testbed);

    json_begin_object(json, "asPlaced");
    for (size_t i = METRIC_WRONG_MODE; i < METRIC_STRANDED_BY_CAUSE; i++) {
        json_put_fixed(json, metric_keys[i], outcome.metrics[i], DECIMALS);
    }
    json_end_object(json);
}

static void put_curve(struct json_writer *json, const struct report *report)
{
    json_begin_array(json, "curve");
    for (size_t i = 0; i < CURVE_POINTS; i++) {
        json_begin_object(json, NULL);
        put_comparison(json, report->study, &report->curve[i]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_ignored(struct json_writer *json, const struct study *study)
{
    struct ignored ignored[MAX_IGNORED];
    size_t count = find_ignored(study, ignored);
    struct buffer units = {0};

    json_begin_array(json, "ignored");
    for (size_t i = 0; i < count; i++) {
        buffer_clear(&units);
        buffer_printf(&units, "%ss", ignored[i].unit);
        json_begin_object(json, NULL);
        json_put_string(json, "what", ignored[i].what);
        json_put_unsigned(json, buffer_text(&units), ignored[i].count);
        json_end_object(json);
    }
    json_end_array(json);
    buffer_free(&units);
}

static void put_study(struct json_writer *json, const struct study *study)
{
    json_put_fixed(json, "capacityGPUs", testbed_capacity(&study->testbed), DECIMALS);
    json_begin_object(json, "workload");
    json_put_unsigned(json, "pods", study->source->count);
    json_put_fixed(json, "gpus", study->source->gpus, DECIMALS);
    json_end_object(json);
    json_put_unsigned(json, "firstSeed", study->first_seed);
    json_put_unsigned(json, "seeds", study->seeds);
    json_put_bool(json, "churn", study->churns);
    json_put_bool(json, "queue", study->testbed.queues);
}

void report_write_json(const struct report *report, struct buffer *output)
{
    const struct study *study = report->study;
    struct json_writer json = {.output = output};

    json_begin_object(&json, NULL);
    if (report->sampled_from > 0) {
        json_begin_object(&json, "sample");
        json_put_unsigned(&json, "nodes", snapshot_node_count(study->testbed.cluster));
        json_put_unsigned(&json, "of", report->sampled_from);
        json_end_object(&json);
    }
    put_study(&json, study);
    put_comparison(&json, study, &report->asked);
    if (report->replays_own_pods) {
        put_as_placed(&json, &study->testbed);
    }
    if (report->at_full_load.load > 0) {
        json_begin_object(&json, "atFullLoad");
        put_comparison(&json, study, &report->at_full_load);
        json_end_object(&json);
    }
    if (report->curve[0].load > 0) {
        put_curve(&json, report);
    }
    put_ignored(&json, study);
    json_end_object(&json);
    buffer_putc(output, '\n');
}
