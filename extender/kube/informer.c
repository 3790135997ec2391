/* The loop that lists, watches, and decides what to do about each failure. */
#include "kube/informer.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "informer_timing.h"
#include "outage.h"
#include "policy/model/memory.h"
#include "watch.h"

#define SECONDS(count) ((count)*INT64_C(1000))
#define MINUTES(count) ((count)*SECONDS(60))

const struct informer_timing informer_default_timing = {
    /* A proxy that swallows traffic still answers TCP keep-alives. Only a watch that fails to end
     * gives it away, so ours are far shorter than client-go's: it shows within 75 s. */
    .watch_ms = SECONDS(60),
    .grace_ms = SECONDS(15),
    .sound_ms = SECONDS(1),
    .stable_ms = SECONDS(30),

    /* There is one slicewise to a scheduler, not one to a node: it can afford to be eager. */
    .first_retry_ms = 250,
    .short_retry_ms = SECONDS(3),
    .short_outage_ms = MINUTES(5),
    .long_retry_ms = SECONDS(30),
    .start_up_ms = SECONDS(10),
    .denied_retry_ms = MINUTES(1),

    .relist_ms = MINUTES(60),
    .doubt_relist_ms = MINUTES(1),
    .catch_up_ms = SECONDS(3),
};

struct informer {
    struct feed feed;
    struct informer_timing timing;
    struct arena names; /* the collection's strings */
    pthread_t thread;

    struct backoff backoff;
    struct outage outage;
    int64_t cause_since_ms; /* when the outage's newest cause appeared */
    int64_t relist_at_ms;
    bool has_filled_sink;
    bool resumed_in_doubt; /* there was an outage since the last list */
    int64_t next_hurry_ms; /* before this, an outage does not hurry the next list */

    /* For informer_status. */
    atomic_bool tried;
    atomic_bool watching;
    _Atomic uint64_t lists;
};

static int64_t about(int64_t duration_ms)
{
    return jitter(duration_ms - duration_ms / 4, duration_ms);
}

static struct log_field resource_field(const struct informer *informer)
{
    return LOG_TEXT("resource", informer->feed.collection.name);
}

static bool has_version(const struct informer *informer)
{
    return informer->feed.version.text[0] != '\0';
}

/* The sink may be wrong in a way that a watch will not put right. */
static void relist_soon(struct informer *informer)
{
    int64_t soon_ms = clock_monotonic_ms() + about(informer->timing.doubt_relist_ms);

    if (soon_ms < informer->relist_at_ms) {
        informer->relist_at_ms = soon_ms;
    }
}

static bool list(struct informer *informer, struct failure *failure)
{
    const struct informer_timing *timing = &informer->timing;
    int64_t start_ms = clock_monotonic_ms();
    bool listed = feed_list(&informer->feed, false, failure);
    int64_t end_ms = clock_monotonic_ms();

    /* After a failure the watch goes on, if it can, until the next try. */
    informer->relist_at_ms = end_ms + about(listed ? timing->relist_ms : timing->doubt_relist_ms);
    if (listed) {
        informer->has_filled_sink = true;
        informer->resumed_in_doubt = false;
        LOG(informer->lists == 0 ? LOG_INFO : LOG_DEBUG, "listed", resource_field(informer),
            LOG_TEXT("version", informer->feed.version.text), LOG_NUMBER("ms", end_ms - start_ms));
        informer->lists++;
    }
    informer->tried = true;
    return listed;
}

static void note_watch_age(struct informer *informer, int64_t age_ms)
{
    if (age_ms >= informer->timing.sound_ms && informer->outage.failures > 0) {
        int64_t seconds = (outage_duration_ms(&informer->outage) - age_ms) / SECONDS(1);

        LOG(LOG_INFO, "watching again", resource_field(informer),
            LOG_NUMBER("failures", informer->outage.failures), LOG_NUMBER("seconds", seconds));
        informer->outage = (struct outage){0};
    }
    if (age_ms >= informer->timing.stable_ms) {
        informer->backoff = (struct backoff){0};
    }
}

static bool watch(struct informer *informer, int64_t duration_ms, struct failure *failure)
{
    struct feed *feed = &informer->feed;
    struct watch stream = {.feed = feed};
    int64_t seconds = (about(duration_ms) + 999) / 1000;
    int64_t opened_ms = 0;
    int64_t age_ms = 0;

    watch_begin(&stream, seconds, SECONDS(seconds) + informer->timing.grace_ms);
    while (watch_step(&stream)) {
        if (!informer->watching && transport_accepted(feed->transport)) {
            feed->contact_ms = opened_ms = clock_monotonic_ms();
            informer->watching = true;
        }
        if (informer->watching) {
            age_ms = clock_monotonic_ms() - opened_ms;
            note_watch_age(informer, age_ms);
        }
    }
    informer->watching = false;
    if (feed->lost_event) {
        relist_soon(informer);
    }
    if (!watch_end(&stream, failure)) {
        return false;
    }
    return age_ms >= informer->timing.sound_ms ||
           fail(failure, FAILURE_MALFORMED, 0, "the server closed the watch at once");
}

/* Decides whether the next watch can go on from where this one failed. */
static void judge_watch_failure(struct informer *informer, const struct failure *failure)
{
    bool overloaded = failure->code == HTTP_TOO_MANY_REQUESTS;

    if (failure->kind == FAILURE_STALE || (failure->kind == FAILURE_EVENT && !overloaded) ||
        (informer->feed.collection.versions && failure_is_http(failure, HTTP_NOT_FOUND)) ||
        failure_is_http(failure, HTTP_BAD_REQUEST)) {
        informer->feed.version = (struct resource_version){0};
    } else if (informer->outage.failures > 0 && !overloaded) {
        /* More than a cut connection. Should etcd be restored now, and pass our version before we
         * are back, nothing else would show it. */
        informer->resumed_in_doubt = true;
        relist_soon(informer);
    }
}

/* After an outage, a short watch catches up sooner than a large list could, and then the list
 * settles the doubt. A server that keeps failing is spared all but an occasional one. */
static bool resume(struct informer *informer, struct failure *failure)
{
    const struct informer_timing *timing = &informer->timing;
    bool hurries = informer->resumed_in_doubt && clock_monotonic_ms() >= informer->next_hurry_ms;

    if (!feed_check_version(&informer->feed, timing->grace_ms, failure) ||
        !watch(informer, hurries ? timing->catch_up_ms : timing->watch_ms, failure)) {
        return false;
    }
    if (hurries) {
        informer->relist_at_ms = clock_monotonic_ms();
        informer->next_hurry_ms = informer->relist_at_ms + timing->doubt_relist_ms;
    }
    return true;
}

/* Runs one watch, from a new list if one is due. */
static bool follow(struct informer *informer, struct failure *failure)
{
    bool list_is_due = !has_version(informer) || clock_monotonic_ms() >= informer->relist_at_ms;

    if (list_is_due && !list(informer, failure)) {
        return false;
    }
    if (list_is_due ? watch(informer, informer->timing.watch_ms, failure)
                    : resume(informer, failure)) {
        return true;
    }
    judge_watch_failure(informer, failure);
    return false;
}

/* A server that is starting denies everything for a moment, so a new denial is no proof. */
static bool is_denied_option(const struct informer *informer, const struct failure *failure)
{
    bool lasting = outage_duration_ms(&informer->outage) > informer->timing.denied_retry_ms;

    return informer->feed.collection.optional && (informer->lists == 0 || lasting) &&
           (failure_is_http(failure, HTTP_FORBIDDEN) || failure_is_http(failure, HTTP_NOT_FOUND));
}

static bool is_unserved(const struct informer *informer, const struct failure *failure)
{
    return informer->feed.collection.versions && failure_is_http(failure, HTTP_NOT_FOUND);
}

static void drop_if_perished(struct informer *informer, const struct failure *failure)
{
    struct feed *feed = &informer->feed;

    if (feed->collection.is_perishable && informer->has_filled_sink &&
        (is_unserved(informer, failure) || is_denied_option(informer, failure))) {
        feed->sink.list_end(feed->sink.context, true);
        feed->version = (struct resource_version){0};
        informer->has_filled_sink = false;
    }
}

static void note_failure(struct informer *informer, const struct failure *failure)
{
    struct log_field cause = LOG_TEXT("cause", failure->error.text);
    bool is_not_served = is_unserved(informer, failure);

    informer->feed.failures += !is_not_served;
    /* Every long-lived watch expires now and then. Only a run of expiries is trouble. */
    if (failure->kind == FAILURE_STALE && failure->code == HTTP_GONE &&
        informer->backoff.step_ms == 0) {
        LOG(LOG_INFO, "the watch expired; listing again", resource_field(informer), cause);
        return;
    }
    bool is_new = outage_add(&informer->outage, failure);
    enum log_level level = is_new && !is_not_served ? LOG_WARN : LOG_DEBUG;

    if (is_new) {
        informer->cause_since_ms = clock_monotonic_ms();
    }
    /* A server on its way back refuses, denies and expires in turn. Each change is progress. */
    if (is_new && informer->outage.failures > 1) {
        informer->backoff = (struct backoff){0};
    }
    if (is_denied_option(informer, failure)) {
        LOG(level, "cannot read an optional resource; going on without it",
            resource_field(informer), cause);
    } else {
        LOG(level, "cannot follow the cluster; retrying", resource_field(informer), cause);
    }
}

static int64_t retry_delay_ms(struct informer *informer, const struct failure *failure)
{
    const struct informer_timing *timing = &informer->timing;
    bool is_short = outage_duration_ms(&informer->outage) < timing->short_outage_ms;
    bool may_be_starting = clock_monotonic_ms() - informer->cause_since_ms < timing->start_up_ms;

    if (is_denied_option(informer, failure) && !may_be_starting) {
        return about(timing->denied_retry_ms);
    }
    int64_t delay_ms = backoff_next_ms(&informer->backoff, timing->first_retry_ms,
                                       is_short ? timing->short_retry_ms : timing->long_retry_ms);
    int64_t asked_ms = failure->retry_after_ms;
    return asked_ms > delay_ms ? jitter(asked_ms, asked_ms + timing->first_retry_ms) : delay_ms;
}

static void *run(void *argument)
{
    struct informer *informer = argument;
    struct cancel cancel = informer->feed.cancel;

    while (!cancel_requested(cancel)) {
        struct failure failure = {0};

        if (!follow(informer, &failure) && !cancel_requested(cancel)) {
            note_failure(informer, &failure);
            drop_if_perished(informer, &failure);
            cancel_sleep(cancel, retry_delay_ms(informer, &failure));
        }
    }
    return NULL;
}

static void copy_names(struct informer *informer)
{
    struct kube_collection *collection = &informer->feed.collection;

    collection->name = arena_strdup(&informer->names, collection->name);
    collection->path = arena_strdup(&informer->names, collection->path);
    if (collection->field_selector) {
        collection->field_selector = arena_strdup(&informer->names, collection->field_selector);
    }
}

/* The thread takes no signals: they are the program's business, and SIGPIPE is nobody's. */
static bool start_thread(struct informer *informer, struct error *error)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(&informer->thread, NULL, run, informer);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause == 0 || FAIL(error, "cannot start a thread: %s", strerror(cause));
}

static void free_informer(struct informer *informer)
{
    feed_close(&informer->feed);
    cancel_close(informer->feed.cancel);
    arena_free(&informer->names);
    free(informer);
}

struct informer *informer_start_timed(struct kube_client *client,
                                      const struct kube_collection *collection,
                                      const struct kube_sink *sink,
                                      const struct informer_timing *timing, struct error *error)
{
    struct cancel cancel;

    if (!cancel_open(&cancel, error)) {
        return NULL;
    }
    struct informer *informer = NEW(struct informer, 1);

    informer->timing = *timing;
    feed_open(&informer->feed, client, collection, sink, cancel);
    copy_names(informer);
    if (!start_thread(informer, error)) {
        free_informer(informer);
        return NULL;
    }
    return informer;
}

struct informer *informer_start(struct kube_client *client,
                                const struct kube_collection *collection,
                                const struct kube_sink *sink, struct error *error)
{
    return informer_start_timed(client, collection, sink, &informer_default_timing, error);
}

struct informer_status informer_status(struct informer *informer)
{
    /* Read first and written last, so that whoever sees it also sees how the list went. */
    bool tried = informer->tried;
    uint64_t lists = informer->lists;

    return (struct informer_status){
        .synced = lists > 0,
        .tried = tried || lists > 0,
        .watching = informer->watching,
        .contact_ms = informer->feed.contact_ms,
        .lists = lists,
        .events = informer->feed.events,
        .failures = informer->feed.failures,
        .skipped = informer->feed.skipped,
    };
}

void informer_stop(struct informer *informer)
{
    if (!informer) {
        return;
    }
    cancel_request(informer->feed.cancel);
    pthread_join(informer->thread, NULL);
    free_informer(informer);
}
