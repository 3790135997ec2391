/* What a request's headers must show before its body is read. */
#ifndef SLICEWISE_HTTP_GUARD_H
#define SLICEWISE_HTTP_GUARD_H

#include "exchange.h"

/* Each returns false, having failed the exchange, if the request is ruled out. */

/* For a plain listener on loopback, given as `address`. A web page can point its own name at
 * loopback and so read the replies, but its requests still carry that name. */
bool guard_host(struct exchange *exchange, const char *address);

/* For the same: the client at the socket `descriptor` runs as one of these users, or as we do. */
bool guard_user(struct exchange *exchange, int descriptor, const struct names *allowed);

/* The path, the method, and the body's type and size. `route` is NULL if the path has none. */
bool guard_route(struct exchange *exchange, const struct route *route, const char *method,
                 const char *path);

void fail_too_large(struct exchange *exchange);

#endif
