/* One-off requests and lists, against a scripted server. */
#include <stdlib.h>
#include <string.h>

#include "../../extender/kube/failure.h"
#include "scratch.h"
#include "scripted_api.h"
#include "suite.h"

static const struct kube_collection pods = {
    .name = "pods",
    .path = "/api/v1/pods",
    .field_selector = "status.phase!=Failed",
    .object_limit = 100,
};

static struct error error;

static int list(const struct exchange *script, int length)
{
    int status = kube_list(scripted_api_start(script, length), &pods, &recording_sink, &error);

    scripted_api_stop();
    ck_assert_int_eq(scripted_api_request_count(), length);
    return status;
}

static int send_request(const struct exchange *script, int length, struct kube_request request)
{
    struct buffer reply = {0};
    int status = kube_send(scripted_api_start(script, length), &request, &reply, &error);

    buffer_free(&reply);
    scripted_api_stop();
    return status;
}

TEST(a_list_follows_its_continue_tokens_even_past_an_empty_page)
{
    const struct exchange script[] = {
        {.body = PAGE("7", "a+b/=", OBJECT("a", "1") "," OBJECT("b", "2"))},
        {.body = PAGE("7", "next", "")},
        {.body = "{\"items\":[" OBJECT("c", "3") "],\"metadata\":{\"resourceVersion\":\"7\"}}"},
    };

    ck_assert_int_eq(list(script, LENGTH(script)), 200);
    ck_assert_str_eq(recorded_calls(), "item:a item:b item:c commit ");
    ck_assert_contains(scripted_api_request(0),
                       "GET /prefix/api/v1/pods?fieldSelector=status.phase%21%3DFailed&limit=500 ");
    ck_assert_contains(scripted_api_request(1), "&limit=500&continue=a%2Bb%2F%3D ");
}

TEST(an_expired_continue_token_restarts_the_list_with_larger_pages)
{
    const struct exchange script[] = {
        {.body = PAGE("7", "old", OBJECT("a", "1"))},
        {.status = 410, .body = STATUS(410, "too old")},
        {.body = PAGE("9", "", OBJECT("b", "8"))},
    };

    ck_assert_int_eq(list(script, LENGTH(script)), 200);
    ck_assert_str_eq(recorded_calls(), "item:a abort item:b commit ");
    ck_assert_contains(scripted_api_request(2), "&limit=2000 ");
}

TEST(a_throttled_page_is_asked_for_again_after_the_time_given)
{
    const struct exchange script[] = {
        {.body = PAGE("7", "next", OBJECT("a", "1"))},
        {.status = 429, .headers = "Retry-After: 1\r\n"},
        {.status = 401},
    };

    ck_assert_int_eq(list(script, LENGTH(script)), 401);
    ck_assert_str_eq(recorded_calls(), "item:a abort ");
    ck_assert_contains(scripted_api_request(2), "continue=next ");
    ck_assert_int_ge(scripted_api_request_ms(2) - scripted_api_request_ms(1), 1000);
}

TEST(a_page_too_large_to_hold_is_asked_for_in_smaller_parts)
{
    const size_t size = (size_t)65 * 1024 * 1024;
    char *huge = calloc(size + 1, 1);
    const struct exchange script[] = {
        {.body = memset(huge, ' ', size)},
        {.body = PAGE("7", "", OBJECT("a", "1"))},
    };

    ck_assert_int_eq(list(script, LENGTH(script)), 200);
    ck_assert_contains(scripted_api_request(1), "&limit=125 ");
    free(huge);
}

TEST(a_list_skips_items_that_are_too_large_or_not_objects)
{
    const char *page =
        scratch_format(PAGE("7", "", "{\"pad\":\"%0100d\"},{\"a\":tru},7," OBJECT("a", "1")), 0);
    const struct exchange script[] = {{.body = page}};

    ck_assert_int_eq(list(script, LENGTH(script)), 200);
    ck_assert_str_eq(recorded_calls(), "item:a commit ");
}

static const struct {
    struct exchange reply;
    int status;
    const char *error;
} failed_lists[] = {
    {{.status = 403, .body = STATUS(403, "pods is forbidden")},
     403,
     "cannot list pods: HTTP 403: pods is forbidden"},
    {{.status = 502, .headers = "Content-Type: text/html\r\n", .body = "<h1>Bad Gateway</h1>"},
     502,
     "HTTP 502: an HTML page, probably from a proxy"},
    {{.status = 503, .headers = "Content-Type: text/plain\r\n", .body = "no\nupstream\n"},
     503,
     "HTTP 503: no upstream"},
    {{.status = 302, .headers = "Location: /login\r\n"}, 302, "HTTP 302"},
    {{.headers = "Content-Type: text/html\r\n", .body = "<p>Log in"}, 0, "sent a web page"},
    {{.body = "ok"}, 0, "not a list: it has no metadata"},
    {{.body = "{\"metadata\":{},\"items\":[]}"}, 0, "it has no resourceVersion"},
    {{.body = OBJECT("a", "1")}, 0, "its items are missing"},
    {{.body = "{\"metadata\":{\"resourceVersion\":\"1\"},\"items\":[{}"}, 0, "cut short"},
    {{.body = PAGE("7", "", ""), .cut = true}, 0, "transfer closed"},
};

TEST_LOOP(a_failed_list_names_its_cause_and_commits_nothing, LENGTH(failed_lists))
{
    ck_assert_int_eq(list(&failed_lists[_i].reply, 1), failed_lists[_i].status);
    ck_assert_contains(error.text, failed_lists[_i].error);
    ck_assert_str_eq(recorded_calls(), "abort ");
}

TEST(a_server_that_repeats_a_continue_token_does_not_hold_us_for_ever)
{
    const struct exchange script[] = {{.body = PAGE("7", "x", "")}, {.body = PAGE("7", "x", "")}};

    ck_assert_int_eq(list(script, LENGTH(script)), 0);
    ck_assert_contains(error.text, "repeats");
}

TEST(a_request_carries_its_method_and_body_again_after_a_401)
{
    const struct exchange script[] = {{.status = 401}, {.status = 201, .body = "{}"}};
    struct kube_request request = {
        .method = "PATCH", .path = "/x", .content_type = "a/b", .body = "{\"a\":1}"};

    ck_assert_int_eq(send_request(script, LENGTH(script), request), 201);
    ck_assert_contains(scripted_api_request(1), "PATCH /prefix/x ");
    ck_assert_contains(scripted_api_request(1), "Content-Type: a/b\r\n");
    ck_assert_contains(scripted_api_request(1), "\r\n\r\n{\"a\":1}");
}

TEST(requests_share_a_connection_until_the_server_closes_it)
{
    const struct exchange script[] = {
        {.body = "{}", .keeps_connection = true},
        {.status = 404, .body = STATUS(404, "gone"), .keeps_connection = true},
        {.status = 201, .body = "{}"},
        {.status = 202, .body = "{}"},
    };
    const int statuses[] = {200, 404, 201, 202};
    struct kube_client *client = scripted_api_start(script, LENGTH(script));
    struct buffer reply = {0};

    for (size_t i = 0; i < LENGTH(script); i++) {
        ck_assert_int_eq(kube_send(client, &(struct kube_request){.path = "/"}, &reply, &error),
                         statuses[i]);
    }
    ck_assert_int_eq(scripted_api_connection_count(), 2);
    buffer_free(&reply);
    scripted_api_stop();
}

TEST(a_request_does_not_wait_past_its_time_out_to_retry)
{
    const struct exchange script[] = {{.status = 429, .headers = "Retry-After: 60\r\n"}};
    struct kube_request request = {.path = "/x", .timeout_ms = 30000};

    ck_assert_int_eq(send_request(script, LENGTH(script), request), 429);
    ck_assert_int_eq(scripted_api_request_count(), 1);
}

TEST(a_request_without_a_reply_times_out)
{
    ck_assert_int_eq(send_request(NULL, 0, (struct kube_request){.path = "/", .timeout_ms = 50}),
                     0);
    ck_assert_contains(error.text, "timed out");
}

static const struct {
    const char *words;
    const char *quoted;
} quotations[] = {
    {"", "failed"},
    {"  two\r\n lines\n", "failed: two lines"},
    {"bad token=eyJhbGciOiJSUzI1NiIsImtpZCI6IkFCQ0RFRkcifQ.e30.c2ln!", "failed: bad [hidden]"},
    {"key -----BEGIN PRIVATE KEY-----\nabc", "failed: key"},
    {"pod a-rather-long-name-of-some-inference-server-7d9c",
     "failed: pod a-rather-long-name-of-some-inference-server-7d9c"},
};

TEST_LOOP(quoted_words_fit_one_line_and_hold_no_secret, LENGTH(quotations))
{
    error_set(&error, "failed");
    error_quote(&error, quotations[_i].words);
    ck_assert_str_eq(error.text, quotations[_i].quoted);
}
