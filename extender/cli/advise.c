#include "advise.h"

#include <time.h>

#include "base/table.h"
#include "kube/budgets.h"
#include "move_flags.h"

enum {
    DEFAULT_HISTORY_SECONDS = 7 * 24 * 3600,
};

/* NULL without a Prometheus, and if that has just failed. */
static const struct measurements *read_history(const struct source *source, int64_t seconds)
{
    const struct measurements *recent = source->snapshot->measurements;
    const struct measurements *history =
        recent && !recent->has_failed ? source_read_history(source, seconds) : NULL;

    if (history && history->has_failed) {
        report_note("%s; a shorter --since may help", history->problem);
    }
    return history;
}

static enum exit_code print_advice(const struct source *source, struct advice_options options,
                                   int64_t history_seconds, struct budgets *budgets,
                                   bool prints_json)
{
    struct error error = {NO_BUDGETS_IN_DUMP};
    struct buffer output = {0};
    const struct measurements *history = read_history(source, history_seconds);
    struct advice advice;
    struct usage_advice usage;

    if (source->client) {
        budgets_list(budgets, source->client, &error);
    }
    const struct advice_report report = {&advice, snapshot_config(source->snapshot),
                                         budgets->known ? NULL : error.text, &usage};

    options.now = time(NULL);
    advise(source->snapshot, budgets, &options, &advice);
    advise_from_usage(source->snapshot, history, options.namespace_name, &usage);
    if (prints_json) {
        advice_write_json(&report, &output);
    } else {
        advice_write_text(&report, stream_takes_colour(stdout), &output);
    }
    advice_free(&advice);
    usage_advice_free(&usage);
    counted_release(history);
    return print_output(&output);
}

static enum exit_code run(struct invocation *invocation)
{
    struct budgets budgets = {0};
    struct move_flags given = {.source.other_kinds = {budgets_visit, &budgets}};
    const char *since = NULL;
    const struct flag flags[] = {
        MOVE_FLAGS(given),
        {"since", "DURATION", "the history that pod rules rest on (default 7d)", .text = &since},
        {0},
    };
    int64_t history_seconds = DEFAULT_HISTORY_SECONDS;
    struct advice_options options = {0};
    bool prints_json = false;

    if (!parse_flags(invocation, flags)) {
        return invocation->status;
    }
    if (!read_since(invocation, since, &history_seconds)) {
        return EXIT_USAGE;
    }
    enum exit_code status = move_flags_read(&given, invocation, &options, &prints_json);
    if (status == EXIT_OK) {
        status = move_flags_open(&given, invocation, &options, SOURCE_READ_ONCE);
    }
    if (status == EXIT_OK) {
        status = print_advice(&given.source, options, history_seconds, &budgets, prints_json);
    }
    source_close(&given.source);
    budgets_free(&budgets);
    return status;
}

const struct command advise_command = {
    .name = "advise",
    .summary = "Propose MIG layouts, time-slicing and moves that would place waiting pods",
    .details =
        "Changes nothing. Each proposal comes with the commands that carry it out. It is\n"
        "first simulated on the cluster as the earlier proposals leave it. Protected pods\n"
        "are never evicted. Evictions that lose work or cause an outage come last.\n"
        "With Prometheus, it also proposes pod rules for pods that are measured to be small.\n\n"
        "Exits with 0 if it ran, with or without proposals; 1 if it could not; 2 on a\n"
        "usage error.\n\n"
        "Examples:\n"
        "  slicewise advise\n"
        "  slicewise advise -n research -l pool=inference -o json\n"
        "  " ADVISE_DUMP_COMMAND " | slicewise advise --snapshot -\n",
    .run = run,
};
