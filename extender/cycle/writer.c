/* The thread that finds what is due, and sends it. It holds the lock only to copy and to note. */
#include <stdio.h>

#include "base/clock.h"
#include "base/http_status.h"
#include "base/log.h"
#include "base/ticker.h"
#include "kube/pod_requests.h"
#include "policy/model/memory.h"
#include "refused.h"
#include "reservations.h"
#include "running_pods.h"

enum {
    TICK_MS = 100,
    MOST_WAKES = 5, /* in a tick, like the next two */
    MOST_LOOKUPS = 5,
    REVIEW_BUDGET_US = 5000,

    /* The look at all running pods takes at most one part in this many of the time. */
    TENDING_RATIO = 100,
    PAUSE_AFTER_FAULT_MS = 2000,
};

struct writer {
    struct cycle *cycle;
    struct ticker *ticker;
    struct outbox outbox;
    int64_t next_lookup_ms;

    /* Of the last look at the running pods. */
    struct survey_of_pods survey;
    uint64_t surveyed_generation;
    int64_t next_survey_us;
};

static bool is_wanted(void *context, const struct pod_write *write)
{
    struct cycle *cycle = context;
    const struct attempts *attempts = cycle_lock(cycle);
    const struct attempt *attempt = attempt_find(attempts, write->pod->uid);
    bool is_current =
        write->attempt_serial == 0 || (attempt && attempt->serial == write->attempt_serial);
    bool may_write = attempts_can_park(attempts);

    cycle_unlock(cycle);
    return is_current && may_write;
}

static void on_reply(void *context, const struct pod_write *write, int status)
{
    struct cycle *cycle = context;

    if (write->kind != WRITE_WAKE) {
        return;
    }
    struct wake_counts *counts = &cycle_lock(cycle)->counts.wakes;

    cycle->may_not_patch = status == HTTP_FORBIDDEN;
    counts->woken += status / 100 == 2;
    counts->forbidden += status == HTTP_FORBIDDEN;
    counts->failed +=
        status / 100 != 2 && status != HTTP_FORBIDDEN && !kube_means_pod_is_gone(status);
    cycle_unlock(cycle);
    if (status / 100 == 2) {
        LOG(LOG_INFO, "woke a pod", LOG_TEXT("namespace", write->pod->namespace_name),
            LOG_TEXT("pod", write->pod->name),
            LOG_TEXT("nominated",
                     same_text(write->nominated_node, "") ? NULL : write->nominated_node));
    }
}

/* With milliseconds, since a patch that changes nothing wakes nothing. */
static void post_wake(struct writer *writer, const struct attempt *attempt,
                      const struct review *review)
{
    struct pod_write write = {WRITE_WAKE, attempt->pod, .attempt_serial = attempt->serial,
                              .nominated_node =
                                  review->withdraws_nomination ? "" : review->nomination.node_name};

    snprintf(write.value.text, sizeof write.value.text, "%s", clock_timestamp().text);
    outbox_post(&writer->outbox, write);
}

/* A snapshot for some reviews, and the generation that it shows. */
struct round {
    const struct snapshot *snapshot;
    uint64_t generation;
    int wakes;
};

/* Returns whether the round has more pods. */
static bool review_one(struct writer *writer, struct round *round)
{
    struct attempts *attempts = cycle_lock(writer->cycle);
    struct review review;
    const bool is_due = review_next(attempts, &review);
    const bool has_more = attempts->next_to_review != NULL;

    if (is_due && !round->snapshot) {
        round->snapshot = store_snapshot(attempts->store);
        round->generation = attempts_generation(attempts);
    }
    cycle_unlock(writer->cycle);
    if (!is_due) {
        return has_more;
    }
    review_judge(&review, round->snapshot);

    const struct attempt *woken =
        review_apply(cycle_lock(writer->cycle), &review, round->generation);
    if (woken) {
        post_wake(writer, woken, &review);
        round->wakes++;
    }
    cycle_unlock(writer->cycle);

    /* The next pod must see the room that a nomination holds. */
    if (review.nomination.node_name) {
        snapshot_release(round->snapshot);
        round->snapshot = NULL;
    }
    review_free(&review);
    return has_more;
}

static void review_refused_pods(struct writer *writer)
{
    const int64_t deadline_us = clock_monotonic_us() + REVIEW_BUDGET_US;
    struct round round = {0};

    while (review_one(writer, &round) && round.wakes < MOST_WAKES &&
           clock_monotonic_us() < deadline_us) {
    }
    snapshot_release(round.snapshot);
}

static void look_up_unwatched_pods(struct writer *writer)
{
    for (int i = 0; i < MOST_LOOKUPS && clock_monotonic_ms() >= writer->next_lookup_ms; i++) {
        const struct attempt *attempt = find_unwatched(cycle_lock(writer->cycle));
        const struct pod *pod = attempt ? pod_retain(attempt->pod) : NULL;

        cycle_unlock(writer->cycle);
        if (!pod) {
            return;
        }
        enum pod_existence existence = kube_look_up_pod(writer->outbox.client, pod);

        if (existence == POD_UNKNOWN) {
            writer->next_lookup_ms = clock_monotonic_ms() + PAUSE_AFTER_FAULT_MS;
        } else {
            note_lookup(cycle_lock(writer->cycle), pod->uid, existence == POD_PRESENT);
            cycle_unlock(writer->cycle);
        }
        pod_release(pod);
    }
}

/* No event tells that a hold or a release has lapsed, so this goes on for as long as there is one.
 */
static void survey_running_pods(struct writer *writer)
{
    const int64_t started_us = clock_monotonic_us();
    const size_t holds_before = writer->survey.holds;
    struct attempts *attempts = cycle_lock(writer->cycle);
    const struct callers callers = writer->cycle->callers;
    bool is_due = started_us >= writer->next_survey_us &&
                  (attempts->has_gpu_events || writer->survey.is_partial || holds_before > 0 ||
                   writer->survey.has_released_pods ||
                   attempts_generation(attempts) != writer->surveyed_generation);
    const struct snapshot *snapshot = is_due ? store_snapshot(attempts->store) : NULL;

    if (is_due) {
        attempts->has_gpu_events = false;
        writer->surveyed_generation = attempts_generation(attempts);
    }
    cycle_unlock(writer->cycle);
    if (!is_due) {
        return;
    }
    const int64_t cpu_us = clock_thread_cpu_us();

    writer->survey = tend_running_pods(snapshot, &callers, &writer->outbox);
    snapshot_release(snapshot);
    writer->next_survey_us = started_us + TENDING_RATIO * (clock_thread_cpu_us() - cpu_us);
    if (writer->survey.holds < holds_before) {
        cycle_lock(writer->cycle)->lapsed_holds++;
        cycle_unlock(writer->cycle);
    }
}

static void tick(void *context)
{
    struct writer *writer = context;
    const bool is_watching = cache_feed_status(writer->cycle->cache, FEED_PODS).watching;

    if (!cache_is_synced(writer->cycle->cache)) {
        return;
    }
    /* Without a watch, the next list settles them all. */
    if (is_watching) {
        look_up_unwatched_pods(writer);
    }
    const struct attempts *attempts = cycle_lock(writer->cycle);

    if (attempts_can_park(attempts)) {
        record_reservations(attempts, &writer->outbox);
    }
    cycle_unlock(writer->cycle);
    survey_running_pods(writer);
    review_refused_pods(writer);
    outbox_send(&writer->outbox, !is_watching);
}

struct writer *writer_start(struct cycle *cycle, struct kube_client *client)
{
    struct writer *writer = NEW(struct writer, 1);

    writer->cycle = cycle;
    writer->outbox = (struct outbox){client, cycle, is_wanted, .on_reply = on_reply};
    writer->ticker = ticker_start(TICK_MS, tick, writer);
    if (!writer->ticker) {
        free(writer);
        return NULL;
    }
    return writer;
}

void writer_stop(struct writer *writer)
{
    if (writer) {
        ticker_stop(writer->ticker);
        outbox_free(&writer->outbox);
        free(writer);
    }
}
