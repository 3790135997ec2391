/* One request and its reply, as routes see them. */
#ifndef SLICEWISE_HTTP_EXCHANGE_H
#define SLICEWISE_HTTP_EXCHANGE_H

#include "base/http_status.h"
#include "http.h"

#define CONTENT_JSON "application/json"
#define CONTENT_TEXT "text/plain; charset=utf-8"

struct exchange {
    struct cycle *cycle;
    struct cache *cache; /* the cycle's */
    struct metrics *metrics;
    bool draining;
    bool is_unlisted;               /* the route's */
    struct MHD_Connection *request; /* for exchange_header and exchange_query */
    struct buffer body;
    struct arena arena; /* reset after the reply */

    /* A route sets these. They begin as 200, JSON and empty. */
    enum http_status status;
    const char *content_type;
    const char *security_policy; /* NULL for a reply that a browser should load nothing for */
    struct buffer reply;
    bool failed;    /* set by exchange_fail */
    bool is_repeat; /* of the call before, so the metrics leave it out */
};

/* Each is NULL if the request has no such value, and lasts until the reply. A query parameter comes
 * percent-decoded. */
const char *exchange_header(const struct exchange *exchange, const char *name);
const char *exchange_query(const struct exchange *exchange, const char *name);

/* Replaces the reply with {"Error": ...}. */
void exchange_fail(struct exchange *exchange, enum http_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

typedef void route_handler(struct exchange *exchange);

struct route {
    const char *method;
    const char *path;
    route_handler *handle;
    enum route_group group;
    enum metered_verb verb;
    bool is_unlisted; /* see webhooks.c */
};

/* NULL if none of the groups has a route for the path. */
const struct route *route_find(unsigned groups, const char *path);

route_handler handle_filter;
route_handler handle_prioritize;
route_handler handle_preempt;
route_handler handle_mutate;
route_handler handle_explain;
route_handler handle_decisions;
route_handler handle_healthz;
route_handler handle_readyz;
route_handler handle_metrics;
route_handler handle_page;
route_handler handle_status;
route_handler handle_pods;

#endif
