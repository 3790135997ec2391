#ifndef SLICEWISE_HTTP_SOCKET_H
#define SLICEWISE_HTTP_SOCKET_H

#include "base/error.h"

struct listening_socket {
    int descriptor;
    char address[80]; /* numeric HOST:PORT, as bound */
};

/* Takes HOST:PORT, [IPV6]:PORT, or :PORT for every interface. */
bool socket_listen(const char *address, struct listening_socket *listening, struct error *error);

#endif
