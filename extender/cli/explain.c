#include "explain.h"

#include "base/http_status.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "base/table.h"
#include "cache/manifest_files.h"
#include "decode/selector.h"
#include "fetch.h"
#include "kube/budgets.h"
#include "kube/namespace_limits.h"
#include "kube/provisioning.h"
#include "source.h"

struct request {
    struct source source;
    const char *config_path;
    struct names manifests; /* paths */
    const char *namespace_name;
    const char *server;
    const char *format;
    const char *selector;
    struct selector nodes;
    bool as_json;
    struct explain_style style;

    struct namespace_limits limits;
    struct budgets budgets;
    struct explain_scope scope;
    struct provisioning provisioning;
    bool has_listed_plugins;
    struct new_pods new_pods;
    struct buffer output;
    struct json_writer json; /* to the output */
    size_t explained;
    bool found_problem;
};

static bool take_other_kind(void *context, const struct dump_item *item, struct error *error)
{
    struct request *request = context;
    const struct dump_hook limits = namespace_limits_hook(&request->limits);

    provisioning_add(&request->provisioning, item->kind, item->object);
    return budgets_visit(&request->budgets, item, error) &&
           limits.visit(limits.context, item, error);
}

/* The cluster is asked only for what this pod's case calls for. */
static void note_provisioning(struct request *request, struct explanation *explanation)
{
    struct kube_client *client = request->source.client;

    if (client && !explanation->is_new) {
        scale_ups_list(&request->provisioning, client, explanation->namespace_name,
                       explanation->uid);
    }
    if (client && explanation->lacks_gpus && !request->has_listed_plugins) {
        device_plugins_list(&request->provisioning, client);
        request->has_listed_plugins = true;
    }
    explanation_note_provisioning(explanation, request->source.snapshot, &request->provisioning);
}

static void put_explanation(struct request *request, struct explanation *explanation)
{
    if (!explanation->node && explanation->fitting == 0) {
        note_provisioning(request, explanation);
    }
    if (request->as_json) {
        explanation_put_json(json_begin_value(&request->json, NULL), explanation, SIZE_MAX);
    } else {
        buffer_puts(&request->output, request->explained > 0 ? "\n" : "");
        explanation_put_text(&request->output, explanation, request->style);
    }
    request->explained++;
    request->found_problem |= !explanation_is_fine(explanation);
}

static bool explain_item(void *context, const struct dump_item *item, struct error *error)
{
    struct request *request = context;
    struct explanation explanation = {0};
    struct arena arena = {0};
    struct manifest manifest;
    bool done = manifest_read(&manifest, &arena, item, request->namespace_name, error);

    if (done && manifest.set_count > 0) {
        done = explain_manifest(&explanation, &request->new_pods, &manifest, error);
        if (done) {
            put_explanation(request, &explanation);
        }
    } else if (done) {
        note_passed_over(item);
    }
    explanation_free(&explanation);
    arena_free(&arena);
    return done || FAIL(error, "%s:%zu: %s", item->path, item->line, error->text);
}

static bool check_claim(void *context, const struct dump_item *item, struct error *error)
{
    struct request *request = context;

    (void)error;
    new_pods_check_claim(&request->new_pods, item, request->namespace_name);
    return true;
}

static bool explain_files(struct request *request, const struct manifest_files *files,
                          struct error *error)
{
    const struct names *paths = &request->manifests;

    for (size_t i = 0; i < paths->count; i++) {
        if (strstr(buffer_text(&files->texts[i]), "ResourceClaim") &&
            !dump_parse(dump_name(paths->items[i]), buffer_span(&files->texts[i]), check_claim,
                        request, error)) {
            return false;
        }
    }
    if (request->as_json) {
        json_begin_object(&request->json, NULL);
        json_begin_array(&request->json, "items");
    }
    if (!manifest_files_visit(files, (struct dump_hook){explain_item, request}, error)) {
        return false;
    }
    if (request->as_json) {
        json_end_array(&request->json);
        json_end_object(&request->json);
        buffer_putc(&request->output, '\n');
    }
    return request->explained > 0 || FAIL(error, "%s: no Pod, Deployment or other workload found",
                                          paths->count == 1 ? dump_name(paths->items[0]) : "-f");
}

static bool fetch_decision(const char *server, struct explanation *explanation, struct error *error)
{
    struct buffer path = {0};
    struct buffer reply = {0};

    buffer_puts(&path, "/api/decisions?uid=");
    kube_url_escape(&path, explanation->uid);
    bool done = fetch(server, path.data, &reply, error) == HTTP_OK &&
                explanation_take_decision(explanation, buffer_span(&reply), error);
    buffer_free(&path);
    buffer_free(&reply);
    return done || FAIL(error, "cannot fetch the decision: %s", error->text);
}

static const char *hint_for(const struct request *request, const struct explanation *explanation)
{
    if (request->as_json) {
        return "\n";
    }
    if (request->server && !explanation->has_decision) {
        return "\nThat server has no record of the pod. Only the one beside the leading\n"
               "kube-scheduler is asked, and it keeps the latest decisions until it restarts.\n";
    }
    if (explanation->kueue.state == QUEUED_FOR_ROOM) {
        return "\nslicewise advise shows whether moving other pods would make room for it.\n";
    }
    if (!request->server && explanation->node && explanation_is_fine(explanation)) {
        return "\nFor the decision as it was made, reach the slicewise beside kube-scheduler:\n"
               "  kubectl port-forward -n NAMESPACE POD 10288\n"
               "and add --server http://127.0.0.1:10288\n";
    }
    if (!explanation->node && explanation_is_fine(explanation)) {
        return "\nIt has no node yet. If that lasts, look at what was not evaluated, and at the "
               "events\n"
               "in kubectl describe pod. Without any, no scheduler runs under its schedulerName.\n";
    }
    return "";
}

/* Takes NAMESPACE/NAME, NAME, or pod/NAME as kubectl prints it. */
static const char *pod_path_of(const struct request *request, struct arena *arena,
                               const char *operand)
{
    const char *name = text_starts_with(operand, "pod/") ? operand + strlen("pod/") : operand;

    return strchr(name, '/') ? name : arena_printf(arena, "%s/%s", request->namespace_name, name);
}

/* NULL unless the API server gives it, and it is of a kind whose pods can be counted. */
static const cJSON *fetch_controller(struct kube_client *client, struct arena *arena,
                                     const struct workload_name *name)
{
    const char *kinds[] = {"Deployment", "Job", "StatefulSet"};
    struct buffer path = {0};
    struct buffer reply = {0};
    struct error ignored;

    if (!client ||
        !names_contain(&(struct names){kinds, sizeof kinds / sizeof *kinds}, name->kind)) {
        return NULL;
    }
    kube_put_controller_path(&path, name->kind, name->namespace_name, name->name);
    int status = kube_send(client, &(struct kube_request){.path = path.data}, &reply, &ignored);
    const cJSON *object =
        status == HTTP_OK ? json_parse(arena, buffer_span(&reply), &ignored) : NULL;
    buffer_free(&path);
    buffer_free(&reply);
    return object;
}

/* A quota or a suspension leaves no waiting pod to explain. False if no pod is known to be missing.
 * A Job with pods that have ended may need no more. */
static bool explain_uncreated(struct request *request, struct explanation *explanation,
                              struct arena *arena, const struct workload_name *name, size_t exist)
{
    const cJSON *object = fetch_controller(request->source.client, arena, name);
    const cJSON *status = json_object(object, "status");
    const struct dump_item item = {name->kind, .object = object};
    struct manifest manifest;
    struct error ignored;

    if (!object || json_get(status, "succeeded") || json_get(status, "failed") ||
        !manifest_read(&manifest, arena, &item, NULL, &ignored) ||
        manifest.sets[0].replicas <= exist) {
        return false;
    }
    manifest.sets[0].replicas -= exist;
    namespace_limits_list(&request->limits, request->source.client, &ignored);
    if (!explain_manifest(explanation, &request->new_pods, &manifest, &ignored)) {
        return false;
    }
    explanation_note_uncreated(explanation, exist);
    return true;
}

/* False if KIND/NAME has no pods. */
static bool explain_kind_and_name(struct request *request, struct explanation *explanation,
                                  struct arena *arena, const char *operand)
{
    const struct snapshot *snapshot = request->source.snapshot;
    const struct workload_name name = workload_name_of(arena, request->namespace_name, operand);
    struct pod_list pods = find_workload_pods(snapshot, &name);
    bool found =
        !first_unbound(pods) && explain_uncreated(request, explanation, arena, &name, pods.count);

    if (!found && pods.count > 0) {
        explain_workload(explanation, snapshot, operand, pods, &request->scope);
        found = true;
    }
    pod_list_free(&pods);
    return found;
}

/* A namespace that is named like a kind comes first. */
static bool explain_operand(struct request *request, struct explanation *explanation,
                            const struct invocation *invocation, struct error *error)
{
    const struct snapshot *snapshot = request->source.snapshot;
    const char *operand = invocation->operands.items[0];
    const char *path = pod_path_of(request, invocation->arena, operand);
    struct pod_info spare;
    const struct pod_info *pod = find_pod_by_path(snapshot, operand, &spare);

    pod = pod ? pod : find_pod_by_path(snapshot, path, &spare);
    if (pod) {
        explain_pod(explanation, snapshot, pod, &request->scope);
        return true;
    }
    if (path != operand) {
        return FAIL(error, "no running or waiting pod %s", path);
    }
    return explain_kind_and_name(request, explanation, invocation->arena, operand) ||
           FAIL(error, "no running or waiting pod %s, nor any of such a workload in namespace %s",
                path, request->namespace_name);
}

static bool explain_named(struct request *request, const struct invocation *invocation,
                          struct error *error)
{
    struct explanation explanation = {0};
    bool done = explain_operand(request, &explanation, invocation, error) &&
                (!request->server || fetch_decision(request->server, &explanation, error));

    if (done) {
        put_explanation(request, &explanation);
        buffer_puts(&request->output, hint_for(request, &explanation));
    }
    explanation_free(&explanation);
    return done;
}

static enum exit_code explain(struct request *request, const struct invocation *invocation)
{
    const struct kube_client *client = request->source.client;
    struct error error;

    if (!request->namespace_name) {
        request->namespace_name = client ? kube_client_namespace(client) : "default";
    }
    request->style.colour = stream_takes_colour(stdout);
    source_note_missing_pods(&request->source);
    request->json.output = &request->output;
    namespace_limits_set_cluster(&request->limits, request->source.snapshot);
    if (client && request->manifests.count > 0) {
        namespace_limits_list(&request->limits, request->source.client, &error);
    }
    if (client) {
        budgets_list(&request->budgets, request->source.client, &error);
    }
    request->scope = (struct explain_scope){&request->nodes, &request->budgets};

    struct manifest_files files;
    bool done = manifest_files_read(&files, &request->manifests, request->source.snapshot,
                                    &request->limits, request->namespace_name, &error);

    new_pods_init(&request->new_pods, request->source.snapshot, &request->scope, &request->limits);
    done = done && (request->manifests.count > 0 ? explain_files(request, &files, &error)
                                                 : explain_named(request, invocation, &error));
    manifest_files_free(&files);
    new_pods_free(&request->new_pods);
    if (!done) {
        buffer_free(&request->output);
        return report_failure("%s", error.text);
    }
    enum exit_code status = print_output(&request->output);
    return status == EXIT_OK && request->found_problem ? EXIT_PROBLEM : status;
}

/* NULL if the arguments make sense together. */
static const char *find_misuse(const struct request *request, const struct names *operands)
{
    if ((operands->count > 0) == (request->manifests.count > 0)) {
        return "expected one of KIND/NAME, NAMESPACE/POD or -f FILE";
    }
    if (request->server && request->manifests.count > 0) {
        return "--server has no record of a pod that is not created yet";
    }
    if (request->server && !is_url_prefix(request->server)) {
        return "--server: expected http://HOST:PORT or https://HOST:PORT";
    }
    if (names_contain(&request->manifests, "-") && names_contain(&request->source.snapshots, "-")) {
        return "-f and --snapshot cannot both read standard input";
    }
    return NULL;
}

static enum exit_code run(struct invocation *invocation)
{
    struct request request = {.selector = "", .source.prometheus_use = PROMETHEUS_RECENT};
    struct error error;
    const struct flag flags[] = {
        {"filename", "FILE", "explain the pods that its objects would make; repeatable", 'f',
         .list = &request.manifests},
        {"namespace", "NAME", "the pod's or workload's namespace (default: the context's)", 'n',
         .text = &request.namespace_name},
        {"selector", "LABELS", "only the nodes that match, such as pool=a100", 'l',
         .text = &request.selector},
        {"server", "URL", "a running slicewise, to ask for its record of the decision",
         .text = &request.server},
        {"all-nodes", NULL, "list every node, however many", .enabled = &request.style.every_node},
        SOURCE_FLAGS(request.source),
        PROMETHEUS_FLAGS(request.source),
        {"config", "FILE", "the config file that slicewise runs with",
         .text = &request.config_path},
        {"output", "FORMAT", "text (default) or json", 'o', .text = &request.format},
        {0},
    };

    if (!parse_flags(invocation, flags)) {
        return invocation->status;
    }
    const char *misuse = find_misuse(&request, &invocation->operands);
    if (misuse) {
        return report_usage(invocation, "%s", misuse);
    }
    if (!read_output_format(invocation, request.format, &request.as_json)) {
        return EXIT_USAGE;
    }
    if (!selector_parse(invocation->arena, request.selector, &request.nodes, &error)) {
        return report_usage(invocation, "--selector: %s", error.text);
    }
    const struct config *config = load_config_or_report(request.config_path);
    if (!config) {
        return EXIT_FAILED;
    }
    request.source.other_kinds = (struct dump_hook){take_other_kind, &request};
    enum exit_code status = source_open(&request.source, invocation, config, SOURCE_READ_ONCE);
    if (status == EXIT_OK) {
        status = source_check_selector(&request.source, &request.nodes, request.selector);
    }
    status = status == EXIT_OK ? explain(&request, invocation) : status;
    source_close(&request.source);
    provisioning_free(&request.provisioning);
    budgets_free(&request.budgets);
    arena_free(&request.limits.arena);
    config_release(config);
    return status;
}

const struct command explain_command = {
    .name = "explain",
    .operands = "[NAMESPACE/POD | KIND/NAME]",
    .most_operands = 1,
    .summary = "Say where a pod fits, why not elsewhere, and what would place it",
    .details = "Exits with 0 if the pod has a node or fits one, 1 if the command could not run,\n"
               "2 for bad usage, and 3 if the pod or one of its replicas cannot start now.\n\n"
               "Examples:\n"
               "  slicewise explain research/train-0\n"
               "  slicewise explain -n research job/train\n"
               "  slicewise explain -f deployment.yaml --snapshot cluster.json\n"
               "  slicewise explain research/notebook --server http://127.0.0.1:10288\n",
    .run = run,
};
