#include "fetch.h"

#include "base/http_status.h"
#include "base/libcurl.h"
#include "policy/model/memory.h"
#include "policy/model/objects.h"

enum {
    TIMEOUT_MS = 10 * 1000,
    DEFAULT_LIMIT_BYTES = 16 * 1024 * 1024,
};

static bool is_loopback(const char *host)
{
    bool is_address = host[strspn(host, "0123456789.")] == '\0';

    return strcasecmp(host, "localhost") == 0 || same_text(host, "[::1]") ||
           (is_address && text_starts_with(host, "127."));
}

/* To be freed with curl_free. NULL if the URL cannot be parsed. */
static char *host_of(const char *url)
{
    CURLU *parsed = allocated(curl_url());
    char *host = NULL;

    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK) {
        curl_url_get(parsed, CURLUPART_HOST, &host, 0);
    }
    curl_url_cleanup(parsed);
    return host;
}

bool is_url_prefix(const char *url)
{
    char *host = host_of(url);
    bool is_valid = host != NULL;

    curl_free(host);
    return is_valid && !strpbrk(url, "?#") &&
           (text_starts_with(url, "http://") || text_starts_with(url, "https://"));
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *reply = context;

    buffer_append(reply, bytes, size * count);
    return reply->failed ? 0 : size * count;
}

/* A proxy's loopback is not ours, where kubectl port-forward listens. */
static void avoid_proxy_for_loopback(CURL *curl, const char *url)
{
    char *host = host_of(url);

    if (host && is_loopback(host)) {
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    }
    curl_free(host);
}

static int perform(CURL *curl, const char *url, struct buffer *reply, struct error *error)
{
    char cause[CURL_ERROR_SIZE] = "";
    long status = 0;

    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "slicewise/" SLICEWISE_VERSION);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause);
    avoid_proxy_for_loopback(curl, url);
    CURLcode result = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);

    if (reply->failed) {
        error_set(error, "%s: the reply does not fit in %zu bytes", url, reply->limit);
    } else if (result != CURLE_OK) {
        error_set(error, "%s: %s", url, *cause ? cause : curl_easy_strerror(result));
    } else {
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    }
    if (status != 0 && status != HTTP_OK) {
        error_set(error, "%s: HTTP %ld", url, status);
    }
    return (int)status;
}

int fetch(const char *server, const char *path, struct buffer *reply, struct error *error)
{
    struct buffer url = {0};

    buffer_clear(reply);
    reply->limit = reply->limit ? reply->limit : DEFAULT_LIMIT_BYTES;
    if (!is_url_prefix(server)) {
        error_set(error, "%s: expected http://HOST:PORT or https://HOST:PORT", server);
        return 0;
    }
    if (!libcurl_start(error)) {
        return 0;
    }
    buffer_printf(&url, "%s%s", server, text_ends_with(server, "/") ? path + 1 : path);
    CURL *curl = allocated(curl_easy_init());
    int status = perform(curl, url.data, reply, error);
    curl_easy_cleanup(curl);
    curl_global_cleanup();
    buffer_free(&url);
    return status;
}
