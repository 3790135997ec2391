#ifndef SLICEWISE_HTTP_SOCKET_H
#define SLICEWISE_HTTP_SOCKET_H

#include "base/error.h"

enum {
    HOST_BYTES = 256,
};

struct listening_socket {
    int descriptor;
    char address[80]; /* numeric HOST:PORT, as bound */
    bool is_loopback;
};

/* Takes HOST:PORT, [IPV6]:PORT, or :PORT for every interface. */
bool socket_listen(const char *address, bool loopback_only, struct listening_socket *listening,
                   struct error *error);

/* Copies the host out of HOST or HOST:PORT, without any brackets. */
void host_of(const char *authority, char host[HOST_BYTES]);

/* It is "localhost" or a numeric loopback address. Nothing is looked up. */
bool host_is_loopback(const char *host);

#endif
