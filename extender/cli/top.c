#include "top.h"

#include "base/table.h"
#include "decode/selector.h"
#include "source.h"

enum {
    DEFAULT_SECONDS = 24 * 3600,
};

struct request {
    struct source source;
    struct top_query query;
    const char *config_path;
    int64_t seconds;
    bool as_json;
    bool omits_headings;
};

/* As kubectl spells them. */
static bool read_view(struct span word, enum top_view *view)
{
    static const char *const words[TOP_VIEW_COUNT][3] = {
        {"pod", "pods", "po"}, {"node", "nodes", "no"}, {"namespace", "namespaces", "ns"}};

    for (*view = 0; *view < TOP_VIEW_COUNT; (*view)++) {
        for (size_t i = 0; i < sizeof *words / sizeof **words; i++) {
            if (span_equals(word, words[*view][i])) {
                return true;
            }
        }
    }
    return false;
}

/* Takes VIEW, VIEW NAME or VIEW/NAME. */
static enum exit_code read_operands(const struct invocation *invocation, struct top_query *query)
{
    const struct names *operands = &invocation->operands;
    const char *first = operands->count > 0 ? operands->items[0] : "pods";
    const char *slash = operands->count == 1 ? strchr(first, '/') : NULL;

    if (!read_view(slash ? (struct span){first, (size_t)(slash - first)} : span_of(first),
                   &query->view)) {
        return report_usage(invocation, "expected pods, nodes or namespaces, found \"%s\"", first);
    }
    query->name = operands->count > 1 ? operands->items[1] : slash ? slash + 1 : NULL;
    return EXIT_OK;
}

static enum exit_code print_top(const struct request *request, const struct measurements *history)
{
    const struct top_query *query = &request->query;
    struct top top = top_gather(request->source.snapshot, history, query);
    const bool is_empty = top.views[query->view].count == 0;
    struct buffer output = {0};

    if (request->as_json) {
        top_write_json(&top, &output);
    } else if (!is_empty) {
        top_write_text(&top, stream_takes_colour(stdout), !request->omits_headings, &output);
    }
    top_free(&top);
    if (is_empty && query->name) {
        buffer_free(&output);
        return report_failure("nothing named %s has GPUs", query->name);
    }
    if (is_empty) {
        report_note(query->view == TOP_NODES ? "no such node has GPUs" : "no such pod holds a GPU");
    }
    return print_output(&output);
}

static enum exit_code measure_and_print(const struct request *request)
{
    const struct measurements *history = source_read_history(&request->source, request->seconds);

    if (!history) {
        return report_failure("top needs --prometheus URL, or prometheus.url in --config; "
                              "\"%s doctor\" looks for a Prometheus and prints the setting",
                              program_name());
    }
    if (history->problem && !history->has_failed) {
        report_note("%s", history->problem);
    }
    const enum exit_code code =
        history->has_failed ? report_failure("%s", history->problem) : print_top(request, history);

    counted_release(history);
    return code;
}

static enum exit_code report(struct request *request, const struct invocation *invocation)
{
    const struct config *config = load_config_or_report(request->config_path);

    if (!config) {
        return EXIT_FAILED;
    }
    enum exit_code code = source_open(&request->source, invocation, config, SOURCE_READ_ONCE);
    if (code == EXIT_OK) {
        source_note_missing_pods(&request->source);
        code = measure_and_print(request);
    }
    source_close(&request->source);
    config_release(config);
    return code;
}

static enum exit_code run(struct invocation *invocation)
{
    struct request request = {.source.prometheus_use = PROMETHEUS_HISTORY,
                              .seconds = DEFAULT_SECONDS};
    struct top_query *query = &request.query;
    const char *selector = "";
    const char *format = NULL;
    const char *since = NULL;
    bool all_namespaces = false;
    struct error error;
    const struct flag flags[] = {
        {"since", "DURATION", "how far back to look, such as 30m or 7d (default 24h)",
         .text = &since},
        {"namespace", "NAME", "only its pods (default: all)", 'n', .text = &query->namespace_name},
        ALL_NAMESPACES_FLAG(all_namespaces),
        {"selector", "LABELS", "only the pods that match; in the view by node, the nodes", 'l',
         .text = &selector},
        {"output", "FORMAT", "text (default) or json", 'o', .text = &format},
        {"no-headers", NULL, "print only the rows", .enabled = &request.omits_headings},
        {"config", "FILE", "the config file that the server uses", .text = &request.config_path},
        PROMETHEUS_FLAGS(request.source),
        SOURCE_FLAGS(request.source),
        {0},
    };

    if (!parse_flags(invocation, flags)) {
        return invocation->status;
    }
    if (!read_output_format(invocation, format, &request.as_json) ||
        !read_since(invocation, since, &request.seconds) ||
        read_operands(invocation, query) != EXIT_OK) {
        return EXIT_USAGE;
    }
    if (!selector_parse(invocation->arena, selector, &query->labels, &error)) {
        return report_usage(invocation, "--selector: %s", error.text);
    }
    query->namespace_name = all_namespaces ? NULL : query->namespace_name;
    return report(&request, invocation);
}

const struct command top_command = {
    .name = "top",
    .operands = "[pods | nodes | namespaces] [NAME]",
    .most_operands = 2,
    .summary = "Show who holds GPUs and how much they use them, the most wasteful first",
    .details = "The figures are dcgm-exporter's, from Prometheus. A pod is idle if every signal\n"
               "was zero for an hour, with enough samples to know.\n\n"
               "Examples:\n"
               "  slicewise top --prometheus service://monitoring/prometheus-operated:9090\n"
               "  slicewise top nodes --config slicewise.yaml\n"
               "  slicewise top namespaces --since 7d --prometheus http://localhost:9090 -o json\n",
    .run = run,
};
