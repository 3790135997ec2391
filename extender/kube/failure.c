#include "failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"

enum {
    LONGEST_RETRY_AFTER_SECONDS = 60,
    SHORTEST_SECRET = 32,
    LARGEST_STATUS_BYTES = 64 * 1024,
    LARGEST_HTTP_STATUS = 999,
};

#define SPACES " \t\r\n"
#define BASE64_URL "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"

bool fail(struct failure *failure, enum failure_kind kind, int code, const char *format, ...)
{
    struct failure described = {.kind = kind, .code = code};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(described.error.text, sizeof described.error.text, format, arguments);
    va_end(arguments);
    *failure = described;
    return false;
}

/* Tokens hold a long run of base64 or hexadecimal. Names and paths have more hyphens or dots. */
static bool looks_secret(const char *word, size_t length)
{
    for (size_t at = 0; at < length; at++) {
        size_t run = strspn(word + at, BASE64_URL "+=");
        size_t hyphens = 0;

        for (size_t i = 0; i < run; i++) {
            hyphens += word[at + i] == '-';
        }
        if (run >= SHORTEST_SECRET && hyphens * 8 <= run) {
            return true;
        }
        at += run;
    }
    return false;
}

void error_quote(struct error *error, const char *words)
{
    struct buffer line = {0};
    struct buffer printable = {0};
    const char *pem = strstr(words, "-----BEGIN");
    const char *end = pem ? pem : words + strlen(words);

    words += strspn(words, SPACES);
    while (words < end && line.length < sizeof error->text) {
        size_t length = strcspn(words, SPACES);
        bool hidden = words + length > end || looks_secret(words, length);
        struct span word = hidden ? span_of("[hidden]") : (struct span){words, length};

        buffer_putc(&line, ' ');
        buffer_append(&line, word.start, word.length);
        words += length + strspn(words + length, SPACES);
    }
    buffer_put_printable(&printable, buffer_text(&line));
    if (printable.length > 0) {
        error_set(error, "%s:%s", error->text, buffer_text(&printable));
    }
    buffer_free(&line);
    buffer_free(&printable);
}

void failure_set_retry_after(struct failure *failure, int64_t seconds)
{
    if (seconds > LONGEST_RETRY_AFTER_SECONDS) {
        seconds = LONGEST_RETRY_AFTER_SECONDS;
    }
    if (seconds > 0 &&
        (failure->code == HTTP_TOO_MANY_REQUESTS || failure->code >= HTTP_INTERNAL_ERROR)) {
        failure->retry_after_ms = seconds * 1000;
    }
}

static bool is_version_too_large(const cJSON *details)
{
    const cJSON *cause = NULL;
    const cJSON *causes = json_array(details, "causes");

    cJSON_ArrayForEach(cause, causes) {
        if (json_string_is(cause, "reason", "ResourceVersionTooLarge")) {
            return true;
        }
    }
    return false;
}

static void add_status(struct failure *failure, const cJSON *status)
{
    const cJSON *details = json_object(status, "details");
    const char *message = json_string(status, "message");

    message = message ? message : json_string(status, "error"); /* as Prometheus has it */
    error_quote(&failure->error, message ? message : "");
    if (failure->code == HTTP_GONE || is_version_too_large(details)) {
        failure->kind = FAILURE_STALE;
    }
    failure_set_retry_after(failure, json_integer(details, "retryAfterSeconds", 0));
}

void failure_from_reply(struct failure *failure, int status, const char *content_type,
                        const struct buffer *body)
{
    struct arena arena = {0};
    struct error ignored;
    bool is_small = body->length <= LARGEST_STATUS_BYTES;

    fail(failure, FAILURE_HTTP, status, "HTTP %d", status);
    add_status(failure, is_small ? json_parse(&arena, buffer_span(body), &ignored) : NULL);
    if (content_type && strcasestr(content_type, "text/plain")) {
        error_quote(&failure->error, buffer_text(body));
    } else if (content_type && strcasestr(content_type, "html")) {
        error_quote(&failure->error, "an HTML page, probably from a proxy or load balancer");
    }
    arena_free(&arena);
}

void failure_from_event(struct failure *failure, const cJSON *status)
{
    int64_t given = json_integer(status, "code", 0);
    int code = given > 0 && given <= LARGEST_HTTP_STATUS ? (int)given : HTTP_INTERNAL_ERROR;

    fail(failure, FAILURE_EVENT, code, "the watch ended with error %d", code);
    add_status(failure, status);
}

bool failure_is_http(const struct failure *failure, int status)
{
    return failure->kind == FAILURE_HTTP && failure->code == status;
}

int failure_status(const struct failure *failure)
{
    return failure->kind == FAILURE_HTTP || failure->kind == FAILURE_STALE ? failure->code : 0;
}
