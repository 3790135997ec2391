#include "rebalance_flags.h"

#include <inttypes.h>
#include <math.h>

#include "decode/selector.h"
#include "policy/model/hold.h"

enum {
    DAY = 24 * 3600,
    SHORTEST_HOLD = 3,
    LONGEST_HOLD = LONGEST_HOLD_SECONDS * 2 / 3, /* the rest is for clocks that differ */
};

struct duration_flag {
    const char *name;
    const char *text;
    int64_t *seconds;
    int64_t least;
    int64_t most;
};

enum duration_index {
    MIN_WAIT,
    COOLDOWN,
    HOLD,
    TIMEOUT,
    INTERVAL,
    DURATION_COUNT,
};

static enum exit_code read_duration(const struct invocation *invocation,
                                    const struct duration_flag *flag)
{
    double milliseconds = 0;

    if (!duration_parse(flag->text, &milliseconds) || milliseconds < (double)flag->least * 1000 ||
        milliseconds > (double)flag->most * 1000) {
        return report_usage(invocation,
                            "--%s: expected a duration such as 90s or 5m, from %" PRId64
                            "s to %" PRId64 "m, found \"%s\"",
                            flag->name, flag->least, flag->most / 60, flag->text);
    }
    *flag->seconds = (int64_t)ceil(milliseconds / 1000);
    return EXIT_OK;
}

static enum exit_code check_modes(const struct invocation *invocation,
                                  const struct rebalance_flags *options)
{
    if ((options->applies || options->watches) && options->moves.source.snapshots.count > 0) {
        return report_usage(invocation, "--apply and --watch need a cluster, not --snapshot");
    }
    if (options->metrics_address && !options->watches) {
        return report_usage(invocation, "--metrics-listen needs --watch");
    }
    return EXIT_OK;
}

/* An empty variable in a script must not select every node. */
static enum exit_code read_reconfigurable(const struct invocation *invocation,
                                          struct rebalance_flags *options, const char *text)
{
    struct error error = {"expected a label selector, such as pool=mig"};

    if (!text) {
        return EXIT_OK;
    }
    if (!selector_parse(invocation->arena, text, &options->reconfigurable, &error) ||
        options->reconfigurable.count == 0) {
        return report_usage(invocation, "--reconfigure: %s", error.text);
    }
    options->settings.planning.reconfigurable = &options->reconfigurable;
    return EXIT_OK;
}

static enum exit_code read_values(const struct invocation *invocation,
                                  struct rebalance_flags *options,
                                  const struct duration_flag *durations, const char *rate)
{
    struct rebalance_settings *settings = &options->settings;
    enum exit_code status = move_flags_read(&options->moves, invocation, &settings->planning.advice,
                                            &options->prints_json);

    for (size_t i = 0; i < DURATION_COUNT && status == EXIT_OK; i++) {
        status = read_duration(invocation, &durations[i]);
    }
    if (status == EXIT_OK && (!count_parse(rate, &settings->moves_per_hour) ||
                              settings->moves_per_hour > MOST_MOVES_PER_HOUR)) {
        return report_usage(invocation, "--max-moves-per-hour: expected 0 to %d, found \"%s\"",
                            MOST_MOVES_PER_HOUR, rate);
    }
    return status == EXIT_OK ? check_modes(invocation, options) : status;
}

bool rebalance_flags_parse(struct invocation *invocation, struct rebalance_flags *options)
{
    struct rebalance_settings *settings = &options->settings;
    const char *rate = "20";
    const char *reconfigurable = NULL;
    struct duration_flag durations[DURATION_COUNT] = {
        [MIN_WAIT] = {"min-wait", "5m", &settings->planning.min_wait, 0, 30L * DAY},
        [COOLDOWN] = {"cooldown", "1h", &settings->cooldown, 0, LONGEST_COOLDOWN},
        [HOLD] = {"hold", "30s", &settings->hold, SHORTEST_HOLD, LONGEST_HOLD},
        [TIMEOUT] = {"timeout", "10m", &settings->timeout, 1, DAY},
        [INTERVAL] = {"interval", "30s", &options->interval, 1, DAY},
    };
    const struct flag flags[] = {
        {"apply", NULL, "carry the safe plans out", .enabled = &options->applies},
        {"watch", NULL, "keep running; it evicts only with --apply", .enabled = &options->watches},
        {"consolidate", NULL, "when no pod waits, empty lightly used GPU nodes",
         .enabled = &settings->planning.consolidates},
        {"reconfigure", "LABELS", "may change the MIG layout or sharing of these nodes",
         .text = &reconfigurable},
        MOVE_FLAGS(options->moves),
        {"min-wait", "DURATION", "help only pods that are this old (default 5m)",
         .text = &durations[MIN_WAIT].text},
        {"max-moves-per-hour", "N", "of all rebalancers together (default 20)", .text = &rate},
        {"cooldown", "DURATION", "change no pod or node twice in this (default 1h)",
         .text = &durations[COOLDOWN].text},
        {"timeout", "DURATION", "for a pod or node to be ready (default 10m)",
         .text = &durations[TIMEOUT].text},
        {"hold", "DURATION", "how long a hold outlasts its renewal (default 30s)",
         .text = &durations[HOLD].text},
        {"interval", "DURATION", "between the rounds of --watch (default 30s)",
         .text = &durations[INTERVAL].text},
        {"metrics-listen", "HOST:PORT", "with --watch, for /healthz, /readyz and /metrics",
         .text = &options->metrics_address},
        {0},
    };

    if (!parse_flags(invocation, flags)) {
        return false;
    }
    invocation->status = read_values(invocation, options, durations, rate);
    if (invocation->status == EXIT_OK) {
        invocation->status = read_reconfigurable(invocation, options, reconfigurable);
    }
    return invocation->status == EXIT_OK;
}
