/* The informer's answer to each fault, against a scripted server and with short periods. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../../extender/kube/backoff.h"
#include "../../extender/kube/informer_timing.h"
#include "../../extender/kube/watch.h"
#include "base/log.h"
#include "scratch.h"
#include "scripted_api.h"
#include "suite.h"

#define FIRST_LIST PAGE("10", "", OBJECT("a", "1"))
#define SECOND_LIST PAGE("30", "", OBJECT("z", "29"))
#define TOO_LARGE                                                                                  \
    "{\"code\":504,\"details\":{\"causes\":[{\"reason\":\"ResourceVersionTooLarge\"}]}}"

enum {
    HOUR_MS = 3600 * 1000, /* longer than a test may take */
};

static struct kube_collection pods = {.name = "pods", .path = "/pods", .object_limit = 200};

static struct informer_timing timing = {
    .watch_ms = HOUR_MS,
    .grace_ms = HOUR_MS,
    .sound_ms = 0,
    .stable_ms = HOUR_MS,
    .first_retry_ms = 2,
    .short_retry_ms = 10,
    .short_outage_ms = HOUR_MS,
    .denied_retry_ms = HOUR_MS,
    .relist_ms = HOUR_MS,
    .doubt_relist_ms = HOUR_MS,
    .catch_up_ms = 1000,
};

static struct informer *informer;

static void start(const struct exchange *script, int length)
{
    struct error error;

    informer = informer_start_timed(scripted_api_start(script, length), &pods, &recording_sink,
                                    &timing, &error);
    ck_assert_ptr_nonnull(informer);
}

static struct informer_status stop(void)
{
    struct informer_status status = informer_status(informer);

    informer_stop(informer);
    scripted_api_stop();
    return status;
}

/* Plays the script, and stops the informer in the request after it. */
static struct informer_status play(const struct exchange *script, int length)
{
    start(script, length);
    scripted_api_request(length);
    return stop();
}

static void assert_watch_from(int request, const char *version)
{
    ck_assert_contains(scripted_api_request(request), "watch=1&allowWatchBookmarks=true");
    ck_assert_contains(scripted_api_request(request),
                       scratch_format("&resourceVersion=%s ", version));
}

static void capture_log(void)
{
    ck_assert_ptr_nonnull(freopen(scratch_path("log"), "w", stderr));
    setvbuf(stderr, NULL, _IONBF, 0);
    log_configure(LOG_INFO, LOG_AS_TEXT);
}

static int times_logged(const char *part)
{
    int count = 0;

    for (const char *at = scratch_read("log"); (at = strstr(at, part)); at++) {
        count++;
    }
    return count;
}

TEST(a_watch_resumes_from_its_last_bookmark)
{
    const struct exchange script[] = {
        {.body = FIRST_LIST},
        {.body = EVENT("ADDED", OBJECT("b", "11")) EVENT("MODIFIED", OBJECT("b", "12"))
             EVENT("DELETED", OBJECT("a", "13")) EVENT("BOOKMARK", OBJECT("", "20"))},
        {.body = PAGE("100", "", "")},
    };
    struct informer_status status = play(script, LENGTH(script));

    ck_assert_str_eq(recorded_calls(), "item:a commit put:b put:b remove:a ");
    assert_watch_from(1, "10");
    assert_watch_from(3, "20");
    ck_assert(status.synced && status.tried);
    ck_assert_uint_eq(status.lists, 1);
    ck_assert_uint_eq(status.events, 3);
    ck_assert_uint_eq(status.failures, 0);
}

static const struct exchange resumable[] = {
    {.body = "{\"type\":\"ADDED\",\"object\":{\"metadata\":{\"name\":\"half\"", .cut = true},
    {.body = "{\"type\":\"ADDED\",\"object\":{\"metadata\":{\"name\":\"half\""},
    {.status = 401},
    {.status = 403, .body = STATUS(403, "forbidden")},
    {.status = 429},
    {.status = 500},
    {.status = 502, .headers = "Content-Type: text/html\r\n", .body = "<p>\nBad\n"},
    {.headers = "Content-Type: text/html\r\n", .body = "<p>\nLog in\n"},
    {.body = EVENT("ERROR", STATUS(429, "busy"))},
};

TEST_LOOP(these_faults_resume_the_watch, LENGTH(resumable))
{
    const struct exchange script[] = {{.body = FIRST_LIST}, resumable[_i], {.body = FIRST_LIST}};

    ck_assert_uint_eq(play(script, LENGTH(script)).skipped, 0);
    ck_assert_str_eq(recorded_calls(), "item:a commit ");
    assert_watch_from(3, "10");
}

static const struct exchange not_resumable[] = {
    {.status = 410, .body = STATUS(410, "too old")},
    {.status = 410},
    {.body = EVENT("ERROR", STATUS(410, "too old")), .stay_open = true},
    {.status = 504, .body = TOO_LARGE},
    {.body = EVENT("ERROR", TOO_LARGE)},
    {.body = EVENT("ERROR", STATUS(500, "cannot decode"))},
    {.status = 400, .body = STATUS(400, "invalid resource version")},
};

TEST_LOOP(these_faults_bring_a_new_list, LENGTH(not_resumable))
{
    const struct exchange script[] = {
        {.body = FIRST_LIST}, not_resumable[_i], {.body = SECOND_LIST}};

    ck_assert_uint_eq(play(script, LENGTH(script)).failures, 1);
    ck_assert_str_eq(recorded_calls(), "item:a commit item:z commit ");
    assert_watch_from(3, "30");
}

TEST(a_server_that_went_back_in_time_is_listed_again)
{
    const struct exchange script[] = {
        {.body = FIRST_LIST},
        {.cut = true},
        {.body = PAGE("9", "more", OBJECT("y", "2"))},
        {.body = PAGE("9", "", OBJECT("y", "2"))},
    };

    capture_log();
    play(script, LENGTH(script));
    ck_assert_str_eq(recorded_calls(), "item:a commit item:y commit ");
    assert_watch_from(4, "9");
    ck_assert_int_eq(times_logged("went back from resource version 10 to 9"), 1);
}

TEST(an_outage_is_followed_by_a_list_in_case_etcd_was_restored_unseen)
{
    const struct exchange script[] = {
        {.body = FIRST_LIST}, {.cut = true}, {.status = 503}, {.body = SECOND_LIST}};

    timing.doubt_relist_ms = 0;
    play(script, LENGTH(script));
    ck_assert_str_eq(recorded_calls(), "item:a commit item:z commit ");
}

TEST(only_the_first_of_several_outages_hurries_that_list)
{
    const struct exchange script[] = {
        {.body = FIRST_LIST},
        {.cut = true},
        {.status = 503},
        {.body = FIRST_LIST},
        {.body = EVENT("ADDED", OBJECT("b", "11"))},
        {.body = SECOND_LIST},
        {.cut = true},
        {.status = 503},
        {.body = SECOND_LIST},
        {0},
        {.body = SECOND_LIST},
    };

    play(script, LENGTH(script));
    ck_assert_str_eq(recorded_calls(), "item:a commit put:b item:z commit ");
    ck_assert_contains(scripted_api_request(4), "timeoutSeconds=1&");
    assert_watch_from(11, "30");
}

TEST(an_occasional_list_that_fails_leaves_the_watch_running)
{
    const struct exchange script[] = {
        {.body = FIRST_LIST}, {0}, {.status = 500}, {.body = FIRST_LIST}};

    timing.relist_ms = 0;
    play(script, LENGTH(script));
    ck_assert_str_eq(recorded_calls(), "item:a commit abort ");
    assert_watch_from(4, "10");
}

TEST(a_silent_connection_is_given_up)
{
    const struct exchange script[] = {{.body = FIRST_LIST}, {.stay_open = true}};

    timing.watch_ms = 1000;
    timing.grace_ms = 100;
    capture_log();
    play(script, LENGTH(script));
    ck_assert_contains(scripted_api_request(1), "timeoutSeconds=1&");
    ck_assert_int_ge(times_logged("timed out"), 1);
}

TEST(a_watch_that_closes_at_once_is_a_failure)
{
    const struct exchange script[] = {{.body = FIRST_LIST}, {0}};

    timing.sound_ms = HOUR_MS;
    ck_assert_uint_eq(play(script, LENGTH(script)).failures, 1);
}

TEST(retry_after_outranks_the_back_off)
{
    const struct exchange script[] = {{.status = 503, .headers = "Retry-After: 1\r\n"}};
    struct informer_status status = play(script, LENGTH(script));

    ck_assert_int_ge(scripted_api_request_ms(1) - scripted_api_request_ms(0), 1000);
    ck_assert(status.tried && !status.synced);
}

TEST(each_cause_is_logged_once_and_so_is_recovery)
{
    const struct exchange script[] = {
        {.status = 500}, {.status = 500},      {.status = 403},     {.status = 500},
        {.status = 403}, {.body = FIRST_LIST}, {.stay_open = true},
    };

    capture_log();
    start(script, LENGTH(script));
    while (times_logged("watching again") == 0) {
        usleep(10000);
    }
    ck_assert(stop().watching);
    ck_assert_int_eq(times_logged("HTTP 500"), 1);
    ck_assert_int_eq(times_logged("HTTP 403"), 1);
    ck_assert_int_eq(times_logged("watching again resource=pods failures=5"), 1);
}

TEST(a_denied_optional_collection_waits_long_and_still_stops)
{
    const struct exchange script[] = {{.status = 403}};

    pods.optional = true;
    capture_log();
    start(script, LENGTH(script));
    while (times_logged("going on without it") == 0) {
        usleep(10000);
    }
    usleep(100000); /* ten times the usual back-off */
    ck_assert(stop().tried);
    ck_assert_int_eq(scripted_api_request_count(), 1);
}

TEST(a_denial_from_a_server_that_is_starting_is_soon_tried_again)
{
    const struct exchange script[] = {{.status = 403}, {.status = 403}, {.body = FIRST_LIST}};

    pods.optional = true;
    timing.start_up_ms = HOUR_MS;
    ck_assert(play(script, LENGTH(script)).synced);
}

TEST(an_event_lost_without_a_name_brings_a_new_list)
{
    const struct exchange script[] = {
        {.body = FIRST_LIST},
        {.body = "garbage\n{}\n" EVENT("ADDED", OBJECT("b", "11"))},
        {.body = SECOND_LIST},
    };

    timing.doubt_relist_ms = 0;
    ck_assert_uint_eq(play(script, LENGTH(script)).skipped, 2);
    ck_assert_str_eq(recorded_calls(), "item:a commit put:b item:z commit ");
}

static const size_t chunk_sizes[] = {1, 2, 7, 199, 200, 201, 100000};

TEST_LOOP(a_stream_reads_the_same_however_it_is_split, LENGTH(chunk_sizes))
{
    const char *stream = scratch_format(
        "%s\r\n\n"
        "{\"type\":\"MODIFIED\",\"object\":{\"metadata\":{\"name\":\"huge\",\"x\":\"%05000d\"}}}\n"
        "%s{\"type\":\"ADDED\",\"object\":{\"metadata\":{\"name\":\"bad\","
        "\"resourceVersion\":\"4\"},\"spec\":nul}}\n"
        "{\"type\":\"ADDED\"",
        EVENT("ADDED", OBJECT("a", "1")), 0, EVENT("ADDED", OBJECT("b", "3")));
    struct feed feed = {.collection = pods, .sink = recording_sink};
    struct watch watch = {.feed = &feed};

    for (size_t length; (length = strnlen(stream, chunk_sizes[_i])) > 0; stream += length) {
        buffer_append(&watch.unread, stream, length);
        ck_assert(watch_deliver(&watch));
        ck_assert_uint_le(watch.unread.length, pods.object_limit);
    }
    ck_assert_str_eq(recorded_calls(), "put:a remove:huge put:b remove:bad ");
    ck_assert_str_eq(feed.version.text, "4");
    ck_assert_uint_eq(feed.skipped, 2);
    ck_assert(!feed.lost_event);
    buffer_free(&watch.unread);
    feed_close(&feed);
}

TEST(the_back_off_doubles_to_its_ceiling_with_jitter)
{
    const int64_t steps_ms[] = {250, 500, 1000, 2000, 3000, 3000};
    struct backoff backoff = {0};
    bool jittered = false;

    for (int i = 0; i < LENGTH(steps_ms); i++) {
        int64_t delay_ms = backoff_next_ms(&backoff, 250, 3000);

        ck_assert_int_ge(delay_ms, steps_ms[i] / 2);
        ck_assert_int_le(delay_ms, steps_ms[i]);
        jittered |= delay_ms != steps_ms[i];
    }
    ck_assert(jittered);
}

TEST(the_default_periods_keep_the_documented_bounds)
{
    const struct informer_timing *usual = &informer_default_timing;

    ck_assert_int_le(usual->watch_ms + usual->grace_ms, 75000);
    ck_assert_int_le(usual->short_retry_ms, 3000);
}
