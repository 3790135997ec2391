/* The lock around the store, and the waits that keep a lagging watch from causing wrong answers. */
#include <time.h>

#include "base/clock.h"
#include "base/json.h"
#include "cache/journal.h"
#include "cache_state.h"
#include "policy/model/quantity.h"

enum {
    /* Pods that truly do not fit come back again and again, and in a long burst some kubelet is
     * always about to report. So each kind of wait may take one part in this many of the time,
     * which adds up to less than a tenth. */
    WATCH_RATIO = 13,
    KUBELET_RATIO = 50,
    BUDGET_RESERVE_MS = 1000,

    /* Once pods in flight have used half of the budget, there are no guesses for this long. */
    NO_GUESSES_MS = 10000,

    /* One watch follows another, or a list, sooner than this. */
    WATCH_GAP_MS = 1000,

    /* Nothing signals the end of a watch, so a wait for it looks this often. */
    WATCH_CHECK_MS = 20,

    /* Nor does the binding of a pod without GPUs, which takes a few of these. */
    BINDING_CHECK_MS = 2,
};

struct cache *cache_new(const struct config *config, enum pod_detail detail)
{
    struct cache *cache = calloc(1, sizeof *cache);
    struct store *store = store_new(config);

    if (store) {
        store->journal = journal_new();
    }
    if (!cache || !store || !store->journal) {
        store_free(store);
        free(cache);
        return NULL;
    }
    pthread_mutex_init(&cache->lock, NULL);
    pthread_mutex_init(&cache->config_lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&cache->capacity_freed, &monotonic);
    pthread_condattr_destroy(&monotonic);

    store->has_background = detail == DETAIL_PLACEMENT;
    cache->store = store;
    cache->config = config_retain(config);
    json_limit_nesting(config->limits.nesting);
    cache->detail = detail;
    cache->watch_budget =
        (struct wait_budget){WATCH_RATIO, BUDGET_RESERVE_MS, clock_monotonic_ms()};
    cache->kubelet_budget =
        (struct wait_budget){KUBELET_RATIO, BUDGET_RESERVE_MS, clock_monotonic_ms()};
    for (enum cache_feed feed = 0; feed < FEED_COUNT; feed++) {
        event_handler_init(&cache->handlers[feed], cache, feed);
    }
    return cache;
}

void cache_free(struct cache *cache)
{
    if (!cache) {
        return;
    }
    for (enum cache_feed feed = 0; feed < FEED_COUNT; feed++) {
        struct kube_sink sink = event_handler_sink(&cache->handlers[feed]);

        informer_stop(cache->handlers[feed].informer);
        sink.list_end(sink.context, false);
    }
    unschedulable_clear(&cache->unschedulable);
    store_free(cache->store);
    config_release(cache->config);
    pthread_cond_destroy(&cache->capacity_freed);
    pthread_mutex_destroy(&cache->config_lock);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

struct store *cache_lock(struct cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    cache->generation_at_lock = cache->store->capacity_generation;
    if (cache->has_clock) {
        cache->store->cluster.now = time(NULL);
        cache->store->now_ms = clock_monotonic_ms();
    }
    return cache->store;
}

void cache_unlock(struct cache *cache)
{
    if (cache->store->capacity_generation != cache->generation_at_lock) {
        pthread_cond_broadcast(&cache->capacity_freed);
    }
    pthread_mutex_unlock(&cache->lock);
}

const struct config *cache_config(struct cache *cache)
{
    pthread_mutex_lock(&cache->config_lock);
    const struct config *config = config_retain(cache->config);
    pthread_mutex_unlock(&cache->config_lock);
    return config;
}

void cache_set_config(struct cache *cache, const struct config *config)
{
    pthread_mutex_lock(&cache->config_lock);
    const struct config *previous = cache->config;
    cache->config = config_retain(config);
    pthread_mutex_unlock(&cache->config_lock);
    config_release(previous);
    json_limit_nesting(config->limits.nesting);

    store_set_config(cache_lock(cache), config);
    cache_unlock(cache);
}

static struct store *lock_and_note_watch(struct cache *cache)
{
    const struct informer_status pods = cache_feed_status(cache, FEED_PODS);
    struct store *store = cache_lock(cache);

    store->is_blind =
        cache->is_live && !pods.watching && store->now_ms - pods.contact_ms > WATCH_GAP_MS;
    return store;
}

void cache_expire(struct cache *cache)
{
    struct store *store = lock_and_note_watch(cache);

    store_expire(store, clock_monotonic_ms());
    cache_unlock(cache);
}

static void wait_for_capacity(struct cache *cache, int64_t deadline_ms)
{
    const struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
    uint64_t capacity_generation = cache->store->capacity_generation;

    while (cache->store->capacity_generation == capacity_generation &&
           pthread_cond_timedwait(&cache->capacity_freed, &cache->lock, &deadline) == 0) {
    }
}

/* Waits for at most `step_ms`. Returns false at once if the deadline or the budget forbids it. */
static bool wait_within(struct cache *cache, struct wait_budget *budget, int64_t deadline_ms,
                        int64_t step_ms)
{
    int64_t now_ms = clock_monotonic_ms();
    int64_t earned_ms = (now_ms - budget->at_ms) / budget->one_part_in;

    budget->at_ms += earned_ms * budget->one_part_in;
    budget->left_ms = min64(budget->left_ms + earned_ms, BUDGET_RESERVE_MS);
    if (budget->left_ms <= 0 || now_ms >= deadline_ms) {
        return false;
    }
    wait_for_capacity(cache, min64(deadline_ms, now_ms + min64(step_ms, budget->left_ms)));
    budget->left_ms -= clock_monotonic_ms() - now_ms;
    return true;
}

static int64_t deadline_for(const struct decision *decision, int64_t started_ms, int64_t timeout_ms)
{
    return started_ms + (decision->is_urgent ? min64(timeout_ms, URGENT_WAIT_MS) : timeout_ms);
}

/* A pod in flight for longer than the timeout is stuck, and must not stall every later one. Nor can
 * any settle during a relist or an outage. */
static bool wait_for_pods_in_flight(struct cache *cache, const struct decision *decision,
                                    int64_t started_ms)
{
    int64_t settle_ms = cache->store->config->timeouts.settle_ms;

    if (decision->newest_guess_ms == INT64_MIN || !cache_feed_status(cache, FEED_PODS).watching) {
        return false;
    }
    int64_t deadline_ms =
        min64(deadline_for(decision, started_ms, settle_ms), decision->newest_guess_ms + settle_ms);
    bool has_waited = wait_within(cache, &cache->watch_budget, deadline_ms, WATCH_CHECK_MS);

    if (cache->watch_budget.left_ms < BUDGET_RESERVE_MS / 2) {
        cache->no_guesses_until_ms = started_ms + NO_GUESSES_MS;
    }
    return has_waited;
}

/* Waits if the watch may be about to change the answer. Returns whether it did. */
static bool wait_if_in_doubt(struct cache *cache, const struct decision *decision,
                             int64_t started_ms)
{
    const struct timeouts timeouts = cache->store->config->timeouts;

    if (wait_for_pods_in_flight(cache, decision, started_ms)) {
        return true;
    }
    if (decision->awaits_kubelet) {
        return wait_within(cache, &cache->kubelet_budget,
                           deadline_for(decision, started_ms, timeouts.settle_ms), WATCH_CHECK_MS);
    }
    /* kube-scheduler may have woken the pod for an event that we have yet to see. If we refuse now,
     * it waits for the requeuer, or without that for five minutes. */
    return decision->passed == 0 && decision->may_be_stale &&
           wait_within(cache, &cache->watch_budget,
                       deadline_for(decision, started_ms, timeouts.confirm_ms),
                       timeouts.confirm_ms);
}

/* A pod's rank can depend on another's node, which kube-scheduler has just chosen alone. */
static bool wait_for_binding(struct cache *cache, const struct decision *decision,
                             int64_t started_ms)
{
    const struct timeouts *timeouts = &cache->store->config->timeouts;
    int64_t deadline_ms = min64(deadline_for(decision, started_ms, timeouts->confirm_ms),
                                decision->newest_guess_ms + timeouts->settle_ms);

    return wait_within(cache, &cache->watch_budget, deadline_ms, BINDING_CHECK_MS);
}

static void note_if_unschedulable(struct cache *cache, const struct decision *decision)
{
    if (cache->is_live) {
        unschedulable_note(&cache->unschedulable, cache->store, decision, clock_monotonic_ms());
    }
}

bool cache_filter(struct cache *cache, struct decision *decision)
{
    int64_t started_ms = clock_monotonic_ms();
    struct store *store = lock_and_note_watch(cache);
    bool decided = false;

    do {
        decision->forbids_guess = started_ms < cache->no_guesses_until_ms;
        decided = decide_filter(store, decision, clock_monotonic_ms());
    } while (decided && cache->is_live && wait_if_in_doubt(cache, decision, started_ms));
    if (decided) {
        note_if_unschedulable(cache, decision);
    }
    cache_unlock(cache);
    return decided;
}

bool cache_prioritize(struct cache *cache, struct decision *decision)
{
    /* With no watch, nothing will ever contradict the guess. */
    enum binding_state state = cache->is_live ? BINDING_GUESSED : BINDING_RESERVED;
    int64_t started_ms = clock_monotonic_ms();
    struct store *store = lock_and_note_watch(cache);
    bool decided = false;

    do {
        decided = decide_prioritize(store, decision, state, clock_monotonic_ms());
    } while (decided && cache->is_live && wait_for_binding(cache, decision, started_ms));
    cache_unlock(cache);
    return decided;
}

bool cache_preempt(struct cache *cache, struct decision *decision)
{
    struct store *store = lock_and_note_watch(cache);

    decision->needs_no_victims = unschedulable_finds_room(&cache->unschedulable, store, decision);
    bool decided = decide_preempt(store, decision, clock_monotonic_ms());
    if (decided) {
        note_if_unschedulable(cache, decision);
    }
    cache_unlock(cache);
    return decided;
}

void cache_observe(struct cache *cache, const struct decision *decision)
{
    if (cache_is_synced(cache)) {
        observe_offer(cache_lock(cache), decision, clock_monotonic_ms());
        cache_unlock(cache);
    }
}
