#include "socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "policy/model/quantity.h"

void host_of(const char *authority, char host[HOST_BYTES])
{
    bool bracketed = authority[0] == '[';
    const char *start = authority + bracketed;
    const char *end = strrchr(start, bracketed ? ']' : ':');
    size_t length = end ? (size_t)(end - start) : strlen(start);

    snprintf(host, HOST_BYTES, "%.*s", (int)length, start);
}

static bool is_loopback_v4(const struct in_addr *address)
{
    return ntohl(address->s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool host_is_loopback(const char *host)
{
    struct in_addr v4;
    struct in6_addr v6;

    return strcasecmp(host, "localhost") == 0 ||
           (inet_pton(AF_INET, host, &v4) == 1 && is_loopback_v4(&v4)) ||
           (inet_pton(AF_INET6, host, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
}

static bool is_loopback(const struct addrinfo *where)
{
    if (where->ai_family == AF_INET6) {
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)where->ai_addr)->sin6_addr);
    }
    return is_loopback_v4(&((const struct sockaddr_in *)where->ai_addr)->sin_addr);
}

static bool check_reach(const struct addrinfo *where, bool loopback_only, struct error *error)
{
    return !loopback_only || is_loopback(where) ||
           FAIL(error, "it is not a loopback address: give --tls-cert-file, --tls-key-file and "
                       "--tls-client-ca-file, or --insecure-listen to let anyone in");
}

static bool resolve(const char *address, struct addrinfo **found, struct error *error)
{
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_STREAM};
    const char *colon = strrchr(address, ':');
    char host[HOST_BYTES];
    int32_t port = 0;

    if (!colon || !count_parse(colon + 1, &port) || port > UINT16_MAX) {
        return FAIL(error, "expected HOST:PORT, as in 127.0.0.1:10288");
    }
    host_of(address, host);

    int result = getaddrinfo(*host ? host : NULL, colon + 1, &hints, found);
    return result == 0 || FAIL(error, "%s", gai_strerror(result));
}

static bool name_socket(struct listening_socket *listening)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[INET6_ADDRSTRLEN + 16];
    char port[8];

    if (getsockname(listening->descriptor, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        return false;
    }
    snprintf(listening->address, sizeof listening->address,
             bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return true;
}

static bool bind_and_listen(const struct addrinfo *where, struct listening_socket *listening,
                            struct error *error)
{
    const int enabled = 1;
    int descriptor = socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (descriptor < 0) {
        return FAIL(error, "%s", strerror(errno));
    }
    listening->descriptor = descriptor;
    listening->is_loopback = is_loopback(where);
    if (setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled) != 0 ||
        bind(descriptor, where->ai_addr, where->ai_addrlen) != 0 ||
        listen(descriptor, SOMAXCONN) != 0 || !name_socket(listening)) {
        error_set(error, "%s", strerror(errno));
        close(descriptor);
        return false;
    }
    return true;
}

bool socket_listen(const char *address, bool loopback_only, struct listening_socket *listening,
                   struct error *error)
{
    struct addrinfo *found = NULL;
    bool listens = resolve(address, &found, error) && check_reach(found, loopback_only, error) &&
                   bind_and_listen(found, listening, error);

    if (found) {
        freeaddrinfo(found);
    }
    return listens || FAIL(error, "cannot listen on %s: %s", address, error->text);
}
