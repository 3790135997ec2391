#include "source.h"

#include <stdio.h>

#include "base/log.h"
#include "decode/manifest.h"

static bool fill_cache(struct source *source, enum source_use use, struct error *error)
{
    if (source->snapshots.count > 0) {
        cache_set_dump_hook(source->cache, source->other_kinds);
        return cache_read_dumps(source->cache, &source->snapshots, error);
    }
    source->client = kube_client_open(source->kubeconfig, source->context, error);
    if (!source->client) {
        return false;
    }
    return use != SOURCE_READ_ONCE ? cache_watch(source->cache, source->client, error)
                                   : cache_list(source->cache, source->client, error);
}

enum exit_code source_open(struct source *source, const struct invocation *invocation,
                           const struct config *config, enum source_use use)
{
    struct error error;

    if (source->snapshots.count > 0 && (source->kubeconfig || source->context)) {
        return report_usage(invocation, "--snapshot cannot be used with --kubeconfig or --context");
    }
    source->cache = cache_new(config, use == SOURCE_WATCH ? DETAIL_PLACEMENT : DETAIL_FULL);
    if (source->has_deployments) {
        cache_add_deployments(source->cache);
    }
    if (!fill_cache(source, use, &error)) {
        return report_failure("%s", error.text);
    }
    source->snapshot = use == SOURCE_READ_ONCE ? cache_snapshot(source->cache) : NULL;
    return EXIT_OK;
}

void source_close(struct source *source)
{
    snapshot_release(source->snapshot);
    cache_free(source->cache);
    if (source->client) {
        kube_client_close(source->client);
    }
}

void source_note_missing_pods(const struct source *source)
{
    if (!source->client && cache_pod_count(source->cache) == 0) {
        report_note("the snapshot has no pods, so every node looks empty; save one with: %s",
                    DUMP_COMMAND);
    }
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
