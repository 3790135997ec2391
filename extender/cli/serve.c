#include <malloc.h>
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "listeners.h"
#include "reload.h"
#include "source.h"

enum {
    TICK_MS = 1000,
    QUICK_TICK_MS = 20, /* while waiting for the first sync, or for the last request */

    MMAP_THRESHOLD_BYTES = 2 * 1024 * 1024, /* an arena's largest blocks */
    TRIM_THRESHOLD_BYTES = 8 * 1024 * 1024,
};

struct service {
    const char *config_path;
    const char *log_level;
    const char *log_format;
    bool is_read_only;
    struct source source;
    struct reloader reloader;
    struct metrics *metrics;
    struct listeners listeners;
    struct cycle *cycle;
};

static enum exit_code configure_log(const struct invocation *invocation,
                                    const struct service *service)
{
    enum log_level level = LOG_INFO;
    bool is_json = same_text(service->log_format, "json");

    if (!log_parse_level(service->log_level, &level)) {
        return report_usage(invocation, "--log-level: expected debug, info, warn or error");
    }
    if (!is_json && !same_text(service->log_format, "text")) {
        return report_usage(invocation, "--log-format: expected text or json");
    }
    log_configure(level, is_json ? LOG_AS_JSON : LOG_AS_TEXT);
    return EXIT_OK;
}

/* Left to adapt, glibc moves large blocks into each connection's own heap, where they stay mapped
 * once freed. Many large requests in turn would then add up. */
static void return_large_blocks(void)
{
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES);
    mallopt(M_TRIM_THRESHOLD, TRIM_THRESHOLD_BYTES);
}

static void log_synced(struct cache *cache)
{
    const struct snapshot *snapshot = cache_snapshot(cache);
    size_t pods = cache_pod_count(cache);
    size_t nodes = 0;
    size_t gpu_nodes = 0;

    FOR_EACH_NODE(node, snapshot) {
        nodes++;
        gpu_nodes += node->cards > 0;
    }
    snapshot_release(snapshot);
    LOG(LOG_INFO, "cache synced", LOG_NUMBER("nodes", nodes), LOG_NUMBER("gpu_nodes", gpu_nodes),
        LOG_NUMBER("pods", pods));
}

static void run_until_stopped(struct service *service)
{
    struct cache *cache = service->source.cache;
    bool synced = false;
    int received = 0;

    while (!is_stop_signal(received)) {
        if (!synced && cache_is_synced(cache)) {
            synced = true;
            log_synced(cache);
            malloc_trim(0); /* the first lists leave free pages in every watch's heap */
        }
        reloader_check(&service->reloader, cache, service->metrics, received == SIGHUP);
        listeners_reload_certificates(&service->listeners);
        cycle_expire(service->cycle);
        received = signal_wait(synced ? TICK_MS : QUICK_TICK_MS);
    }
}

/* A second signal ends the wait. */
static void drain(struct service *service)
{
    const struct config *config = cache_config(service->source.cache);
    int64_t deadline_ms = clock_monotonic_ms() + config->timeouts.drain_ms;

    config_release(config);
    listeners_begin_drain(&service->listeners);
    LOG(LOG_INFO, "draining");
    while (!listeners_are_idle(&service->listeners) && clock_monotonic_ms() < deadline_ms &&
           !is_stop_signal(signal_wait(QUICK_TICK_MS))) {
    }
}

static enum exit_code serve(struct service *service)
{
    struct error error;

    service->cycle = cycle_start(service->source.cache,
                                 service->is_read_only ? NULL : service->source.client, &error);
    if (!service->cycle ||
        !listeners_start(&service->listeners, service->cycle, service->metrics, &error)) {
        return report_failure("%s", error.text);
    }
    run_until_stopped(service);
    drain(service);
    listeners_stop(&service->listeners);
    LOG(LOG_INFO, "stopped");
    return EXIT_OK;
}

static enum exit_code open_and_serve(const struct invocation *invocation, struct service *service)
{
    const struct config *config = reloader_start(&service->reloader, service->config_path);

    if (!config) {
        return EXIT_FAILED;
    }
    service->metrics = metrics_new();
    /* A snapshot starts no thread, and Ctrl-C should end a wait for standard input. */
    if (service->source.snapshots.count == 0) {
        signals_block();
    }
    enum exit_code status = source_open(&service->source, invocation, config, SOURCE_WATCH);
    config_release(config);
    signals_block();
    return status == EXIT_OK ? serve(service) : status;
}

static enum exit_code run(struct invocation *invocation)
{
    struct service service = {
        .log_level = "info", .log_format = "text", .source.prometheus_use = PROMETHEUS_RECENT};
    const struct flag flags[] = {
        {"config", "FILE", "settings; reloaded on change and on SIGHUP",
         .text = &service.config_path},
        LISTENER_FLAGS(service.listeners),
        SOURCE_FLAGS(service.source),
        PROMETHEUS_FLAGS(service.source),
        {"read-only", NULL, "never write to pods, as in a server that only does admission",
         .enabled = &service.is_read_only},
        {"log-level", "LEVEL", "debug, info (default), warn or error", .text = &service.log_level},
        {"log-format", "FORMAT", "text (default) or json", .text = &service.log_format},
        {0},
    };

    if (!parse_flags(invocation, flags)) {
        return invocation->status;
    }
    return_large_blocks();
    enum exit_code status = configure_log(invocation, &service);
    if (status == EXIT_OK) {
        status = listeners_check_flags(&service.listeners, invocation);
    }
    if (status == EXIT_OK) {
        status = open_and_serve(invocation, &service);
    }
    cycle_stop(service.cycle);
    source_close(&service.source);
    metrics_free(service.metrics);
    reloader_stop(&service.reloader);
    return status;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Answer kube-scheduler's filter, prioritize and preempt calls",
    .details = "SIGTERM finishes the requests in progress; a second one exits at once.\n\n"
               "Examples:\n"
               "  # Beside kube-scheduler, with one line for each decision\n"
               "  slicewise serve --config slicewise.yaml --log-level debug\n\n"
               "  # For a kube-scheduler elsewhere, with a port for probes and Prometheus\n"
               "  slicewise serve --listen :10288 --metrics-listen :10289 \\\n"
               "    --tls-cert-file tls.crt --tls-key-file tls.key --tls-client-ca-file ca.crt\n\n"
               "  # Against a saved cluster, to try the webhooks by hand\n"
               "  kubectl get nodes,pods -A -o json | slicewise serve --snapshot -\n",
    .run = run,
};
