#include "cache/requeue.h"

#include "base/clock.h"
#include "base/http_status.h"
#include "base/intern.h"
#include "base/log.h"
#include "base/ticker.h"
#include "cache_state.h"
#include "deletion_costs.h"
#include "kube/pod_requests.h"
#include "reservation_requests.h"

/* kube-scheduler before 1.32 ignores a change of status alone. */
#define WAKE_ANNOTATION "wake.slicewise/at"

enum {
    /* Each tick wakes so many pods at most, and holds the store's lock for about this long. */
    TICK_MS = 100,
    MOST_WAKES = 5,
    REVIEW_BUDGET_US = 5000,

    PAUSE_AFTER_FAULT_MS = 2000,
};

struct requeuer {
    struct cache *cache;
    struct kube_client *client;
    struct ticker *ticker;
    int64_t resume_ms;
    int64_t reservations_resume_ms;
    struct deletion_costs deletion_costs;
    struct hold_keeper holds;
    uint64_t watch_failures; /* when the pods were last seen to be watched */
    bool has_reported_forbidden;
    bool has_reported_fault; /* since the last success */
};

/* The lock is taken for one pod at a time, so that a webhook never waits for more. */
static size_t find_due_pods(struct requeuer *requeuer, struct wake due[MOST_WAKES])
{
    struct cache *cache = requeuer->cache;
    int64_t deadline_us = clock_monotonic_us() + REVIEW_BUDGET_US;
    size_t count = 0;
    bool has_more = true;

    while (count < MOST_WAKES && has_more && clock_monotonic_us() < deadline_us) {
        struct store *store = cache_lock(cache);

        due[count] = unschedulable_review(&cache->unschedulable, store, clock_monotonic_ms());
        count += due[count].pod != NULL;
        has_more = cache->unschedulable.next != NULL;
        cache_unlock(cache);
    }
    return count;
}

/* With milliseconds, since a patch that changes nothing wakes nothing. */
static int send_wake(struct kube_client *client, const struct wake *due, struct error *error)
{
    const struct timestamp now = clock_timestamp();
    const struct pod_patch patch = {WAKE_ANNOTATION, now.text,
                                    due->withdraws_nomination ? "" : due->nominated_node};
    return kube_patch_pod(client, due->pod, &patch, error);
}

static void warn_once(bool *has_warned, const char *message, const struct error *error)
{
    LOG(*has_warned ? LOG_DEBUG : LOG_WARN, message, LOG_TEXT("error", error->text),
        LOG_TEXT("effect", "a refused pod may wait up to five minutes after room frees up"));
    *has_warned = true;
}

static void report_wake(struct requeuer *requeuer, const struct wake *due, int status,
                        const struct error *error)
{
    struct cache *cache = requeuer->cache;

    if (status / 100 == 2) {
        cache->wakes.woken++;
        requeuer->has_reported_fault = false;
        LOG(LOG_INFO, "woke a pod", LOG_TEXT("namespace", due->pod->namespace_name),
            LOG_TEXT("pod", due->pod->name), LOG_TEXT("nominated", due->nominated_node));
    } else if (status == HTTP_FORBIDDEN) {
        cache->wakes.forbidden++;
        warn_once(&requeuer->has_reported_forbidden,
                  "may not wake pods: allow patch on pods/status, or set wakePods: false", error);
    } else if (!kube_means_pod_is_gone(status)) {
        cache->wakes.failed++;
        warn_once(&requeuer->has_reported_fault, "cannot wake a pod", error);
        requeuer->resume_ms = clock_monotonic_ms() + PAUSE_AFTER_FAULT_MS;
    }
}

/* After a fault, the rest of a tick's pods only lose a turn. */
static void wake(struct requeuer *requeuer, const struct wake *due)
{
    struct cache *cache = requeuer->cache;
    struct error error;
    int status = 0;

    if (clock_monotonic_ms() >= requeuer->resume_ms) {
        status = send_wake(requeuer->client, due, &error);
        report_wake(requeuer, due, status, &error);
    }
    cache_lock(cache);
    cache->unschedulable.is_forbidden = status == HTTP_FORBIDDEN;
    if (status / 100 != 2) {
        unschedulable_note_failure(&cache->unschedulable, due->pod->uid,
                                   status != HTTP_FORBIDDEN && !kube_means_pod_is_gone(status));
    }
    cache_unlock(cache);
}

/* An outage can outlast a pod's turns, and no refusal during one says anything about the pod. */
static void retry_after_outage(struct requeuer *requeuer)
{
    struct informer_status status = cache_feed_status(requeuer->cache, FEED_PODS);

    if (status.watching && status.failures != requeuer->watch_failures) {
        requeuer->watch_failures = status.failures;
        cache_lock(requeuer->cache);
        unschedulable_retry_failures(&requeuer->cache->unschedulable);
        cache_unlock(requeuer->cache);
    }
}

static void tend_reservations(struct requeuer *requeuer)
{
    if (clock_monotonic_ms() >= requeuer->reservations_resume_ms &&
        !(look_up_unwatched_pods(requeuer->cache, requeuer->client) &&
          record_reservations(requeuer->cache, requeuer->client))) {
        requeuer->reservations_resume_ms = clock_monotonic_ms() + PAUSE_AFTER_FAULT_MS;
    }
}

static void tick(void *context)
{
    struct requeuer *requeuer = context;
    struct wake due[MOST_WAKES];

    tend_reservations(requeuer);
    holds_tick(&requeuer->holds, requeuer->cache, requeuer->client);
    if (clock_monotonic_ms() < requeuer->resume_ms) {
        return;
    }
    retry_after_outage(requeuer);
    size_t count = find_due_pods(requeuer, due);
    for (size_t i = 0; i < count; i++) {
        wake(requeuer, &due[i]);
        pod_release(due[i].pod);
        intern_release(due[i].nominated_node);
    }
    deletion_costs_tick(&requeuer->deletion_costs, requeuer->cache, requeuer->client);
}

struct requeuer *requeuer_start(struct cache *cache, struct kube_client *client,
                                struct error *error)
{
    struct requeuer *requeuer = NEW(struct requeuer, 1);

    *requeuer = (struct requeuer){.cache = cache, .client = client};
    requeuer->ticker = ticker_start(TICK_MS, tick, requeuer);
    if (!requeuer->ticker) {
        error_set(error, "cannot start the thread that wakes pods");
        free(requeuer);
        return NULL;
    }
    return requeuer;
}

void requeuer_stop(struct requeuer *requeuer)
{
    if (requeuer) {
        ticker_stop(requeuer->ticker);
        pod_release(requeuer->deletion_costs.replica);
        free(requeuer);
    }
}

struct wake_counts cache_wake_counts(struct cache *cache)
{
    cache_lock(cache);
    const struct wake_counts counts = {
        .parked = unschedulable_count(&cache->unschedulable),
        .woken = cache->wakes.woken,
        .forbidden = cache->wakes.forbidden,
        .failed = cache->wakes.failed,
        .forgotten = cache->unschedulable.forgotten,
    };
    cache_unlock(cache);
    return counts;
}
