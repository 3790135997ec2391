/* The HTTP listeners. */
#ifndef SLICEWISE_HTTP_H
#define SLICEWISE_HTTP_H

#include "cycle/cycle.h"
#include "metrics.h"

/* A listener serves a set of these. */
enum route_group {
    ROUTES_MONITORING = 1 << 0, /* probes and metrics, which name no node or pod */
    ROUTES_SCHEDULER = 1 << 1,
    ROUTES_ADMISSION = 1 << 2,
    ROUTES_ALL = ROUTES_MONITORING | ROUTES_SCHEDULER | ROUTES_ADMISSION,
};

enum tls_mode {
    TLS_OFF,
    TLS_SERVER_ONLY,
    TLS_MUTUAL,
};

/* Paths of PEM files. */
struct tls_settings {
    const char *certificate_file;
    const char *key_file;
    const char *client_ca_file;    /* for TLS_MUTUAL */
    struct names allowed_subjects; /* common or distinguished names; none to allow any */
};

/* The strings must outlive the server. */
struct listener {
    const char *name;    /* for logs and metrics */
    const char *address; /* HOST:PORT, where port 0 picks a free one */
    unsigned routes;     /* enum route_group bits */
    enum tls_mode tls_mode;
    struct tls_settings tls;
    bool loopback_only;         /* any other address is an error */
    struct names allowed_users; /* numeric, beside our own; none to allow any */
};

struct http_server;

/* Serves with a thread for each connection. The cycle and the metrics must outlive the server. */
struct http_server *http_start(const struct listener *listener, struct cycle *cycle,
                               struct metrics *metrics, struct error *error);

/* The address that it is bound to. */
const char *http_address(const struct http_server *server);

/* Takes up the certificate files if they have changed. Bad ones are logged once, and the last good
 * ones stay in use. Call it from one thread only. */
void http_reload_certificates(struct http_server *server);

/* Takes no more connections, and fails /readyz on those that remain. */
void http_begin_drain(struct http_server *server);
bool http_is_idle(const struct http_server *server);

/* Drops any requests in progress, and frees the server. Takes NULL. */
void http_stop(struct http_server *server);

#endif
