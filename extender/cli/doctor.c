#include "doctor.h"

#include "base/file.h"
#include "base/http_status.h"
#include "base/table.h"
#include "decode/dump.h"
#include "fetch.h"
#include "schedconfig.h"
#include "source.h"

struct arguments {
    struct source source;
    const char *namespace_name;
    const char *config_path;
    const char *scheduler_path;
    const char *server;
    const char *output;
    bool as_json;
};

static bool read_scheduler_file(struct arena *arena, const char *path, struct yaml_file *file,
                                struct error *error)
{
    struct buffer text = {.limit = CONFIG_FILE_LIMIT};
    bool is_read = file_read_text(path, &text, error) &&
                   yaml_file_read(arena, dump_name(path), buffer_span(&text), file, error);

    buffer_free(&text);
    return is_read;
}

static void read_metrics(struct arena *arena, struct doctor_request *request)
{
    struct buffer reply = {0};
    struct error error;

    if (fetch(request->server, "/metrics", &reply, &error) == HTTP_OK) {
        request->metrics = arena_strdup(arena, buffer_text(&reply));
    } else {
        request->metrics_failure = arena_printf(arena, "cannot read %s", error.text);
    }
    buffer_free(&reply);
}

static bool examine(struct arena *arena, struct arguments *arguments, const struct config *config,
                    struct diagnosis *diagnosis, struct error *error)
{
    struct source *source = &arguments->source;
    struct yaml_file recommended;
    struct yaml_file given;

    if (!scheduler_file_recommend(arena, &(struct scheduler_wishes){0}, &recommended, error) ||
        (arguments->scheduler_path &&
         !read_scheduler_file(arena, arguments->scheduler_path, &given, error))) {
        return false;
    }
    if (!source_connect(source, config, error)) {
        return false;
    }
    struct doctor_request request = {
        .client = source->client,
        .snapshots = source->snapshots,
        .namespace_name = arguments->namespace_name,
        .config = config,
        .config_is_given = arguments->config_path != NULL,
        .recommended = recommended.root,
        .scheduler_file = arguments->scheduler_path ? &given : NULL,
        .prometheus = &source->prometheus,
        .proxy = source->proxy,
        .server = arguments->server,
    };
    if (request.server) {
        read_metrics(arena, &request);
    }
    return doctor_examine(arena, &request, diagnosis, error);
}

static enum exit_code print_diagnosis(const struct diagnosis *diagnosis, bool as_json)
{
    struct buffer output = {0};

    if (as_json) {
        diagnosis_write_json(diagnosis, &output);
    } else {
        diagnosis_write_text(diagnosis, stream_takes_colour(stdout), &output);
    }
    enum exit_code status = print_output(&output);
    return status == EXIT_OK && diagnosis->totals[OUTCOME_ERROR] > 0 ? EXIT_PROBLEM : status;
}

static enum exit_code run(struct invocation *invocation)
{
    struct arguments arguments = {.source.prometheus_use = PROMETHEUS_RECENT};
    const struct flag flags[] = {
        {"server", "URL", "a running slicewise, whose /metrics show whether it is called",
         .text = &arguments.server},
        {"scheduler-config", "FILE", "kube-scheduler's config, in place of the chart's; - is stdin",
         .text = &arguments.scheduler_path},
        {"config", "FILE", "slicewise's settings, in place of the installed ones",
         .text = &arguments.config_path},
        {"namespace", "NAME", "where slicewise is installed (default: look in all)", 'n',
         .text = &arguments.namespace_name},
        {"output", "FORMAT", "text (default) or json", 'o', .text = &arguments.output},
        SOURCE_FLAGS(arguments.source),
        PROMETHEUS_FLAGS(arguments.source),
        {0},
    };
    struct diagnosis diagnosis;
    struct error error;

    if (!parse_flags(invocation, flags)) {
        return invocation->status;
    }
    if (!read_output_format(invocation, arguments.output, &arguments.as_json)) {
        return EXIT_USAGE;
    }
    if (arguments.server && !is_url_prefix(arguments.server)) {
        return report_usage(invocation, "--server: expected http://HOST:PORT or https://HOST:PORT");
    }
    const struct config *config = load_config_or_report(arguments.config_path);
    if (!config) {
        return EXIT_FAILED;
    }
    enum exit_code status = source_check_flags(&arguments.source, invocation, config);

    if (status == EXIT_OK) {
        status = examine(invocation->arena, &arguments, config, &diagnosis, &error)
                     ? print_diagnosis(&diagnosis, arguments.as_json)
                     : report_failure("%s", error.text);
    }
    source_close(&arguments.source);
    config_release(config);
    return status;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Check the cluster and the installation, with a fix for each finding",
    .details = "It only reads. A check that cannot be made is skipped, and says what it needs.\n"
               "Exit codes: 0 no errors, 1 could not run, 2 usage, 3 a check found an error.\n\n"
               "Examples:\n"
               "  slicewise doctor\n\n"
               "  # Beside the default scheduler, on a control-plane node\n"
               "  slicewise doctor --scheduler-config kube-scheduler.yaml --server "
               "http://127.0.0.1:10288\n",
    .run = run,
};
