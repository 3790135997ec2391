#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "base/table.h"
#include "decode/budgets.h"
#include "decode/mig_configs.h"
#include "http.h"
#include "rebalance_flags.h"

enum {
    SYNC_POLL_MS = 20,
};

struct session {
    struct rebalance_flags options;
    struct budgets dumped_budgets;
    struct mig_configs dumped_mig_configs;
    struct rebalancer *rebalancer;
    struct metrics *metrics;

    /* With -o json and without --watch, the one document that is printed at the end. */
    struct buffer document;
    struct json_writer json;
};

static void print_step(void *context, const struct rebalance_step *step,
                       const struct rebalance_counts *counts)
{
    struct session *state = context;
    const struct rebalance_flags *options = &state->options;
    struct buffer line = {0};

    metrics_set_rebalance(state->metrics, counts);
    if (options->prints_json && !options->watches) {
        rebalance_write_step_json(step, &state->json);
        return;
    }
    if (options->prints_json) {
        rebalance_write_step_json(step, &(struct json_writer){.output = &line});
    } else {
        buffer_printf(&line, "%s  ", clock_format(step->time).text);
        buffer_put_printable(&line, step->text);
    }
    buffer_putc(&line, '\n');
    print_output(&line);
}

/* As JSON it begins the document, up to its steps. */
static void write_plans(struct session *state, struct buffer *output)
{
    struct rebalance_report report;

    rebalancer_report(state->rebalancer, &report);
    if (state->options.prints_json) {
        state->json = (struct json_writer){.output = output};
        json_begin_object(&state->json, NULL);
        rebalance_write_json(&report, &state->json);
        json_begin_array(&state->json, "steps");
    } else {
        rebalance_write_text(&report, stream_takes_colour(stdout), output);
        if (!state->options.applies && report.advice.plan_count > 0 &&
            !report.advice.plans[0].is_costly) {
            buffer_puts(output, "Nothing was changed. Add --apply to carry it out.\n");
        }
    }
    rebalance_report_free(&report);
}

static void end_document(struct session *state)
{
    if (state->options.prints_json) {
        json_end_array(&state->json);
        json_end_object(&state->json);
        buffer_putc(state->json.output, '\n');
    }
}

static enum exit_code run_once(struct session *state)
{
    static const enum exit_code codes[REBALANCE_OUTCOME_COUNT] = {
        [REBALANCE_DONE] = EXIT_OK,
        [REBALANCE_STOPPED] = EXIT_PROBLEM,
        [REBALANCE_FAILED] = EXIT_FAILED,
    };
    enum exit_code status = EXIT_OK;

    write_plans(state, &state->document);
    if (!state->options.prints_json) {
        status = print_output(&state->document);
    }
    if (status == EXIT_OK && state->options.applies) {
        status = codes[rebalancer_run(state->rebalancer)];
    }
    end_document(state);
    return print_output(&state->document) == EXIT_OK ? status : EXIT_FAILED;
}

/* Only when they differ from the last. */
static void print_new_plans(struct session *state)
{
    struct buffer plans = {0};

    write_plans(state, &plans);
    end_document(state);
    if (!same_text(buffer_text(&plans), buffer_text(&state->document))) {
        buffer_free(&state->document);
        buffer_puts(&state->document, buffer_text(&plans));
        print_output(&plans);
    }
    buffer_free(&plans);
}

static void watch(struct session *state)
{
    do {
        if (state->options.applies) {
            rebalancer_run(state->rebalancer);
        } else {
            print_new_plans(state);
        }
        metrics_set_rebalance(state->metrics, rebalancer_counts(state->rebalancer));
    } while (rebalancer_rest(state->rebalancer, state->options.interval * 1000));
}

/* A service waits for the API server. A command gives up after the first list that fails. */
static bool wait_for_cache(struct session *state)
{
    struct cache *cache = state->options.moves.source.cache;

    while (!cache_is_synced(cache)) {
        const struct informer_status nodes = cache_feed_status(cache, FEED_NODES);
        const struct informer_status pods = cache_feed_status(cache, FEED_PODS);
        bool has_failed = (nodes.tried && !nodes.synced) || (pods.tried && !pods.synced);

        if ((has_failed && !state->options.watches) ||
            !rebalancer_rest(state->rebalancer, SYNC_POLL_MS)) {
            return false;
        }
    }
    return true;
}

static enum exit_code run_service(struct session *state)
{
    const struct listener listener = {"metrics", state->options.metrics_address, ROUTES_MONITORING,
                                      .tls_mode = TLS_OFF};
    struct http_server *server = NULL;
    struct error error;

    metrics_set_rebalance(state->metrics, rebalancer_counts(state->rebalancer));
    struct cycle *cycle = cycle_start(state->options.moves.source.cache, NULL, &error);

    if (listener.address) {
        server = http_start(&listener, cycle, state->metrics, &error);
    }
    const bool has_failed = listener.address && !server;

    if (!has_failed && wait_for_cache(state)) {
        watch(state);
    }
    http_stop(server);
    cycle_stop(cycle);
    return has_failed ? report_failure("%s", error.text) : EXIT_OK;
}

static enum exit_code run_command(struct session *state)
{
    struct move_flags *moves = &state->options.moves;
    struct source *source = &moves->source;

    if (!wait_for_cache(state)) {
        return report_failure("cannot list the nodes and pods");
    }
    if (!source->snapshot) {
        source->snapshot = cache_snapshot(source->cache);
        if (source_check_selector(source, &state->options.settings.planning.advice.nodes,
                                  moves->selector) != EXIT_OK) {
            return EXIT_FAILED;
        }
    }
    return run_once(state);
}

static enum exit_code open_and_run(const struct invocation *invocation, struct session *state)
{
    struct rebalance_flags *options = &state->options;
    const struct source *source = &options->moves.source;
    bool is_live = options->applies || options->watches;

    log_configure(LOG_WARN, options->prints_json && options->watches ? LOG_AS_JSON : LOG_AS_TEXT);
    if (is_live) {
        signals_block();
    }
    enum exit_code status =
        move_flags_open(&options->moves, invocation, &options->settings.planning.advice,
                        is_live ? SOURCE_WATCH_IN_FULL : SOURCE_READ_ONCE);
    if (status != EXIT_OK) {
        return status;
    }
    state->metrics = metrics_new();
    state->rebalancer = rebalancer_new(
        &options->settings,
        (struct rebalancer_wiring){source->cache, source->client, &state->dumped_budgets,
                                   &state->dumped_mig_configs, print_step, state});
    status = options->watches ? run_service(state) : run_command(state);
    rebalancer_free(state->rebalancer);
    metrics_free(state->metrics);
    return status;
}

static bool take_dumped(void *context, const struct dump_item *item, struct error *error)
{
    struct session *state = context;

    if (same_text(item->kind, "ConfigMap")) {
        mig_configs_add_map(&state->dumped_mig_configs, item->object);
    }
    return budgets_visit(&state->dumped_budgets, item, error);
}

static enum exit_code run(struct invocation *invocation)
{
    struct session state = {0};

    state.options.moves.source.other_kinds = (struct dump_hook){take_dumped, &state};
    state.options.moves.source.has_deployments = true;
    if (!rebalance_flags_parse(invocation, &state.options)) {
        return invocation->status;
    }
    enum exit_code status = open_and_run(invocation, &state);
    source_close(&state.options.moves.source);
    budgets_free(&state.dumped_budgets);
    arena_free(&state.dumped_mig_configs.arena);
    buffer_free(&state.document);
    return status;
}

const struct command rebalance_command = {
    .name = "rebalance",
    .summary = "Move pods that are safe to move, so that waiting pods get room",
    .details = "Prints its plans and changes nothing, unless --apply is given. It starts a\n"
               "Deployment's new replica before it evicts the old one. Other pods move only if\n"
               "they are marked slicewise/movable. The freed room is held for the waiting pod.\n\n"
               "Exits with 0 if it printed its plans, or carried out all that it could; 1 if it\n"
               "could not run or a request failed; 2 on a usage error; 3 if it stopped early.\n\n"
               "Examples:\n"
               "  slicewise rebalance\n"
               "  slicewise rebalance --apply -n research --min-wait 1m\n"
               "  slicewise rebalance --apply --reconfigure pool=mig\n"
               "  slicewise rebalance --apply --watch --consolidate --metrics-listen :10289\n",
    .run = run,
};
