/* Request bodies, within the memory that those of all listeners may take together. */
#ifndef SLICEWISE_HTTP_BODY_H
#define SLICEWISE_HTTP_BODY_H

#include "exchange.h"

/* One request's part of that memory. */
struct body_share {
    size_t total_limit;
    size_t bytes;
    size_t received; /* of the body, until it no longer fits */
    bool is_denied;
};

/* Call once the headers are in. Fails the exchange if there is no room for the declared length. */
bool body_begin(struct exchange *exchange, struct body_share *share);

void body_append(struct exchange *exchange, struct body_share *share, struct span piece);

/* Calls the handler, or fails the exchange if the body did not fit. */
void body_handle(struct exchange *exchange, const struct body_share *share, route_handler *handle);

/* Call at the end of every request. */
void body_end(struct body_share *share);

#endif
