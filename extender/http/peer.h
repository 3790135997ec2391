/* Who is at the other end of a connection on loopback. */
#ifndef SLICEWISE_HTTP_PEER_H
#define SLICEWISE_HTTP_PEER_H

#include <sys/types.h>

#include "base/error.h"

/* Asks the kernel who opened the other end of a TCP socket. Fails if that end is closed already, or
 * is not on this host. */
bool peer_user(int descriptor, uid_t *user, struct error *error);

#endif
