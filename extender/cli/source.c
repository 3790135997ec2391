#include "source.h"

#include <stdio.h>

#include "base/log.h"
#include "base/signals.h"
#include "decode/manifest.h"
#include "policy/model/kueue.h"

static bool fill_cache(struct source *source, enum source_use use, struct error *error)
{
    if (source->snapshots.count > 0) {
        cache_set_dump_hook(source->cache, source->other_kinds);
        return cache_read_dumps(source->cache, &source->snapshots, error);
    }
    return use != SOURCE_READ_ONCE ? cache_watch(source->cache, source->client, error)
                                   : cache_list(source->cache, source->client, error);
}

/* A snapshot may be another cluster's, so only the command line brings in a cluster beside it. */
static bool needs_proxy(const struct source *source, const struct config *config)
{
    return source->snapshots.count > 0 && source->prometheus_use != PROMETHEUS_UNUSED &&
           (source->kubeconfig || source->context || source->prometheus.url) &&
           text_starts_with(prometheus_settings_with(config, &source->prometheus).url,
                            SERVICE_SCHEME);
}

bool source_connect(struct source *source, const struct config *config, struct error *error)
{
    struct kube_client **client = source->snapshots.count == 0 ? &source->client : &source->proxy;

    if (source->snapshots.count > 0 && !needs_proxy(source, config)) {
        return true;
    }
    *client = kube_client_open(source->kubeconfig, source->context, error);
    return *client != NULL;
}

enum exit_code source_check_flags(const struct source *source, const struct invocation *invocation,
                                  const struct config *config)
{
    const struct prometheus_flags *flags = &source->prometheus;
    const char *problem = flags->url && *flags->url ? prometheus_url_problem(flags->url) : NULL;

    if (problem) {
        return report_usage(invocation, "--prometheus: %s", problem);
    }
    for (size_t i = 0; i < flags->headers.count; i++) {
        problem = http_header_problem(flags->headers.items[i]);
        if (problem) {
            return report_usage(invocation, "--prometheus-header: %s", problem);
        }
    }
    if (source->snapshots.count > 0 && (source->kubeconfig || source->context) &&
        !needs_proxy(source, config)) {
        return report_usage(invocation, "--snapshot cannot be used with --kubeconfig or --context");
    }
    return EXIT_OK;
}

static struct kube_client *cluster_of(const struct source *source)
{
    return source->client ? source->client : source->proxy;
}

static const struct measurements *read_load(const struct source *source, int64_t history_seconds)
{
    const struct load_request request = {
        prometheus_settings_with(snapshot_config(source->snapshot), &source->prometheus),
        cluster_of(source), .history_seconds = history_seconds};

    return *request.settings.url ? load_read(&request, source->snapshot) : NULL;
}

const struct measurements *source_read_history(const struct source *source, int64_t seconds)
{
    return read_load(source, seconds);
}

static void measure_once(struct source *source)
{
    const struct measurements *measurements = read_load(source, 0);

    if (!measurements) {
        return;
    }
    if (measurements->problem) {
        report_note("%s", measurements->problem);
    }
    store_set_measurements(cache_lock(source->cache), measurements);
    cache_unlock(source->cache);
    counted_release(measurements);
    snapshot_release(source->snapshot);
    source->snapshot = cache_snapshot(source->cache);
}

/* A signal must not be delivered to the monitor's thread. */
static enum exit_code start_monitor(struct source *source)
{
    signals_block();
    source->monitor = load_monitor_start(source->cache, cluster_of(source), &source->prometheus);
    return source->monitor ? EXIT_OK : report_failure("cannot start a thread");
}

enum exit_code source_open(struct source *source, const struct invocation *invocation,
                           const struct config *config, enum source_use use)
{
    const enum exit_code status = source_check_flags(source, invocation, config);
    struct error error;

    if (status != EXIT_OK) {
        return status;
    }
    source->cache = cache_new(config, use == SOURCE_WATCH ? DETAIL_PLACEMENT : DETAIL_FULL);
    if (source->has_deployments) {
        cache_add_deployments(source->cache);
    }
    if (!source_connect(source, config, &error) || !fill_cache(source, use, &error)) {
        return report_failure("%s", error.text);
    }
    if (use != SOURCE_READ_ONCE) {
        return source->prometheus_use == PROMETHEUS_RECENT ? start_monitor(source) : EXIT_OK;
    }
    source->snapshot = cache_snapshot(source->cache);
    if (source->prometheus_use == PROMETHEUS_RECENT) {
        measure_once(source);
    }
    return EXIT_OK;
}

void source_close(struct source *source)
{
    load_monitor_stop(source->monitor);
    snapshot_release(source->snapshot);
    cache_free(source->cache);
    kube_client_close(source->client);
    kube_client_close(source->proxy);
}

bool read_since(const struct invocation *invocation, const char *text, int64_t *seconds)
{
    const double year_ms = 366 * 864e5;
    double milliseconds = 0;

    if (!text) {
        return true;
    }
    if (!duration_parse(text, &milliseconds) || milliseconds < 1000 || milliseconds > year_ms) {
        report_usage(invocation,
                     "--since: expected a duration such as 30m, 12h or 7d, found \"%s\"", text);
        return false;
    }
    *seconds = (int64_t)(milliseconds / 1000);
    return true;
}

static bool has_kueue_pods(struct pod_list pods)
{
    FOR_EACH_POD(info, pods) {
        if (pod_is_under_kueue(info->pod)) {
            return true;
        }
    }
    return false;
}

static bool lacks_workloads(const struct snapshot *snapshot)
{
    bool shows_kueue = has_kueue_pods(snapshot->waiting);

    FOR_EACH_NODE(node, snapshot) {
        shows_kueue = shows_kueue || has_kueue_pods(node_gpu_pods(node));
    }
    return shows_kueue && snapshot->objects[KIND_WORKLOAD]->count == 0;
}

/* Where all work is queued there are truly no pods, and whoever saved Workloads did not forget
 * them. */
void source_note_missing_pods(const struct source *source)
{
    const struct snapshot *snapshot = source->client ? NULL : cache_snapshot(source->cache);

    if (snapshot && cache_pod_count(source->cache) == 0 &&
        snapshot->objects[KIND_WORKLOAD]->count == 0) {
        report_note("the snapshot has no pods, so every node looks empty; if the cluster has some, "
                    "save one with: %s",
                    DUMP_COMMAND);
    }
    snapshot_release(snapshot);
}

void source_note_missing_workloads(const struct source *source)
{
    const struct snapshot *snapshot = source->client ? NULL : cache_snapshot(source->cache);

    if (snapshot && lacks_workloads(snapshot)) {
        report_note(
            "the snapshot has pods of Kueue's but no Workloads, so queued Jobs are missing; "
            "save one with: %s",
            KUEUE_DUMP_COMMAND);
    }
    snapshot_release(snapshot);
}

enum exit_code source_check_selector(const struct source *source, const struct selector *selector,
                                     const char *text)
{
    bool selects = selector->count == 0;

    FOR_EACH_NODE(node, source->snapshot) {
        selects = selects || selector_matches(selector, &node->object->labels, node->object->name);
    }
    return selects ? EXIT_OK : report_failure("no node matches %s", text);
}

bool read_output_format(const struct invocation *invocation, const char *format, bool *is_json)
{
    *is_json = same_text(format, "json");
    if (format && !*is_json && !same_text(format, "text") && !same_text(format, "table")) {
        report_usage(invocation, "--output: expected text or json, found \"%s\"", format);
        return false;
    }
    return true;
}

const struct config *load_config_or_report(const char *path)
{
    struct buffer problems = {0};
    const struct config *config = config_load(path, &problems);

    fputs(buffer_text(&problems), stderr);
    if (config && config->warning) {
        LOG(LOG_WARN, "a setting is ignored", LOG_TEXT("why", config->warning));
    }
    buffer_free(&problems);
    return config;
}

void note_passed_over(const struct dump_item *item)
{
    if (may_make_pods(item)) {
        report_note("%s:%zu: this %s is passed over; if it makes pods, give one as a Pod",
                    item->path, item->line, item->kind);
    }
}
