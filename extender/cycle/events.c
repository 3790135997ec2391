/* What the watch's news of a pod does to its attempt. */
#include <utlist.h>

#include "attempt.h"
#include "base/intern.h"
#include "journal_notes.h"
#include "observation.h"
#include "policy/model/workload.h"

enum {
    /* kube-scheduler may offer a pod again before it has seen its own report of the last attempt.
     */
    LATE_REPORT_MS = 1000,
};

void attempt_note_turned_down(struct attempts *attempts, struct attempt *attempt, bool at_filter)
{
    const struct snapshot *view = store_view(attempts->store);
    const struct offer *passed = at_filter ? attempt->answer.passed : NULL;

    if (!passed && !attempt->node_name) {
        return;
    }
    FOR_EACH_NODE(node, view) {
        bool has_failed =
            passed ? offer_has(passed, node) : same_text(node->object->name, attempt->node_name);

        if (has_failed && !offer_has(attempt->turned_down, node)) {
            offer_add(&attempt->turned_down, attempts->store, node);
            attempt->turned_down_ms = attempts->now_ms;
        }
    }
}

void attempt_fail(struct attempts *attempts, struct attempt *attempt, const char *nominated_node)
{
    bool is_due = attempt->answer.has_other_nodes && attempts_can_park(attempts);

    attempt->answer.passes_since_ms = is_due ? attempts->now_ms : 0;
    attempt_enter(attempts, attempt, is_due ? PHASE_REFUSED : PHASE_OFFERED, nominated_node);
}

/* The watch shows an assumed pod changed, and still without a node. */
static void follow_assumed(struct attempts *attempts, struct attempt *attempt,
                           const struct pod *pod)
{
    const struct pod *before = attempt->pod;
    bool has_failed =
        pod->failure != before->failure || (before->nominated_node && !pod->nominated_node);
    bool is_nominated =
        pod->nominated_node && !same_text(pod->nominated_node, before->nominated_node);

    attempt_set_pod(attempt, pod);
    if (has_failed && attempts->now_ms - attempt->since_ms >= LATE_REPORT_MS) {
        attempt_fail(attempts, attempt, pod->nominated_node);
    } else if (has_failed && !pod_may_bind_late(pod)) {
        /* If that was the report of an earlier attempt, the binding will soon show. */
        attempt->deadline_ms =
            attempt->since_ms + store_config(attempts->store)->timeouts.reservation_ms;
    } else if (!has_failed && is_nominated) {
        /* From 1.35, kube-scheduler nominates the node that it chose before it waits to bind. */
        attempt_enter(attempts, attempt, PHASE_ASSUMED, pod->nominated_node);
    }
}

static struct attempts *begin_event(void *context)
{
    struct attempts *attempts = context;

    attempts->now_ms = attempts->clock ? attempts->clock() : attempts->now_ms;
    return attempts;
}

static void on_pod_shown(void *context, const struct pod *pod)
{
    struct attempts *attempts = context;
    struct attempt *attempt = attempt_find(attempts, pod->uid);

    attempts->has_gpu_events |= pod_asks_for_devices(pod);
    if (pod->node_name) {
        journal_note_binding(attempts->journal, pod);
    }
    if (!attempt || attempt->phase == PHASE_BOUND) {
        return;
    }
    begin_event(attempts);
    if (pod->node_name) {
        observe_binding(attempts, attempt, pod);
        attempt_enter(attempts, attempt, PHASE_BOUND, pod->node_name);
    } else if (pod->terminating) { /* The API server will not bind it. */
        attempt_enter(attempts, attempt, PHASE_FORGOTTEN, NULL);
    } else if (attempt->is_watch_behind) {
        attempt->is_watch_behind = last_report_on(pod) != last_report_on(attempt->pod);
    } else if (attempt->phase == PHASE_ASSUMED) {
        follow_assumed(attempts, attempt, pod);
    } else {
        attempt_set_pod(attempt, pod);
    }
}

static void on_pod_removed(void *context, const char *uid)
{
    struct attempt *attempt = attempt_find(context, uid);

    if (attempt) {
        attempt_enter(begin_event(context), attempt, PHASE_FORGOTTEN, NULL);
    }
}

/* A pod that came and went during an outage is known only from its offer. If that was before the
 * list began, and the list lacks the pod, no event will ever end its attempt. */
static void on_pods_listed(void *context, int64_t began_ms)
{
    struct attempts *attempts = begin_event(context);
    struct attempt *attempt = NULL;
    struct attempt *next = NULL;

    HASH_ITER(hh, attempts->by_uid, attempt, next) {
        if (attempt->since_ms < began_ms &&
            !store_place_of(attempts->store, attempt->pod->uid).watched) {
            attempt_enter(attempts, attempt, PHASE_FORGOTTEN, NULL);
        }
    }
}

void attempts_init(struct attempts *attempts, struct store *store)
{
    *attempts = (struct attempts){store, .journal = journal_new()};
    store_set_listener(
        store, (struct store_listener){attempts, on_pod_shown, on_pod_removed, on_pods_listed});
}

void attempts_free(struct attempts *attempts)
{
    store_set_listener(attempts->store, (struct store_listener){0});
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
        struct attempt *attempt = NULL;
        struct attempt *next = NULL;

        DL_FOREACH_SAFE(attempts->queues[queue], attempt, next) {
            attempt_enter(attempts, attempt, PHASE_FORGOTTEN, NULL);
        }
    }
    intern_release(attempts->last_gpu_node);
    free(attempts->journal);
}
