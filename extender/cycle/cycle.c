/* The webhooks' way to the attempts: the lock, the clock, and the waits that keep a lagging watch
 * from causing wrong answers. */
#include "base/clock.h"
#include "cycle_state.h"
#include "decide.h"
#include "journal_notes.h"
#include "observation.h"
#include "refused.h"
#include "reservations.h"

enum {
    /* One watch follows another, or a list, sooner than this. */
    WATCH_GAP_MS = 1000,

    /* Nothing signals the binding of a pod without GPUs, so a wait for that looks this often. */
    BINDING_CHECK_MS = 2,
    KUBELET_CHECK_MS = 20,
};

struct cache *cycle_cache(const struct cycle *cycle)
{
    return cycle->cache;
}

size_t callers_find(const struct callers *callers, const struct pod *pod)
{
    const uint64_t name = fold_text(FOLD_SEED, pod_scheduler(pod));
    size_t index = 0;

    while (index < MOST_CALLERS && callers->names[index] != name) {
        index++;
    }
    return index;
}

static void note_caller(struct cycle *cycle, const struct pod *pod)
{
    struct callers *callers = &cycle->callers;

    if (!callers_have(callers, pod)) {
        callers->names[callers->count++ % MOST_CALLERS] = fold_text(FOLD_SEED, pod_scheduler(pod));
        cycle->attempts.has_gpu_events = true;
    }
}

/* Reads back what an earlier process knew, before any webhook is answered. */
static void restore(struct cycle *cycle)
{
    struct attempts *attempts = &cycle->attempts;
    const struct snapshot *snapshot = store_snapshot(attempts->store);
    struct pod_list pods = snapshot_pods(snapshot);

    FOR_EACH_POD(info, pods) {
        if (info->state != BINDING_BOUND) {
            restore_reservation(attempts, info->pod);
            restore_refusal(attempts, info->pod);
        } else if (info->pod && pod_shows_caller(info->pod)) {
            note_caller(cycle, info->pod);
        }
    }
    pod_list_free(&pods);
    snapshot_release(snapshot);
}

struct attempts *cycle_lock(struct cycle *cycle)
{
    const struct informer_status pods = cache_feed_status(cycle->cache, FEED_PODS);
    const bool is_synced = cache_is_synced(cycle->cache);
    struct attempts *attempts = &cycle->attempts;

    cache_lock(cycle->cache);
    const int64_t now_ms = clock_monotonic_ms();

    attempts->is_blind =
        attempts->has_watch && !pods.watching && now_ms - pods.contact_ms > WATCH_GAP_MS;
    attempts_expire(attempts, now_ms);
    if (is_synced && attempts->has_watch && !cycle->has_restored) {
        cycle->has_restored = true;
        restore(cycle);
    }
    return attempts;
}

void cycle_unlock(struct cycle *cycle)
{
    cache_unlock(cycle->cache);
}

void cycle_expire(struct cycle *cycle)
{
    cycle_lock(cycle);
    cycle_unlock(cycle);
}

/* Waits for at most `step_ms`. Returns false at once if the deadline or the budget forbids it. */
static bool wait_within(struct cycle *cycle, struct wait_budget *budget, int64_t deadline_ms,
                        int64_t step_ms)
{
    int64_t now_ms = clock_monotonic_ms();
    int64_t earned_ms = (now_ms - budget->at_ms) / budget->one_part_in;

    budget->at_ms += earned_ms * budget->one_part_in;
    budget->left_ms = min64(budget->left_ms + earned_ms, WAIT_RESERVE_MS);
    if (budget->left_ms <= 0 || now_ms >= deadline_ms) {
        return false;
    }
    cache_wait_for_capacity(cycle->cache,
                            min64(deadline_ms, now_ms + min64(step_ms, budget->left_ms)));
    cycle->attempts.now_ms = clock_monotonic_ms();
    budget->left_ms -= cycle->attempts.now_ms - now_ms;
    return true;
}

/* Returns whether it waited, so that the decision is worth making again. */
static bool wait_out(struct cycle *cycle, enum doubt doubt, const struct decision *decision,
                     int64_t started_ms)
{
    const struct timeouts *timeouts = &store_config(cycle->attempts.store)->timeouts;
    int64_t longest_ms = doubt == DOUBT_KUBELET ? timeouts->settle_ms : timeouts->confirm_ms;
    int64_t deadline_ms =
        started_ms + min64(longest_ms, decision->is_urgent ? URGENT_WAIT_MS : longest_ms);

    if (doubt == DOUBT_NONE || !cycle->attempts.has_watch) {
        return false;
    }
    if (doubt == DOUBT_KUBELET) {
        return wait_within(cycle, &cycle->kubelet_budget, deadline_ms, KUBELET_CHECK_MS);
    }
    return wait_within(cycle, &cycle->watch_budget, deadline_ms,
                       doubt == DOUBT_BINDING ? BINDING_CHECK_MS : longest_ms);
}

/* An answer that is made again was never given, so its reservation is not counted as dropped. */
static void decide(struct cycle *cycle, struct decision *decision,
                   enum doubt (*verb)(struct attempts *, struct decision *), int64_t started_ms)
{
    struct attempts *attempts = &cycle->attempts;
    enum doubt doubt = verb(attempts, decision);

    while (wait_out(cycle, doubt, decision, started_ms)) {
        const uint64_t dropped = attempts->counts.reservations.dropped;

        doubt = verb(attempts, decision);
        attempts->counts.reservations.dropped = dropped;
    }
}

void cycle_filter(struct cycle *cycle, struct decision *decision)
{
    const bool is_watching = cache_feed_status(cycle->cache, FEED_PODS).watching;
    struct attempts *attempts = cycle_lock(cycle);
    const int64_t started_ms = attempts->now_ms;

    while (is_watching && is_ahead_of_watch(attempts->store, decision->pod) &&
           wait_out(cycle, DOUBT_BINDING, decision, started_ms)) {
    }
    begin_attempt(attempts, decision->pod);
    note_caller(cycle, decision->pod);
    decide(cycle, decision, decide_filter, started_ms);
    cycle_unlock(cycle);
}

void cycle_prioritize(struct cycle *cycle, struct decision *decision)
{
    decide(cycle, decision, decide_prioritize, cycle_lock(cycle)->now_ms);
    cycle_unlock(cycle);
}

/* The pod is about to be nominated to a node with room, which kube-scheduler's sample missed. */
static bool has_room_outside_sample(struct cycle *cycle, const struct pod *pod)
{
    struct attempts *attempts = cycle_lock(cycle);
    struct review review;
    bool is_sampled = !cycle->may_not_patch && review_preemptor(attempts, pod->uid, &review);
    const struct snapshot *snapshot = is_sampled ? store_snapshot(attempts->store) : NULL;

    cycle_unlock(cycle);
    if (!is_sampled) {
        return false;
    }
    bool has_room =
        nomination_for(snapshot, review.info, review.answer.offered, &review.nominations).has_room;
    review_free(&review);
    snapshot_release(snapshot);
    return has_room;
}

void cycle_preempt(struct cycle *cycle, struct decision *decision)
{
    const bool has_room_elsewhere = has_room_outside_sample(cycle, decision->pod);

    decide_preempt(cycle_lock(cycle), decision, has_room_elsewhere);
    cycle_unlock(cycle);
}

void cycle_observe(struct cycle *cycle, struct decision *decision)
{
    if (cache_is_synced(cycle->cache)) {
        observe_offer(cycle_lock(cycle), decision);
        cycle_unlock(cycle);
    }
}

struct cycle_counts cycle_counts(struct cycle *cycle)
{
    const struct attempts *attempts = cycle_lock(cycle);
    struct cycle_counts counts = attempts->counts;

    counts.in_flight = attempts->lengths[QUEUE_IN_FLIGHT];
    counts.parked = attempts->lengths[QUEUE_PARKED];
    cycle_unlock(cycle);
    return counts;
}

size_t cycle_read_decisions(struct cycle *cycle, const char *pod, enum journal_pods kind,
                            struct journal_record *records, size_t limit)
{
    size_t count = journal_read(cycle_lock(cycle)->journal, pod, kind, records, limit);

    cycle_unlock(cycle);
    return count;
}

bool cycle_find_decision(struct cycle *cycle, const char *uid, struct journal_record *record)
{
    bool is_found = journal_find(cycle_lock(cycle)->journal, uid, record);

    cycle_unlock(cycle);
    return is_found;
}
