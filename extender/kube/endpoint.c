/* The URLs of the API server and of a proxy. */
#include <arpa/inet.h>
#include <curl/curl.h>
#include <string.h>

#include "access.h"
#include "policy/model/memory.h"

#define NOT_A_SERVER "the server is not a URL such as https://host:6443"

/* Returns a copy in the arena; NULL if the URL lacks the part or the arena is at its limit. */
static char *url_part(struct arena *arena, CURLU *url, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    char *copy = curl_url_get(url, part, &text, flags) ? NULL : arena_strdup(arena, text);

    curl_free(text);
    return copy;
}

static char *base_url(struct arena *arena, CURLU *url)
{
    char *text = url_part(arena, url, CURLUPART_URL, 0);

    for (size_t length = text ? strlen(text) : 0; length > 0 && text[length - 1] == '/'; length--) {
        text[length - 1] = '\0';
    }
    return text;
}

static bool is_loopback(const char *host)
{
    struct in_addr address;

    if (inet_pton(AF_INET, host, &address) == 1) {
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

/* curl checks the certificate against the URL's host. So the URL gets the name that is expected,
 * and the connection is diverted to the real address. */
static bool expect_name(struct endpoint *endpoint, struct arena *arena, CURLU *url,
                        const char *host, const char *tls_name, struct error *error)
{
    const char *port = url_part(arena, url, CURLUPART_PORT, CURLU_DEFAULT_PORT);

    if (curl_url_set(url, CURLUPART_HOST, tls_name, 0)) {
        return FAIL(error, "tls-server-name is not a host name");
    }
    endpoint->base_url = base_url(arena, url);
    endpoint->host = port ? arena_printf(arena, "%s:%s", host, port) : NULL;
    endpoint->connect_to = port ? arena_printf(arena, "::%s:%s", host, port) : NULL;
    return true;
}

static bool read_server(struct endpoint *endpoint, struct arena *arena, CURLU *url,
                        const char *tls_name, struct error *error)
{
    const char *scheme = url_part(arena, url, CURLUPART_SCHEME, 0);
    const char *host = url_part(arena, url, CURLUPART_HOST, 0);

    endpoint->server = endpoint->base_url = base_url(arena, url);
    if (!scheme || !host || !endpoint->server) {
        return FAIL(error, NOT_A_SERVER);
    }
    endpoint->uses_tls = strcmp(scheme, "https") == 0;
    if (!endpoint->uses_tls && strcmp(scheme, "http") != 0) {
        return FAIL(error, "the server's URL must begin with https:// or http://");
    }
    if (url_part(arena, url, CURLUPART_USER, 0) || strpbrk(endpoint->server, "?#")) {
        return FAIL(error, "the server's URL may not hold a user, a query or a fragment");
    }
    /* Go programs never send loopback traffic to the environment's proxy. curl would. */
    if (is_loopback(host)) {
        endpoint->proxy_url = "";
    }
    return !tls_name || !endpoint->uses_tls ||
           expect_name(endpoint, arena, url, host, tls_name, error);
}

bool endpoint_set_server(struct endpoint *endpoint, struct arena *arena, const char *server,
                         const char *tls_name, struct error *error)
{
    CURLU *url = allocated(curl_url());
    bool valid = curl_url_set(url, CURLUPART_URL, server, CURLU_DEFAULT_SCHEME)
                     ? FAIL(error, NOT_A_SERVER)
                     : read_server(endpoint, arena, url, tls_name, error);

    curl_url_cleanup(url);
    return valid;
}

bool endpoint_set_proxy(struct endpoint *endpoint, const char *url, struct error *error)
{
    static const char *const schemes[] = {"http://", "https://", "socks5://"};
    CURLU *parsed = allocated(curl_url());
    bool parses = !curl_url_set(parsed, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME);

    curl_url_cleanup(parsed);
    for (size_t i = 0; parses && i < sizeof schemes / sizeof *schemes; i++) {
        if (strncasecmp(url, schemes[i], strlen(schemes[i])) == 0) {
            endpoint->proxy_url = url;
            return true;
        }
    }
    return FAIL(error, "expected a URL that begins with http://, https:// or socks5://");
}
