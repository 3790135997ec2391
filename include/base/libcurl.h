/* libcurl with allocations that cannot fail. */
#ifndef SLICEWISE_BASE_LIBCURL_H
#define SLICEWISE_BASE_LIBCURL_H

#include <curl/curl.h>

#include "base/error.h"

/* In place of curl_global_init. If it succeeds, end with curl_global_cleanup. */
bool libcurl_start(struct error *error);

#endif
