/* Why a request failed: for the code that decides what to do next, and for people. */
#ifndef SLICEWISE_KUBE_FAILURE_H
#define SLICEWISE_KUBE_FAILURE_H

#include <cjson/cJSON.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/http_status.h"
#include "kube/client.h"

enum failure_kind {
    FAILURE_CANCELLED,
    FAILURE_LIBCURL,     /* it refused an option or a call */
    FAILURE_CREDENTIALS, /* none could be had */
    FAILURE_NETWORK,     /* the code is curl's */
    FAILURE_HTTP,        /* the code is the status */
    FAILURE_STALE,       /* the server cannot go on from our resource version or continue token */
    FAILURE_EVENT,       /* any other ERROR event in a watch; the code is its status */
    FAILURE_TOO_LARGE,   /* the reply passed its buffer's limit */
    FAILURE_MALFORMED,   /* a 2xx reply that is not what the API sends */
};

/* Failures of the same kind and code have the same cause, though their texts may differ. */
struct failure {
    enum failure_kind kind;
    int code;
    int64_t retry_after_ms; /* what the server asked for, within reason; or 0 */
    struct error error;
};

/* Returns false, for `return fail(...)`. */
bool fail(struct failure *failure, enum failure_kind kind, int code, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Describes a reply that is not 2xx. `content_type` may be NULL. */
void failure_from_reply(struct failure *failure, int status, const char *content_type,
                        const struct buffer *body);

/* Describes the Status object of an ERROR event. */
void failure_from_event(struct failure *failure, const cJSON *status);

void failure_set_retry_after(struct failure *failure, int64_t seconds);
bool failure_is_http(const struct failure *failure, int status);

/* The HTTP status of the reply that failed, or 0 if there was none. */
int failure_status(const struct failure *failure);

#endif
