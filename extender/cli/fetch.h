/* Reading a page of a running slicewise, which the user names with --server. */
#ifndef SLICEWISE_CLI_FETCH_H
#define SLICEWISE_CLI_FETCH_H

#include "base/buffer.h"

/* It is http:// or https://, a host, and perhaps a port and a path to which more can be added. */
bool is_url_prefix(const char *url);

/* GETs `path`, which starts with a slash and is already escaped, from under the `server` prefix.
 * Returns the HTTP status, or 0 if no whole reply came within 10 s and reply->limit (16 MiB if that
 * is 0). `error` is set unless the status is 200. Redirects are not followed. */
int fetch(const char *server, const char *path, struct buffer *reply, struct error *error);

#endif
