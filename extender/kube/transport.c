#include "transport.h"

#include <stdlib.h>
#include <string.h>

#include "curl_options.h"
#include "policy/model/memory.h"

enum {
    STEP_MS = 100, /* how soon a request's is_cancelled is noticed */
    REFUSAL_LIMIT_BYTES = 64 * 1024,
    MOST_RETRIES = 10, /* as in client-go */
};

enum state {
    IDLE,
    RUNNING,
    SUCCEEDED,
    FAILED,
};

struct transport {
    struct kube_client *client;
    struct cancel cancel;
    CURLM *multi; /* keeps the connection */
    CURL *curl;

    /* The current request. */
    enum state state;
    struct kube_request request; /* its path and body may be gone */
    struct credentials credentials;
    struct curl_lists lists;
    struct buffer *reply;
    struct failure failure;
    char curl_error[CURL_ERROR_SIZE];
};

struct transport *transport_open(struct kube_client *client, struct cancel cancel)
{
    struct transport *transport = NEW(struct transport, 1);

    transport->client = client;
    transport->cancel = cancel;
    transport->multi = allocated(curl_multi_init());
    transport->curl = allocated(curl_easy_init());
    curl_multi_setopt(transport->multi, CURLMOPT_MAXCONNECTS, 1L);
    return transport;
}

void transport_close(struct transport *transport)
{
    if (!transport) {
        return;
    }
    transport_abandon(transport);
    curl_easy_cleanup(transport->curl);
    curl_multi_cleanup(transport->multi);
    free_curl_lists(&transport->lists);
    credentials_free(&transport->credentials);
    free(transport);
}

static void end_request(struct transport *transport, enum state state)
{
    if (transport->state == RUNNING) {
        curl_multi_remove_handle(transport->multi, transport->curl);
    }
    transport->state = state;
}

void transport_abandon(struct transport *transport)
{
    end_request(transport, IDLE);
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    const struct transport *transport = context;
    const struct kube_request *request = &transport->request;
    struct buffer *reply = transport->reply;

    if (reply->length > REFUSAL_LIMIT_BYTES && !transport_accepted(transport)) {
        return 0;
    }
    buffer_append(reply, bytes, size * count);
    if (reply->failed || (request->consume && transport_accepted(transport) &&
                          !request->consume(request->context, reply))) {
        return 0;
    }
    return size * count;
}

static bool start_request(struct transport *transport, const struct kube_request *request)
{
    struct kube_client *client = transport->client;
    CURL *curl = transport->curl;
    struct error cause;

    if (!credentials_load(&transport->credentials, &client->access, &client->cache,
                          transport->cancel, &cause)) {
        return fail(&transport->failure, FAILURE_CREDENTIALS, 0, "%s", cause.text);
    }
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transport);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transport->curl_error);
    if (!configure_curl(curl, &transport->lists, &client->access, &transport->credentials,
                        request) ||
        curl_multi_add_handle(transport->multi, curl) != CURLM_OK) {
        return fail(&transport->failure, FAILURE_LIBCURL, 0,
                    "cannot set up a request: libcurl lacks OpenSSL, or a setting is too long");
    }
    return true;
}

void transport_begin(struct transport *transport, const struct kube_request *request,
                     struct buffer *reply)
{
    transport_abandon(transport);
    curl_easy_reset(transport->curl);
    free_curl_lists(&transport->lists);
    buffer_clear(reply);
    transport->reply = reply;
    transport->request = *request;
    transport->curl_error[0] = '\0';
    transport->state = start_request(transport, request) ? RUNNING : FAILED;
}

int transport_status(const struct transport *transport)
{
    long status = 0;

    curl_easy_getinfo(transport->curl, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static const char *content_type(const struct transport *transport)
{
    const char *type = NULL;

    curl_easy_getinfo(transport->curl, CURLINFO_CONTENT_TYPE, &type);
    return type;
}

bool transport_accepted(const struct transport *transport)
{
    const char *type = content_type(transport);

    return transport_status(transport) / 100 == 2 && !(type && strcasestr(type, "html"));
}

/* Some proxies repeat the request's headers in their error pages. */
static void blank_out(struct buffer *text, const char *secret)
{
    const size_t length = strlen(secret);
    char *found = text->length > 0 && length > 0 ? text->data : NULL;

    while (found && (found = strstr(found, secret))) {
        memset(found, '*', length);
        found += length;
    }
}

/* A header's last word is the secret in "Authorization: Basic ...". */
static void blank_out_secrets(struct buffer *text, const struct credentials *credentials,
                              const struct names *headers)
{
    blank_out(text, buffer_text(&credentials->token));
    for (size_t i = 0; i < headers->count; i++) {
        const char *value = strchr(headers->items[i], ':') + 1;
        const char *last_word = strrchr(value, ' ');

        blank_out(text, value + strspn(value, " "));
        blank_out(text, last_word ? last_word + 1 : "");
    }
}

void kube_hide_secrets(struct kube_client *client, const struct names *headers, struct buffer *text)
{
    struct credentials credentials = {0};
    struct error ignored;

    if (credentials_load(&credentials, &client->access, &client->cache, CANCEL_NEVER, &ignored)) {
        blank_out_secrets(text, &credentials, headers);
    } else {
        buffer_clear(text);
    }
    credentials_free(&credentials);
}

static bool judge_refusal(struct transport *transport, int status)
{
    struct failure *failure = &transport->failure;
    curl_off_t retry_after = 0;

    if (status / 100 == 2) {
        return fail(failure, FAILURE_MALFORMED, 0, "%s sent a web page: is it %s?",
                    transport->client->access.endpoint.server, transport->client->what);
    }
    if (status == HTTP_UNAUTHORIZED) {
        credentials_refused(&transport->credentials, &transport->client->cache);
    }
    blank_out_secrets(transport->reply, &transport->credentials, &transport->request.headers);
    failure_from_reply(failure, status, content_type(transport), transport->reply);
    curl_easy_getinfo(transport->curl, CURLINFO_RETRY_AFTER, &retry_after);
    failure_set_retry_after(failure, retry_after);
    return false;
}

static bool judge(struct transport *transport, CURLcode result)
{
    struct failure *failure = &transport->failure;
    const struct buffer *reply = transport->reply;
    int status = transport_status(transport);

    if (status >= HTTP_OK && !transport_accepted(transport)) {
        return judge_refusal(transport, status);
    }
    if (reply->failed) {
        return fail(failure, FAILURE_TOO_LARGE, 0, "the reply is larger than %zu bytes",
                    reply->limit);
    }
    return result == CURLE_OK ||
           fail(failure, FAILURE_NETWORK, (int)result, "%s: %s",
                transport->client->access.endpoint.server,
                *transport->curl_error ? transport->curl_error : curl_easy_strerror(result));
}

bool transport_step(struct transport *transport, int wait_ms)
{
    struct curl_waitfd cancel = {.fd = transport->cancel.fd, .events = CURL_WAIT_POLLIN};
    int count = 0;

    if (transport->state != RUNNING) {
        return false;
    }
    CURLMcode code = curl_multi_poll(transport->multi, &cancel, 1, wait_ms, NULL);
    if (code == CURLM_OK) {
        code = curl_multi_perform(transport->multi, &count);
    }
    const CURLMsg *done = curl_multi_info_read(transport->multi, &count);

    if (cancel.revents || (transport->request.is_cancelled && *transport->request.is_cancelled)) {
        fail(&transport->failure, FAILURE_CANCELLED, 0, "cancelled");
        end_request(transport, FAILED);
    } else if (code != CURLM_OK) {
        fail(&transport->failure, FAILURE_LIBCURL, 0, "libcurl: %s", curl_multi_strerror(code));
        end_request(transport, FAILED);
    } else if (done) {
        end_request(transport, judge(transport, done->data.result) ? SUCCEEDED : FAILED);
    }
    return transport->state == RUNNING;
}

bool transport_finish(struct transport *transport, struct failure *failure)
{
    while (transport->state == RUNNING) {
        transport_step(transport, STEP_MS);
    }
    if (transport->state != SUCCEEDED) {
        *failure = transport->failure;
    }
    return transport->state == SUCCEEDED;
}

bool transport_should_retry(const struct failure *failure, int retries_so_far)
{
    /* The credentials may have been rotated since they were read. */
    if (failure_is_http(failure, HTTP_UNAUTHORIZED)) {
        return retries_so_far == 0;
    }
    return failure->kind == FAILURE_HTTP && failure->retry_after_ms > 0 &&
           retries_so_far < MOST_RETRIES;
}
