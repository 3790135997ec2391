/* The log of refused requests, which a client in a loop must not be able to flood. */
#ifndef SLICEWISE_HTTP_REFUSAL_LOG_H
#define SLICEWISE_HTTP_REFUSAL_LOG_H

#include "exchange.h"

/* Thread-safe. Past a few warnings a minute the rest are only counted, in the next one. */
void log_refusal(enum http_status status, const char *path, const char *reply, bool is_warning);

#endif
