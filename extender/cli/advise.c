#include "advise.h"

#include <time.h>

#include "base/table.h"
#include "decode/selector.h"
#include "kube/budgets.h"
#include "policy/model/quantity.h"
#include "source.h"

#define NO_BUDGETS_IN_DUMP "the snapshot has none; save it with " ADVISE_DUMP_COMMAND

struct options {
    struct source source;
    struct advice_options request;
    const char *config_path;
    const char *selector;
    bool prints_json;
};

static enum exit_code read_values(const struct invocation *invocation, struct options *options,
                                  const char *output, const char *moves)
{
    const char *selector = options->selector;
    int32_t *most_moves = &options->request.most_moves;
    struct error error;

    if (!read_output_format(invocation, output, &options->prints_json)) {
        return EXIT_USAGE;
    }
    if (moves && (!count_parse(moves, most_moves) || *most_moves > ADVISE_MOST_MOVES)) {
        return report_usage(invocation, "--max-moves: expected 0 to %d, found \"%s\"",
                            ADVISE_MOST_MOVES, moves);
    }
    if (selector && !selector_parse(invocation->arena, selector, &options->request.nodes, &error)) {
        return report_usage(invocation, "--selector: %s", error.text);
    }
    return EXIT_OK;
}

static bool parse_options(struct invocation *invocation, struct options *options)
{
    const char *output = NULL;
    const char *moves = NULL;
    bool all_namespaces = false;
    const struct flag flags[] = {
        SOURCE_FLAGS(options->source),
        {"config", "FILE", "slicewise's config file", .text = &options->config_path},
        {"namespace", "NAME", "help only this namespace's waiting pods (default: all)", 'n',
         .text = &options->request.namespace_name},
        ALL_NAMESPACES_FLAG(all_namespaces),
        {"selector", "LABELS", "change only the nodes with these labels", 'l',
         .text = &options->selector},
        {"max-moves", "N", "most pods to move for one pod or gang (default 4)", .text = &moves},
        {"output", "FORMAT", "text (default) or json", 'o', .text = &output},
        {0},
    };

    if (!parse_flags(invocation, flags)) {
        return false;
    }
    if (all_namespaces) {
        options->request.namespace_name = NULL;
    }
    invocation->status = read_values(invocation, options, output, moves);
    return invocation->status == EXIT_OK;
}

static enum exit_code print_advice(const struct options *options, struct budgets *budgets)
{
    const struct source *source = &options->source;
    struct advice_options request = options->request;
    struct error error = {NO_BUDGETS_IN_DUMP};
    struct buffer output = {0};
    struct advice advice;

    if (source->client) {
        budgets_list(budgets, source->client, &error);
    }
    request.now = time(NULL);
    const struct advice_report report = {&advice, snapshot_config(source->snapshot),
                                         budgets->known ? NULL : error.text};

    advise(source->snapshot, budgets, &request, &advice);
    if (options->prints_json) {
        advice_write_json(&report, &output);
    } else {
        advice_write_text(&report, stream_takes_colour(stdout), &output);
    }
    advice_free(&advice);
    return print_output(&output);
}

static enum exit_code run(struct invocation *invocation)
{
    struct budgets budgets = {0};
    struct options options = {
        .source.other_kinds = {budgets_visit, &budgets},
        .request.most_moves = ADVISE_DEFAULT_MOVES,
    };

    if (!parse_options(invocation, &options)) {
        return invocation->status;
    }
    const struct config *config = load_config_or_report(options.config_path);
    if (!config) {
        return EXIT_FAILED;
    }
    enum exit_code status = source_open(&options.source, invocation, config, SOURCE_READ_ONCE);
    if (status == EXIT_OK) {
        status = source_check_selector(&options.source, &options.request.nodes, options.selector);
    }
    if (status == EXIT_OK) {
        source_note_missing_pods(&options.source);
        status = print_advice(&options, &budgets);
    }
    source_close(&options.source);
    budgets_free(&budgets);
    config_release(config);
    return status;
}

const struct command advise_command = {
    .name = "advise",
    .summary = "Propose MIG layouts, time-slicing and moves that would place waiting pods",
    .details =
        "Changes nothing. Each proposal is simulated through the webhooks' policy, after\n"
        "those before it, and comes with the commands that carry it out. Protected pods\n"
        "are never evicted, and evictions that cost something come last, with their cost.\n\n"
        "Exits with 0 if it ran, with or without proposals; 1 if it could not; 2 on a\n"
        "usage error.\n\n"
        "Examples:\n"
        "  slicewise advise\n"
        "  slicewise advise -n research -l pool=inference -o json\n"
        "  " ADVISE_DUMP_COMMAND " | slicewise advise --snapshot -\n",
    .run = run,
};
