#include "attempt.h"

#include <utlist.h>

#include "base/intern.h"
#include "decode/decode.h"

enum {
    /* kube-scheduler waits at most 15 minutes at Permit, and then 10 for volumes. */
    LONGEST_BINDING_MS = 30 * 60 * 1000,

    /* Its own sweep of unschedulable pods comes sooner than this. */
    LONGEST_PARKED_MS = 10 * 60 * 1000,
};

struct attempt *attempt_find(const struct attempts *attempts, const char *uid)
{
    struct attempt *attempt = NULL;

    HASH_FIND_STR(attempts->by_uid, uid, attempt);
    return attempt;
}

static enum queue queue_of(enum phase phase)
{
    if (phase == PHASE_BOUND) {
        return QUEUE_BOUND;
    }
    return phase < PHASE_BOUND ? QUEUE_IN_FLIGHT : QUEUE_PARKED;
}

static void enqueue(struct attempts *attempts, struct attempt *attempt)
{
    DL_APPEND(attempts->queues[queue_of(attempt->phase)], attempt);
    attempts->lengths[queue_of(attempt->phase)]++;
}

static void dequeue(struct attempts *attempts, struct attempt *attempt)
{
    if (attempts->next_to_review == attempt) {
        attempts->next_to_review = attempt->next;
    }
    DL_DELETE(attempts->queues[queue_of(attempt->phase)], attempt);
    attempts->lengths[queue_of(attempt->phase)]--;
}

/* `name` may be NULL, or the one that it replaces. */
static void set_name(const char **interned, const char *name)
{
    const char *before = *interned;

    *interned = name ? intern(name) : NULL;
    intern_release(before);
}

void attempt_forget_answer(struct attempt *attempt)
{
    set_name(&attempt->node_name, NULL);
    counted_release(attempt->answer.offered);
    counted_release(attempt->answer.vetoes);
    counted_release(attempt->answer.passed);
    attempt->answer = (struct answer){0};
}

static void destroy(struct attempts *attempts, struct attempt *attempt)
{
    HASH_DEL(attempts->by_uid, attempt);
    attempt_forget_answer(attempt);
    counted_release(attempt->turned_down);
    pod_release(attempt->pod);
    free(attempt->nominations);
    free(attempt);
}

/* With a watch, we will hear what becomes of the pod. One without GPUs holds nothing scarce. */
static bool holds_gpus(const struct attempts *attempts, const struct attempt *attempt)
{
    return attempt->phase == PHASE_ASSUMED && attempts->has_watch &&
           store_place_of(attempts->store, attempt->pod->uid).info->request->gpu_count > 0;
}

static int64_t lifetime_ms(const struct attempts *attempts, const struct attempt *attempt)
{
    const struct timeouts *timeouts = &store_config(attempts->store)->timeouts;

    if (attempt->phase == PHASE_BOUND) {
        return timeouts->settle_ms;
    }
    if (queue_of(attempt->phase) == QUEUE_PARKED) {
        return LONGEST_PARKED_MS;
    }
    return holds_gpus(attempts, attempt) ? LONGEST_BINDING_MS : timeouts->reservation_ms;
}

static void count_end_of_reservation(struct attempts *attempts, const struct attempt *attempt,
                                     enum phase next, const char *node_name)
{
    struct reservation_counts *counts = &attempts->counts.reservations;

    if (next == PHASE_BOUND && same_text(node_name, attempt->node_name)) {
        counts->right++;
    } else if (next == PHASE_BOUND) {
        counts->wrong++;
    } else if (attempts->now_ms >= attempt->deadline_ms) {
        counts->expired++;
    } else if (next != PHASE_ASSUMED) {
        counts->dropped++;
    }
}

void attempt_enter(struct attempts *attempts, struct attempt *attempt, enum phase phase,
                   const char *node_name)
{
    if (attempt->phase == PHASE_ASSUMED) {
        count_end_of_reservation(attempts, attempt, phase, node_name);
    }
    dequeue(attempts, attempt);
    if (phase == PHASE_FORGOTTEN) {
        store_forget_pod(attempts->store, attempt->pod->uid);
        destroy(attempts, attempt);
        return;
    }
    if (phase == PHASE_ASSUMED || phase == PHASE_BOUND) {
        set_name(&attempt->node_name, node_name);
    }
    /* The store is about to see a binding for itself. */
    if (phase != PHASE_BOUND) {
        store_assume_pod(attempts->store, attempt->pod, node_name,
                         phase == PHASE_ASSUMED ? BINDING_ASSUMED : BINDING_NOMINATED);
    }
    attempt->phase = phase;
    attempt->serial = ++attempts->serial;
    attempt->since_ms = attempts->now_ms;
    attempt->deadline_ms = attempts->now_ms + lifetime_ms(attempts, attempt);
    enqueue(attempts, attempt);
    if (holds_gpus(attempts, attempt)) {
        set_name(&attempts->last_gpu_node, attempt->node_name);
    }
}

void attempt_set_pod(struct attempt *attempt, const struct pod *pod)
{
    const struct pod *before = attempt->pod;

    attempt->pod = pod_retain(pod);
    attempt->hh.key = pod->uid; /* the same text in every version */
    pod_release(before);
}

struct attempt *attempt_offer(struct attempts *attempts, const struct pod *pod)
{
    struct attempt *attempt = attempt_find(attempts, pod->uid);
    const struct pod *watched = store_place_of(attempts->store, pod->uid).watched;

    if (store_bound_node(attempts->store, pod->uid) || store_has_lost(attempts->store, pod->uid) ||
        (watched && watched->terminating)) {
        return NULL;
    }
    if (!attempt) {
        attempt = NEW(struct attempt, 1);
        HASH_ADD_KEYPTR(hh, attempts->by_uid, pod->uid, strlen(pod->uid), attempt);
        enqueue(attempts, attempt);
    }
    const uint32_t report = last_report_on(pod);

    attempt_set_pod(attempt, pod);
    attempt->is_watch_behind = report != 0 && (!watched || last_report_on(watched) != report);
    attempt_enter(attempts, attempt, PHASE_OFFERED, NULL);
    return attempt;
}

/* No deadline in the queue is sooner than `shortest_ms` after its phase began. */
static void expire_queue(struct attempts *attempts, enum queue queue, int64_t shortest_ms)
{
    struct attempt *next = NULL;

    for (struct attempt *attempt = attempts->queues[queue];
         attempt && attempts->now_ms - attempt->since_ms >= shortest_ms; attempt = next) {
        next = attempt->next;
        if (attempts->is_blind && holds_gpus(attempts, attempt)) {
            attempt->deadline_ms =
                max64(attempt->deadline_ms, attempts->now_ms + LONGEST_BINDING_MS);
        }
        if (attempts->now_ms >= attempt->deadline_ms) {
            attempt_enter(attempts, attempt, PHASE_FORGOTTEN, NULL);
        }
    }
}

/* Returns how many of the oldest gave way. */
static size_t trim_queue(struct attempts *attempts, enum queue queue, int32_t limit)
{
    size_t count = 0;

    for (; attempts->queues[queue] && attempts->lengths[queue] > (size_t)limit; count++) {
        attempts->queues[queue]->deadline_ms = attempts->now_ms;
        attempt_enter(attempts, attempts->queues[queue], PHASE_FORGOTTEN, NULL);
    }
    return count;
}

void attempts_expire(struct attempts *attempts, int64_t now_ms)
{
    const struct config *config = store_config(attempts->store);

    attempts->now_ms = now_ms;
    expire_queue(attempts, QUEUE_IN_FLIGHT, config->timeouts.reservation_ms);
    expire_queue(attempts, QUEUE_BOUND, config->timeouts.settle_ms);
    expire_queue(attempts, QUEUE_PARKED, LONGEST_PARKED_MS);
    trim_queue(attempts, QUEUE_IN_FLIGHT, config->limits.reservations);
    attempts->counts.wakes.forgotten +=
        trim_queue(attempts, QUEUE_PARKED, config->limits.parked_pods);
    if (!attempts_can_park(attempts)) {
        trim_queue(attempts, QUEUE_PARKED, 0);
    }
}
