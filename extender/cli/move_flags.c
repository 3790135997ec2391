#include "move_flags.h"

#include "decode/selector.h"

enum exit_code move_flags_read(const struct move_flags *flags, const struct invocation *invocation,
                               struct advice_options *options, bool *prints_json)
{
    const char *moves = flags->most_moves;
    struct error error;

    options->namespace_name = flags->all_namespaces ? NULL : flags->namespace_name;
    options->most_moves = ADVISE_DEFAULT_MOVES;
    if (!read_output_format(invocation, flags->output, prints_json)) {
        return EXIT_USAGE;
    }
    if (moves &&
        (!count_parse(moves, &options->most_moves) || options->most_moves > ADVISE_MOST_MOVES)) {
        return report_usage(invocation, "--max-moves: expected 0 to %d, found \"%s\"",
                            ADVISE_MOST_MOVES, moves);
    }
    if (flags->selector &&
        !selector_parse(invocation->arena, flags->selector, &options->nodes, &error)) {
        return report_usage(invocation, "--selector: %s", error.text);
    }
    return EXIT_OK;
}

enum exit_code move_flags_open(struct move_flags *flags, const struct invocation *invocation,
                               const struct advice_options *options, enum source_use use)
{
    const struct config *config = load_config_or_report(flags->config_path);

    if (!config) {
        return EXIT_FAILED;
    }
    flags->source.prometheus_use = PROMETHEUS_RECENT;
    enum exit_code status = source_open(&flags->source, invocation, config, use);
    config_release(config);

    /* A pool may have no nodes at the moment, and that is no reason for a service to end. */
    if (status != EXIT_OK || use != SOURCE_READ_ONCE) {
        return status;
    }
    status = source_check_selector(&flags->source, &options->nodes, flags->selector);
    if (status == EXIT_OK) {
        source_note_missing_pods(&flags->source);
        source_note_missing_workloads(&flags->source);
    }
    return status;
}
