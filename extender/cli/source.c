#include "source.h"

#include <stdio.h>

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
    return use == SOURCE_WATCH ? cache_watch(source->cache, source->client, error)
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
    if (!source->cache) {
        return report_failure("out of memory");
    }
    return fill_cache(source, use, &error) ? EXIT_OK : report_failure("%s", error.text);
}

void source_close(struct source *source)
{
    cache_free(source->cache);
    if (source->client) {
        kube_client_close(source->client);
    }
}

const struct config *load_config_or_report(const char *path)
{
    struct buffer problems = {0};
    const struct config *config = config_load(path, &problems);

    fputs(buffer_text(&problems), stderr);
    buffer_free(&problems);
    return config;
}
