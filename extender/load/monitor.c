/* The thread that keeps a server's measurements fresh. It takes the lock only to hand them over. */
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/libcurl.h"
#include "base/log.h"
#include "base/ticker.h"
#include "load.h"
#include "policy/model/memory.h"

enum {
    TICK_MS = 100,
    IDLE_INTERVAL_MS = 5 * 60 * 1000,

    /* A reload reads every node again, and a snapshot taken meanwhile would keep both copies. */
    AFTER_RELOAD_MS = 1000,

    /* Prometheus works for us at most a fifth of the time, but figures never get very old. */
    REST_PER_WORK = 4,
    LONGEST_REST_MS = 60 * 1000,

    LOWEST_PRIORITY = 19,
};

struct load_monitor {
    struct cache *cache;
    struct kube_client *cluster;
    const struct prometheus_flags *flags;
    struct ticker *ticker;
    atomic_bool is_stopping;

    const struct measurements *current;   /* the store's; may be NULL, like the next */
    const struct measurements *last_good; /* it outlasts a failure, to know who has left */
    const struct config *config;          /* of the latest tick, to notice a reload */
    int64_t next_ms;
    int64_t next_idle_ms;
};

/* One line as a problem begins or gets worse, and one as it ends. */
static void log_change(const struct measurements *before, const struct measurements *now)
{
    const bool had_problem = before && before->problem;

    if (now->problem && (!had_problem || (now->has_failed && !before->has_failed))) {
        LOG(LOG_WARN, "nodes without measurements are ranked by counting pods",
            LOG_TEXT("error", now->problem));
    } else if (!now->problem && (had_problem || !before)) {
        LOG(LOG_INFO, "GPU use is measured", LOG_NUMBER("nodes", now->measured_nodes));
    }
}

/* The one before is freed outside the lock. */
static void publish(struct load_monitor *monitor, const struct measurements *measurements)
{
    store_set_measurements(cache_lock(monitor->cache), measurements);
    cache_unlock(monitor->cache);
    counted_release(monitor->current);
    monitor->current = measurements;
    if (!measurements || !measurements->has_failed) {
        counted_release(monitor->last_good);
        monitor->last_good = counted_retain(measurements);
    }
}

static void refresh(struct load_monitor *monitor, struct prometheus_settings settings)
{
    const int64_t began_ms = clock_monotonic_ms();
    const struct load_request request = {settings, monitor->cluster, .previous = monitor->last_good,
                                         .keeps_idle = began_ms < monitor->next_idle_ms,
                                         .is_cancelled = &monitor->is_stopping};

    /* On Linux this is one thread's. Parsing the replies must not take a core from a webhook. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), LOWEST_PRIORITY);
    const struct snapshot *snapshot = cache_snapshot(monitor->cache);
    const struct measurements *measurements = load_read(&request, snapshot);
    const int64_t ended_ms = clock_monotonic_ms();
    const int64_t rest_ms = measurements->has_failed ? 0 : REST_PER_WORK * (ended_ms - began_ms);

    snapshot_release(snapshot);
    monitor->next_ms = ended_ms + max64(settings.interval_ms, min64(rest_ms, LONGEST_REST_MS));
    if (measurements->has_failed) {
        monitor->next_idle_ms = 0;
    } else if (!request.keeps_idle) {
        monitor->next_idle_ms = ended_ms + IDLE_INTERVAL_MS;
    }
    const struct measurements *before = counted_retain(monitor->current);

    publish(monitor, measurements);
    if (!monitor->is_stopping) {
        log_change(before, measurements);
    }
    counted_release(before);
}

static void tick(void *context)
{
    struct load_monitor *monitor = context;
    const struct config *config = cache_config(monitor->cache);
    const struct prometheus_settings settings = prometheus_settings_with(config, monitor->flags);

    if (!*settings.url) {
        monitor->next_ms = INT64_MAX;
    } else if (config != monitor->config) {
        monitor->next_ms = min64(monitor->next_ms, clock_monotonic_ms() + AFTER_RELOAD_MS);
    }
    config_release(monitor->config);
    monitor->config = config;
    if (!*settings.url && monitor->current) {
        publish(monitor, NULL);
    }
    if (clock_monotonic_ms() >= monitor->next_ms && cache_is_synced(monitor->cache)) {
        refresh(monitor, settings);
    }
}

/* libcurl is started here, so that no reading starts or ends it beside other threads. */
struct load_monitor *load_monitor_start(struct cache *cache, struct kube_client *cluster,
                                        const struct prometheus_flags *flags)
{
    struct error ignored;

    if (!libcurl_start(&ignored)) {
        return NULL;
    }
    struct load_monitor *monitor = NEW(struct load_monitor, 1);

    *monitor = (struct load_monitor){cache, cluster, .flags = flags};
    monitor->ticker = ticker_start(TICK_MS, tick, monitor);
    if (!monitor->ticker) {
        load_monitor_stop(monitor);
        return NULL;
    }
    return monitor;
}

void load_monitor_stop(struct load_monitor *monitor)
{
    if (!monitor) {
        return;
    }
    monitor->is_stopping = true;
    ticker_stop(monitor->ticker);
    counted_release(monitor->current);
    counted_release(monitor->last_good);
    config_release(monitor->config);
    free(monitor);
    curl_global_cleanup();
}
