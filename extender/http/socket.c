#include "socket.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "policy/quantity.h"

static bool resolve(const char *address, struct addrinfo **found, struct error *error)
{
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_STREAM};
    const char *colon = strrchr(address, ':');
    char host[NI_MAXHOST];
    int32_t port = 0;

    if (!colon || !count_parse(colon + 1, &port) || port > UINT16_MAX) {
        return FAIL(error, "expected HOST:PORT, as in 127.0.0.1:10288");
    }
    int brackets = address[0] == '[' && colon[-1] == ']';
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * brackets, address + brackets);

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
    if (setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled) != 0 ||
        bind(descriptor, where->ai_addr, where->ai_addrlen) != 0 ||
        listen(descriptor, SOMAXCONN) != 0 || !name_socket(listening)) {
        error_set(error, "%s", strerror(errno));
        close(descriptor);
        return false;
    }
    return true;
}

bool socket_listen(const char *address, struct listening_socket *listening, struct error *error)
{
    struct addrinfo *found = NULL;
    bool listens = resolve(address, &found, error) && bind_and_listen(found, listening, error);

    if (found) {
        freeaddrinfo(found);
    }
    return listens || FAIL(error, "cannot listen on %s: %s", address, error->text);
}
