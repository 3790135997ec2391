#include "status.h"

#include "base/table.h"
#include "decode/selector.h"
#include "source.h"

enum {
    PODS_ON_A_SCREEN = 20,
};

struct request {
    struct source source;
    struct status_query query;
    const char *config_path;
    const char *selector;
    const char *format;
    bool as_json;
    bool as_html;
    bool all_namespaces;
};

static void write_page(const struct request *request, const struct status *status,
                       struct buffer *html)
{
    const struct source *source = &request->source;
    struct buffer cluster = {0};

    if (source->client) {
        buffer_puts(&cluster, kube_client_server(source->client));
    }
    if (source->context) {
        buffer_printf(&cluster, " (context %s)", source->context);
    }
    for (size_t i = 0; i < source->snapshots.count; i++) {
        const char *path = source->snapshots.items[i];

        buffer_printf(&cluster, "%s%s", i == 0 ? "the snapshot " : ", ",
                      same_text(path, "-") ? "on standard input" : path);
    }
    const struct status_origin origin = {buffer_text(&cluster), request->selector, &request->query};
    status_write_saved_page(status, &origin, html);
    buffer_free(&cluster);
}

static enum exit_code print_status(const struct request *request, const struct status *status)
{
    struct buffer output = {0};

    if (status_filters_use(&request->query) && !status->has_use) {
        return report_failure("--idle and --overloaded need measurements%s",
                              status->snapshot->measurements
                                  ? ", and there are none"
                                  : ": give --prometheus URL, or prometheus.url in --config");
    }
    if (request->query.node && status->node_count == 0) {
        return report_failure("no node is named %s", request->query.node);
    }
    if (request->as_html) {
        write_page(request, status, &output);
    } else if (request->as_json) {
        status_write_json(status, &output);
    } else {
        status_write_text(status, stream_takes_colour(stdout), &output);
    }
    enum exit_code code = print_output(&output);
    return code == EXIT_OK && status->breaches.total > 0 ? EXIT_PROBLEM : code;
}

static enum exit_code report(struct request *request, const struct invocation *invocation)
{
    const struct config *config = load_config_or_report(request->config_path);
    struct status status = {0};

    if (!config) {
        return EXIT_FAILED;
    }
    enum exit_code code = source_open(&request->source, invocation, config, SOURCE_READ_ONCE);
    if (code == EXIT_OK) {
        source_note_missing_pods(&request->source);
        source_note_missing_workloads(&request->source);
        status_gather(&status, request->source.cache, &request->query);
        code = print_status(request, &status);
        status_free(&status);
    }
    source_close(&request->source);
    config_release(config);
    return code;
}

/* Takes NAME, or node/NAME as kubectl prints it. */
static const char *node_named(const char *operand)
{
    return text_starts_with(operand, "node/") ? operand + strlen("node/") : operand;
}

static enum exit_code run(struct invocation *invocation)
{
    struct request request = {.selector = "", .source.prometheus_use = PROMETHEUS_RECENT};
    struct status_query *query = &request.query;
    struct error error;
    const struct flag flags[] = {
        {"selector", "LABELS", "only the nodes that match, such as pool=a100", 'l',
         .text = &request.selector},
        {"namespace", "NAME", "list only its pods; the nodes' figures still count every pod", 'n',
         .text = &query->namespace_name},
        ALL_NAMESPACES_FLAG(request.all_namespaces),
        {"idle", NULL, "only the nodes with a device that is held and idle",
         .enabled = &query->wants_idle},
        {"overloaded", NULL, "only the nodes with an overloaded shared device",
         .enabled = &query->wants_overloaded},
        {"output", "FORMAT", "text (default) or json", 'o', .text = &request.format},
        {"html", NULL, "print the status page as one file", .enabled = &request.as_html},
        {"config", "FILE", "the config file that the server uses", .text = &request.config_path},
        SOURCE_FLAGS(request.source),
        PROMETHEUS_FLAGS(request.source),
        {0},
    };

    if (!parse_flags(invocation, flags)) {
        return invocation->status;
    }
    if (!read_output_format(invocation, request.format, &request.as_json)) {
        return EXIT_USAGE;
    }
    if (request.format && request.as_html) {
        return report_usage(invocation, "--html cannot be used with --output");
    }
    if (!selector_parse(invocation->arena, request.selector, &query->labels, &error)) {
        return report_usage(invocation, "--selector: %s", error.text);
    }
    query->node = invocation->operands.count > 0 ? node_named(invocation->operands.items[0]) : NULL;
    if (query->node && query->labels.count > 0) {
        return report_usage(invocation, "a node's name cannot be used with --selector");
    }
    if (query->node && status_filters_use(query)) {
        return report_usage(invocation, "a node's name cannot be used with --idle or --overloaded");
    }
    query->lists_pods = query->node || request.as_html;
    const bool is_text = !request.as_html && !request.as_json;

    query->lists_queued_apart = is_text;
    query->most_listed = is_text ? PODS_ON_A_SCREEN : SIZE_MAX;
    if (request.all_namespaces) {
        query->namespace_name = NULL;
    }
    return report(&request, invocation);
}

const struct command status_command = {
    .name = "status",
    .operands = "[NODE]",
    .most_operands = 1,
    .summary = "Show the GPUs in use, free and stranded, or who shares a node",
    .details = "USED and FREE count units of the resource. STRANDED and the totals count physical\n"
               "cards. Exits with 0, with 1 if it could not run, with 2 for bad usage, and with 3\n"
               "if a pod is in breach of its limits.\n\n"
               "Examples:\n"
               "  slicewise status\n"
               "  slicewise status gpu-node-7\n"
               "  slicewise status -l nvidia.com/gpu.product=Tesla-T4 -o json\n"
               "  slicewise status --idle --prometheus http://localhost:9090\n"
               "  slicewise status --html > status.html\n",
    .run = run,
};
