#include "base/file.h"
#include "fetch.h"
#include "policy/model/quantity.h"
#include "schedconfig.h"
#include "source.h"

struct request {
    struct scheduler_wishes wishes;
    struct source source;
    const char *config_path;
    const char *merge_path;
    const char *nodes_text;
    bool strict;
    bool remove;
};

static const char *address_mistake(const struct request *request)
{
    const struct scheduler_wishes *wishes = &request->wishes;
    bool is_https = wishes->url && text_starts_with(wishes->url, "https://");

    if (wishes->url && !is_url_prefix(wishes->url)) {
        return "--url: expected http://HOST:PORT or https://HOST:PORT";
    }
    if (is_https && !request->remove && (!wishes->ca_file || !*wishes->ca_file)) {
        return "an https --url needs --ca-file: without one, kube-scheduler trusts any server";
    }
    if (!is_https && (wishes->ca_file || wishes->cert_file || wishes->server_name)) {
        return "--ca-file, --cert-file and --server-name need an https --url";
    }
    return !wishes->cert_file != !wishes->key_file ? "--cert-file and --key-file go together"
                                                   : NULL;
}

/* 0 if --nodes is missing or bad. */
static size_t stated_nodes(const struct request *request)
{
    int32_t nodes = 0;

    return request->nodes_text && count_parse(request->nodes_text, &nodes) ? (size_t)nodes : 0;
}

/* NULL if the flags make sense together. */
static const char *mistake(const struct request *request)
{
    const char *name = request->wishes.scheduler_name;

    if (request->remove && !request->merge_path) {
        return "--remove needs --merge FILE";
    }
    if (request->remove && (request->strict || request->wishes.fails_open)) {
        return "--remove takes out any variant: drop --strict or --fail-open";
    }
    if (request->strict && request->wishes.fails_open) {
        return "--strict and --fail-open contradict each other";
    }
    if (request->nodes_text && stated_nodes(request) == 0) {
        return "--nodes: expected a whole number above 0";
    }
    /* It names a Lease too. */
    if (name && !is_object_name(name)) {
        return "--scheduler-name: expected lower-case letters and digits, with - or . between";
    }
    if (name && !request->merge_path && same_text(name, "kube-scheduler")) {
        return "--scheduler-name: kube-scheduler is the name of the default scheduler's lease";
    }
    return address_mistake(request);
}

/* Returns the number of nodes. */
static size_t read_nodes(struct arena *arena, const struct snapshot *snapshot, struct names *held)
{
    size_t count = 0;

    FOR_EACH_NODE(node, snapshot) {
        held_resources_add_node(arena, held, snapshot->settings, node->object);
        count++;
    }
    return count;
}

static int64_t longest_wait_ms(const struct config *config)
{
    return config->timeouts.settle_ms + config->timeouts.confirm_ms;
}

static enum exit_code measure_extra_wait(const struct config *config, int64_t *extra_ms)
{
    const struct config *defaults = load_config_or_report(NULL);

    if (!defaults) {
        return EXIT_FAILED;
    }
    *extra_ms = longest_wait_ms(config) - longest_wait_ms(defaults);
    config_release(defaults);
    return EXIT_OK;
}

static bool needs_cluster(const struct request *request)
{
    const struct source *source = &request->source;
    bool is_named = source->kubeconfig || source->context || source->snapshots.count > 0;

    return request->strict || (is_named && !request->remove);
}

static enum exit_code consult_config_and_cluster(const struct invocation *invocation,
                                                 struct request *request)
{
    const struct config *config = load_config_or_report(request->config_path);

    if (!config) {
        return EXIT_FAILED;
    }
    enum exit_code status = measure_extra_wait(config, &request->wishes.extra_wait_ms);
    struct names *held = &request->wishes.held_resources;
    size_t nodes = 0;
    struct error error;

    *held = held_resources_start(invocation->arena, &config->settings);
    if (status == EXIT_OK && needs_cluster(request)) {
        status = source_open(&request->source, invocation, config, SOURCE_READ_ONCE);
        if (status == EXIT_OK) {
            nodes = read_nodes(invocation->arena, request->source.snapshot, held);
        }
    }
    nodes = request->nodes_text ? stated_nodes(request) : nodes;
    /* A pod that a sample misses is found its node by waking it. */
    request->wishes.nodes = config->wake_pods ? nodes : 0;
    request->wishes.fails_open |= config->observe_only;
    if (status == EXIT_OK && !held_resources_finish(held, &error)) {
        status = report_failure("%s", error.text);
    }
    source_close(&request->source);
    config_release(config);
    return status;
}

static bool read_file(struct arena *arena, const char *path, struct yaml_file *file,
                      struct error *error)
{
    struct buffer text = {.limit = CONFIG_FILE_LIMIT};
    const char *name = same_text(path, "-") ? "standard input" : path;
    bool is_read = file_read_text(path, &text, error) &&
                   yaml_file_read(arena, name, buffer_span(&text), file, error);

    buffer_free(&text);
    return is_read;
}

static bool compose(struct arena *arena, const struct request *request, struct yaml_file *file,
                    struct error *error)
{
    if (!request->merge_path) {
        return scheduler_file_recommend(arena, &request->wishes, file, error);
    }
    if (!read_file(arena, request->merge_path, file, error)) {
        return false;
    }
    return request->remove
               ? scheduler_file_remove(arena, file, &request->wishes, report_note, error)
               : scheduler_file_merge(arena, file, &request->wishes, report_note, error);
}

static enum exit_code print_file(struct arena *arena, const struct request *request)
{
    struct yaml_file file;
    struct error error;
    struct buffer output = {0};

    if (!compose(arena, request, &file, &error)) {
        return report_failure("%s", error.text);
    }
    yaml_file_write(&file, &output);
    return print_output(&output);
}

static enum exit_code run(struct invocation *invocation)
{
    struct request request = {0};
    struct scheduler_wishes *wishes = &request.wishes;
    const struct flag flags[] = {
        {"strict", NULL, "read the cluster even if no flag names one, for its GPU resources",
         .enabled = &request.strict},
        {"fail-open", NULL, "place GPU pods while slicewise is down, whatever needs they state",
         .enabled = &wishes->fails_open},
        {"nodes", "N", "the cluster's size, which sets the share of nodes to score",
         .text = &request.nodes_text},
        {"merge", "FILE", "print this scheduler config with slicewise added; - is stdin",
         .text = &request.merge_path},
        {"remove", NULL, "with --merge: take slicewise out again", .enabled = &request.remove},
        {"scheduler-name", "NAME", "the profile's name (default " DEFAULT_SCHEDULER ")",
         .text = &wishes->scheduler_name},
        {"url", "URL", "where kube-scheduler finds slicewise (default: on loopback)",
         .text = &wishes->url},
        {"ca-file", "FILE", "for https: the CA of slicewise's certificate",
         .text = &wishes->ca_file},
        {"cert-file", "FILE", "for https: kube-scheduler's client certificate",
         .text = &wishes->cert_file},
        {"key-file", "FILE", "for https: that certificate's key", .text = &wishes->key_file},
        {"server-name", "NAME", "for https: the name to verify, if not the URL's host",
         .text = &wishes->server_name},
        {"config", "FILE", "slicewise's settings, for node rules, timeouts and observeOnly",
         .text = &request.config_path},
        SOURCE_FLAGS(request.source),
        {0},
    };

    if (!parse_flags(invocation, flags)) {
        return invocation->status;
    }
    if (mistake(&request)) {
        return report_usage(invocation, "%s", mistake(&request));
    }
    enum exit_code status = consult_config_and_cluster(invocation, &request);
    return status == EXIT_OK ? print_file(invocation->arena, &request) : status;
}

const struct command scheduler_config_command = {
    .name = "scheduler-config",
    .summary = "Print a KubeSchedulerConfiguration that calls slicewise",
    .details = "It changes no file. With it, GPU pods wait while slicewise is down, and so do all\n"
               "pods of a second scheduler, which --scheduler-name makes. It counts the nodes\n"
               "and lists the GPU resources of a cluster that a flag names; knowing no size,\n"
               "it has every node scored. The https files are paths as kube-scheduler sees\n"
               "them.\n\n"
               "Examples:\n"
               "  slicewise scheduler-config > kube-scheduler.yaml\n\n"
               "  # Add slicewise to your own file, and take it out again\n"
               "  slicewise scheduler-config --merge mine.yaml > merged.yaml\n"
               "  slicewise scheduler-config --remove --merge merged.yaml\n",
    .run = run,
};
