#include "guard.h"

#include <unistd.h>

#include "peer.h"
#include "policy/model/quantity.h"
#include "socket.h"

bool guard_host(struct exchange *exchange, const char *address)
{
    const char *authority = exchange_header(exchange, "Host");
    char asked[HOST_BYTES];
    char ours[HOST_BYTES];

    /* Browsers always send one. */
    if (!authority) {
        return true;
    }
    host_of(authority, asked);
    host_of(address, ours);
    if (host_is_loopback(asked) || strcasecmp(asked, ours) == 0) {
        return true;
    }
    exchange_fail(exchange, HTTP_FORBIDDEN, "expected Host: localhost, or a loopback address");
    return false;
}

bool guard_user(struct exchange *exchange, int descriptor, const struct names *allowed)
{
    struct error error;
    uid_t user = 0;

    if (!peer_user(descriptor, &user, &error)) {
        exchange_fail(exchange, HTTP_FORBIDDEN, "cannot tell which user calls: %s", error.text);
        return false;
    }
    bool is_allowed = user == geteuid();
    for (size_t i = 0; i < allowed->count; i++) {
        int32_t id = 0;

        is_allowed |= count_parse(allowed->items[i], &id) && (uid_t)id == user;
    }
    if (!is_allowed) {
        exchange_fail(exchange, HTTP_FORBIDDEN, "user %u is no --allowed-user", (unsigned)user);
    }
    return is_allowed;
}

void fail_too_large(struct exchange *exchange)
{
    exchange_fail(exchange, HTTP_TOO_LARGE,
                  "the body is larger than limits.requestBytes (%zu bytes)", exchange->body.limit);
}

/* A web page can send this type to another origin only if that agrees first, and we never do. */
static bool is_json_type(const char *type)
{
    const size_t length = strlen(CONTENT_JSON);

    return type && strncasecmp(type, CONTENT_JSON, length) == 0 && strchr("; ", type[length]);
}

static bool allows(const struct route *route, const char *method)
{
    return same_text(route->method, method) ||
           (same_text(route->method, "GET") && same_text(method, "HEAD"));
}

bool guard_route(struct exchange *exchange, const struct route *route, const char *method,
                 const char *path)
{
    const char *declared = exchange_header(exchange, "Content-Length");
    int64_t length = 0;
    bool has_length = declared && quantity_parse(declared, &length);

    if (!route) {
        exchange_fail(exchange, HTTP_NOT_FOUND, "no such path: %.100s", path);
    } else if (!allows(route, method)) {
        exchange_fail(exchange, HTTP_METHOD_NOT_ALLOWED, "%s takes only %s", path, route->method);
    } else if (!same_text(method, "POST")) {
        /* Or whoever can reach a probe could fill our memory. */
        if (length > 0 || exchange_header(exchange, "Transfer-Encoding")) {
            exchange_fail(exchange, HTTP_BAD_REQUEST, "%s takes no body", path);
        }
    } else if (!is_json_type(exchange_header(exchange, "Content-Type"))) {
        exchange_fail(exchange, HTTP_UNSUPPORTED_TYPE, "expected Content-Type: " CONTENT_JSON);
    } else if (has_length && (uint64_t)length > exchange->body.limit) {
        fail_too_large(exchange);
    }
    return !exchange->failed;
}
