#include <signal.h>

#include "decoder.h"
#include "policy/model/quantity.h"
#include "policy/model/workload.h"

enum {
    DEFAULT_BACKOFF_LIMIT = 6,

    /* How an evicted container ends. */
    EXIT_ON_SIGTERM = 128 + SIGTERM,
    EXIT_ON_SIGKILL = 128 + SIGKILL,
    EXIT_ON_ERROR = 1, /* it caught the signal, and gave up */
    EXIT_UNKNOWN = 0,  /* with any other code, or with none if it had not started */
};

static int32_t as_count(int64_t number)
{
    return (int32_t)min64(max64(number, 0), INT32_MAX);
}

static bool matches_exit_code(const cJSON *requirement, int code)
{
    const cJSON *values = json_array(requirement, "values");
    const cJSON *value = NULL;
    bool is_listed = false;

    cJSON_ArrayForEach(value, values) {
        is_listed = is_listed || json_number(value) == code;
    }
    return code != EXIT_UNKNOWN && is_listed != json_string_is(requirement, "operator", "NotIn");
}

static bool matches_disruption(const cJSON *patterns)
{
    const cJSON *pattern = NULL;

    cJSON_ArrayForEach(pattern, patterns) {
        if (json_string_is(pattern, "type", "DisruptionTarget") &&
            (!json_get(pattern, "status") || json_is_true(pattern, "status"))) {
            return true;
        }
    }
    return false;
}

static enum failure_action action_of(const cJSON *rule)
{
    if (json_string_is(rule, "action", "Ignore")) {
        return FAILURE_IGNORED;
    }
    return json_string_is(rule, "action", "Count") ? FAILURE_COUNTS : FAILURE_FAILS_JOB;
}

/* The first rule that matches decides. A failed index fails the Job once the others end. A rule for
 * one container may not match, so only its harm is counted on. */
static enum failure_action action_on(const cJSON *rules, int exit_code)
{
    const cJSON *rule = NULL;
    enum failure_action worst = FAILURE_IGNORED;

    cJSON_ArrayForEach(rule, rules) {
        const cJSON *on_exit = json_object(rule, "onExitCodes");

        if (!matches_exit_code(on_exit, exit_code) &&
            !matches_disruption(json_array(rule, "onPodConditions"))) {
            continue;
        }
        worst = (enum failure_action)max64(worst, action_of(rule));
        if (!json_string(on_exit, "containerName")) {
            return worst;
        }
    }
    return (enum failure_action)max64(worst, FAILURE_COUNTS);
}

/* The worst, however its containers end. */
static enum failure_action action_on_eviction(const cJSON *spec)
{
    static const int exit_codes[] = {EXIT_ON_SIGTERM, EXIT_ON_SIGKILL, EXIT_ON_ERROR, EXIT_UNKNOWN};
    const cJSON *rules = json_array(json_object(spec, "podFailurePolicy"), "rules");
    enum failure_action worst = FAILURE_IGNORED;

    for (size_t i = 0; i < sizeof exit_codes / sizeof *exit_codes; i++) {
        worst = (enum failure_action)max64(worst, action_on(rules, exit_codes[i]));
    }
    return worst;
}

/* With those that the controller has yet to count. It counts a terminating pod at once, unless it
 * waits for pods to end. */
static int64_t count_failures(const cJSON *spec, const cJSON *status)
{
    const cJSON *uncounted = json_array(json_object(status, "uncountedTerminatedPods"), "failed");
    bool waits = json_get(spec, "podFailurePolicy") ||
                 json_string_is(spec, "podReplacementPolicy", "Failed");

    return as_count(json_integer(status, "failed", 0)) + (int64_t)json_size(uncounted) +
           (waits ? as_count(json_integer(status, "terminating", 0)) : 0);
}

static int64_t read_deadline(const cJSON *spec, const cJSON *status)
{
    int64_t started = json_time(status, "startTime");
    int32_t seconds = as_count(json_integer(spec, "activeDeadlineSeconds", 0));

    return started > 0 && seconds > 0 ? started + seconds : 0;
}

void job_decode(const cJSON *json, struct job_object *job)
{
    const cJSON *metadata = json_object(json, "metadata");
    const cJSON *spec = json_object(json, "spec");
    const cJSON *status = json_object(json, "status");
    const char *name = json_string(metadata, "name");
    int64_t limit =
        json_integer(spec, "backoffLimit",
                     json_get(spec, "backoffLimitPerIndex") ? INT32_MAX : DEFAULT_BACKOFF_LIMIT);

    *job = (struct job_object){
        .workload = workload_id(namespace_of(metadata), "Job", name ? name : ""),
        .deadline = read_deadline(spec, status),
        .pods = as_count(min64(json_integer(spec, "parallelism", 1),
                               json_integer(spec, "completions", INT32_MAX))),
        .succeeded = as_count(json_integer(status, "succeeded", 0)),
        .retries = as_count(as_count(limit) - count_failures(spec, status)),
        .index_retries = as_count(json_integer(spec, "backoffLimitPerIndex", INT32_MAX)),
        .on_eviction = action_on_eviction(spec),
        .is_ending = !json_get(spec, "completions") && json_integer(status, "succeeded", 0) > 0,
        .runs_in_turns =
            json_integer(spec, "completions", 0) > json_integer(spec, "parallelism", 1),
    };
}
