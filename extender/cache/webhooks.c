/* The webhooks' way into the store, and the waits that keep a lagging watch from causing wrong
 * answers. */
#include <time.h>

#include "assumed_pods.h"
#include "base/clock.h"
#include "cache_state.h"
#include "observation.h"

enum {
    /* Once pods in flight have used half of the budget, there are no guesses for this long. */
    NO_GUESSES_MS = 10000,

    /* One watch follows another, or a list, sooner than this. */
    WATCH_GAP_MS = 1000,

    /* Nothing signals the end of a watch, so a wait for it looks this often. */
    WATCH_CHECK_MS = 20,

    /* Nor does the binding of a pod without GPUs, which takes a few of these. */
    BINDING_CHECK_MS = 2,
};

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

void cache_filter(struct cache *cache, struct decision *decision)
{
    int64_t started_ms = clock_monotonic_ms();
    struct store *store = lock_and_note_watch(cache);

    callers_note(&cache->callers, decision->pod);
    do {
        decision->forbids_guess = started_ms < cache->no_guesses_until_ms;
        decide_filter(store, decision, clock_monotonic_ms());
    } while (cache->is_live && wait_if_in_doubt(cache, decision, started_ms));
    note_if_unschedulable(cache, decision);
    cache_unlock(cache);
}

void cache_prioritize(struct cache *cache, struct decision *decision)
{
    /* With no watch, nothing will ever contradict the guess. */
    enum binding_state state = cache->is_live ? BINDING_GUESSED : BINDING_RESERVED;
    int64_t started_ms = clock_monotonic_ms();
    struct store *store = lock_and_note_watch(cache);

    do {
        decide_prioritize(store, decision, state, clock_monotonic_ms());
    } while (cache->is_live && wait_for_binding(cache, decision, started_ms));
    cache_unlock(cache);
}

void cache_preempt(struct cache *cache, struct decision *decision)
{
    struct store *store = lock_and_note_watch(cache);

    decision->needs_no_victims = unschedulable_finds_room(&cache->unschedulable, store, decision);
    decide_preempt(store, decision, clock_monotonic_ms());
    note_if_unschedulable(cache, decision);
    cache_unlock(cache);
}

void cache_observe(struct cache *cache, const struct decision *decision)
{
    if (cache_is_synced(cache)) {
        observe_offer(cache_lock(cache), decision, clock_monotonic_ms());
        cache_unlock(cache);
    }
}
