#include "curl_options.h"

#include <string.h>

#include "policy/model/memory.h"

enum {
    CONNECT_TIMEOUT_MS = 10 * 1000,

    /* With Linux's nine probes, a host that vanished is noticed in 32 s, and one that came back
     * without our connection in 5 s. */
    KEEPALIVE_IDLE_SECONDS = 5,
    KEEPALIVE_INTERVAL_SECONDS = 3,

    RECEIVE_BUFFER_BYTES = 256 * 1024,
};

static bool set_number(CURL *curl, CURLoption option, long value)
{
    return curl_easy_setopt(curl, option, value) == CURLE_OK;
}

static bool set_pointer(CURL *curl, CURLoption option, const void *value)
{
    return curl_easy_setopt(curl, option, value) == CURLE_OK;
}

/* libcurl compares these with a kept connection's, so a rotated one brings a new handshake. */
static bool set_pem(CURL *curl, CURLoption option, const struct buffer *pem)
{
    struct curl_blob blob = {.data = pem->data, .len = pem->length, .flags = CURL_BLOB_COPY};

    return pem->length == 0 || set_pointer(curl, option, &blob);
}

static void append(struct curl_slist **list, const char *prefix, const char *text)
{
    struct buffer line = {0};

    buffer_printf(&line, "%s%s", prefix, text);
    *list = allocated(curl_slist_append(*list, line.data));
    buffer_free(&line);
}

static bool set_connection(CURL *curl)
{
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Otherwise to abandon a request waits for its name look-up. */
    set_number(curl, CURLOPT_QUICK_EXIT, 1);
#endif
    return set_number(curl, CURLOPT_NOSIGNAL, 1) &&
           set_number(curl, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1) &&
           set_number(curl, CURLOPT_BUFFERSIZE, RECEIVE_BUFFER_BYTES) &&
           set_number(curl, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS) &&
           set_number(curl, CURLOPT_DNS_CACHE_TIMEOUT, 0) &&
           set_number(curl, CURLOPT_TCP_KEEPALIVE, 1) &&
           set_number(curl, CURLOPT_TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS) &&
           set_number(curl, CURLOPT_TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS);
}

static bool set_route(CURL *curl, struct curl_lists *lists, const struct endpoint *endpoint)
{
    const char *proxy = endpoint->proxy_url;

    if (endpoint->connect_to) {
        append(&lists->connect_to, "", endpoint->connect_to);
        append(&lists->headers, "Host: ", endpoint->host);
    }
    if (!set_pointer(curl, CURLOPT_CONNECT_TO, lists->connect_to)) {
        return false;
    }
    if (!proxy) {
        return true;
    }
    /* Go lets a SOCKS proxy look the server's name up. For that, curl wants another scheme. */
    const char socks[] = "socks5://";
    if (strncasecmp(proxy, socks, strlen(socks)) == 0) {
        proxy += strlen(socks);
        set_number(curl, CURLOPT_PROXYTYPE, CURLPROXY_SOCKS5_HOSTNAME);
    }
    return set_pointer(curl, CURLOPT_PROXY, proxy) && set_pointer(curl, CURLOPT_NOPROXY, "");
}

static bool set_tls(CURL *curl, const struct endpoint *endpoint,
                    const struct credentials *credentials)
{
    /* The system's CAs stay trusted beside a given one, unless both their places are cleared. */
    if (credentials->authority.length > 0 &&
        !(set_pointer(curl, CURLOPT_CAINFO, NULL) && set_pointer(curl, CURLOPT_CAPATH, NULL))) {
        return false;
    }
    return set_number(curl, CURLOPT_SSLVERSION, CURL_SSLVERSION_TLSv1_2) &&
           set_number(curl, CURLOPT_SSL_VERIFYPEER, endpoint->skip_verify ? 0 : 1) &&
           set_number(curl, CURLOPT_SSL_VERIFYHOST, endpoint->skip_verify ? 0 : 2) &&
           set_pem(curl, CURLOPT_CAINFO_BLOB, &credentials->authority) &&
           set_pem(curl, CURLOPT_SSLCERT_BLOB, &credentials->certificate) &&
           set_pem(curl, CURLOPT_SSLKEY_BLOB, &credentials->key);
}

static void add_headers(struct curl_slist **headers, const struct access *access,
                        const struct buffer *token, const char *content_type)
{
    for (const char **line = access->impersonation; line && *line; line++) {
        append(headers, "", *line);
    }
    append(headers, "Accept: ", "application/json");
    append(headers, "User-Agent: ", "slicewise/" SLICEWISE_VERSION);
    if (token->length > 0) {
        append(headers, "Authorization: Bearer ", token->data);
    }
    if (content_type) {
        append(headers, "Content-Type: ", content_type);
    }
}

static bool set_request(CURL *curl, const char *base_url, const struct kube_request *request)
{
    struct buffer url = {0};

    buffer_printf(&url, "%s%s", base_url, request->path);
    bool set = set_pointer(curl, CURLOPT_URL, url.data) &&
               set_pointer(curl, CURLOPT_CUSTOMREQUEST, request->method) &&
               set_number(curl, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms) &&
               (!request->body || set_pointer(curl, CURLOPT_COPYPOSTFIELDS, request->body));
    buffer_free(&url);
    return set;
}

bool configure_curl(CURL *curl, struct curl_lists *lists, const struct access *access,
                    const struct credentials *credentials, const struct kube_request *request)
{
    const struct endpoint *endpoint = &access->endpoint;

    add_headers(&lists->headers, access, &credentials->token, request->content_type);
    for (size_t i = 0; i < request->headers.count; i++) {
        append(&lists->headers, "", request->headers.items[i]);
    }
    return set_connection(curl) && set_route(curl, lists, endpoint) &&
           set_tls(curl, endpoint, credentials) && set_request(curl, endpoint->base_url, request) &&
           set_pointer(curl, CURLOPT_HTTPHEADER, lists->headers);
}

void free_curl_lists(struct curl_lists *lists)
{
    curl_slist_free_all(lists->headers);
    curl_slist_free_all(lists->connect_to);
    *lists = (struct curl_lists){0};
}
