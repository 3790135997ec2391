/* The HTTP listeners. */
#ifndef SLICEWISE_HTTP_H
#define SLICEWISE_HTTP_H

#include "cluster/cache.h"

struct http_server;

/* Listens on HOST:PORT, where port 0 picks a free one, with a thread for each connection. The cache
 * must outlive the server. */
struct http_server *http_start(const char *address, struct cache *cache, struct error *error);

/* The address that it is bound to. */
const char *http_address(const struct http_server *server);

/* Takes no more connections, and fails /readyz on those that remain. */
void http_begin_drain(struct http_server *server);
bool http_is_idle(const struct http_server *server);

/* Drops any requests in progress, and frees the server. Takes NULL. */
void http_stop(struct http_server *server);

#endif
