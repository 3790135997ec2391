#include "cluster/waker.h"

#include <time.h>

#include "base/clock.h"
#include "base/http_status.h"
#include "base/log.h"
#include "base/ticker.h"
#include "cache_state.h"
#include "deletion_costs.h"
#include "kube/annotate.h"

/* kube-scheduler before 1.32 ignores a change of status alone. */
#define WAKE_ANNOTATION "wake.slicewise/at"

enum {
    /* Each tick wakes at most one pod, and holds the store's lock for about this long in all. */
    TICK_MS = 100,
    REVIEW_BUDGET_US = 5000,

    PAUSE_AFTER_FAULT_MS = 2000,
};

struct waker {
    struct cache *cache;
    struct kube_client *client;
    struct ticker *ticker;
    struct arena scratch;
    int64_t resume_ms;
    struct deletion_costs deletion_costs;
    uint64_t watch_failures; /* when the pods were last seen to be watched */
    bool has_reported_forbidden;
    bool has_reported_fault; /* since the last success */
};

/* The lock is taken for one pod at a time, so that a webhook never waits for more. */
static const struct pod *find_due_pod(struct waker *waker)
{
    struct cache *cache = waker->cache;
    int64_t deadline_us = clock_monotonic_us() + REVIEW_BUDGET_US;
    const struct pod *due = NULL;
    bool has_more = true;

    while (!due && has_more && clock_monotonic_us() < deadline_us) {
        struct store *store = cache_lock(cache);

        due = parking_review(&cache->parking, store, &waker->scratch, clock_monotonic_ms());
        has_more = cache->parking.next != NULL;
        cache_unlock(cache);
        arena_reset(&waker->scratch);
    }
    return due;
}

static int send_wake(struct kube_client *client, const struct pod *pod, struct error *error)
{
    char stamp[sizeof "2000-01-01T00:00:00Z"] = "";
    time_t now = time(NULL);
    struct tm parts;

    if (gmtime_r(&now, &parts)) {
        strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", &parts);
    }
    return kube_annotate_pod(client, pod, WAKE_ANNOTATION, stamp, error);
}

static void warn_once(bool *has_warned, const char *message, const struct error *error)
{
    LOG(*has_warned ? LOG_DEBUG : LOG_WARN, message, LOG_TEXT("error", error->text),
        LOG_TEXT("effect", "a refused pod may wait up to five minutes after room frees up"));
    *has_warned = true;
}

static void wake(struct waker *waker, const struct pod *pod)
{
    struct cache *cache = waker->cache;
    struct error error;
    int status = send_wake(waker->client, pod, &error);
    bool is_passing = status != HTTP_FORBIDDEN && !kube_means_pod_is_gone(status);

    if (status / 100 == 2) {
        cache->wakes.woken++;
        waker->has_reported_fault = false;
        LOG(LOG_INFO, "woke a pod", LOG_TEXT("namespace", pod->namespace_name),
            LOG_TEXT("pod", pod->name));
        return;
    }
    if (status == HTTP_FORBIDDEN) {
        cache->wakes.forbidden++;
        warn_once(&waker->has_reported_forbidden,
                  "may not wake pods: allow patch on pods/status, or set wakePods: false", &error);
    } else if (is_passing) {
        cache->wakes.failed++;
        warn_once(&waker->has_reported_fault, "cannot wake a pod", &error);
        waker->resume_ms = clock_monotonic_ms() + PAUSE_AFTER_FAULT_MS;
    }
    cache_lock(cache);
    parking_note_failure(&cache->parking, pod->uid, is_passing);
    cache_unlock(cache);
}

/* An outage can outlast a pod's turns, and no refusal during one says anything about the pod. */
static void retry_after_outage(struct waker *waker)
{
    struct informer_status status = cache_feed_status(waker->cache, FEED_PODS);

    if (status.watching && status.failures != waker->watch_failures) {
        waker->watch_failures = status.failures;
        cache_lock(waker->cache);
        parking_retry_failures(&waker->cache->parking);
        cache_unlock(waker->cache);
    }
}

static void tick(void *context)
{
    struct waker *waker = context;

    if (clock_monotonic_ms() < waker->resume_ms) {
        return;
    }
    retry_after_outage(waker);
    const struct pod *pod = find_due_pod(waker);
    if (pod) {
        wake(waker, pod);
        pod_release(pod);
    }
    deletion_costs_tick(&waker->deletion_costs, waker->cache, waker->client);
}

struct waker *waker_start(struct cache *cache, struct kube_client *client, struct error *error)
{
    struct waker *waker = calloc(1, sizeof *waker);

    if (waker) {
        *waker = (struct waker){.cache = cache, .client = client};
        waker->ticker = ticker_start(TICK_MS, tick, waker);
    }
    if (!waker || !waker->ticker) {
        error_set(error, "cannot start the thread that wakes pods");
        free(waker);
        return NULL;
    }
    return waker;
}

void waker_stop(struct waker *waker)
{
    if (waker) {
        ticker_stop(waker->ticker);
        arena_free(&waker->scratch);
        pod_release(waker->deletion_costs.replica);
        free(waker);
    }
}

struct wake_counts cache_wake_counts(struct cache *cache)
{
    cache_lock(cache);
    const struct wake_counts counts = {
        .parked = parking_count(&cache->parking),
        .woken = cache->wakes.woken,
        .forbidden = cache->wakes.forbidden,
        .failed = cache->wakes.failed,
        .forgotten = cache->parking.forgotten,
    };
    cache_unlock(cache);
    return counts;
}
