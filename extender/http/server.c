/* libmicrohttpd's callbacks, turned into one call of a route for each whole request. */
#include <gnutls/abstract.h>
#include <microhttpd.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "body.h"
#include "deadlines.h"
#include "guard.h"
#include "policy/model/memory.h"
#include "refusal_log.h"
#include "socket.h"
#include "tls.h"

enum {
    /* Also the largest piece of a body that arrives at once. More makes every request slower. */
    CONNECTION_MEMORY_BYTES = 128 * 1024,

    /* A connection keeps buffers up to this size for its next request. */
    KEPT_BUFFER_BYTES = 1024 * 1024,

    /* So many past the limit are let in, to be told why they are refused. */
    SPARE_CONNECTIONS = 8,
};

struct http_server {
    struct MHD_Daemon *daemon;
    struct listener listener;
    struct tls *tls; /* NULL for plain HTTP */
    struct cycle *cycle;
    struct cache *cache; /* the cycle's */
    struct metrics *metrics;
    struct listening_socket socket;
    struct deadlines *deadlines;
    int connection_limit;
    int64_t idle_ms;
    atomic_bool draining;
    atomic_int requests; /* in progress */
};

/* Lives as long as its connection, so that the next request reuses the memory. */
struct connection {
    struct http_server *server;
    struct tls_peer peer;
    struct exchange exchange;
    const struct route *route;
    int64_t started_us;
    struct body_share share;
    struct deadline deadline;
    int64_t request_ms; /* the time allowed for a request to arrive */
    bool is_spare;
    bool has_allowed_user; /* the kernel has said so */
};

static void recycle(struct buffer *buffer)
{
    if (buffer->capacity > KEPT_BUFFER_BYTES) {
        buffer_free(buffer);
    }
    buffer_clear(buffer);
}

static void apply_limits(struct connection *connection)
{
    const struct config *config = cache_config(connection->server->cache);

    connection->exchange.body.limit = (size_t)config->limits.request_bytes;
    connection->share.total_limit = (size_t)config->limits.total_request_bytes;
    connection->request_ms = config->timeouts.request_ms;
    connection->deadline.due_ms = clock_monotonic_ms() + connection->request_ms;
    config_release(config);
}

/* libmicrohttpd closes a connection that is silent, and says nothing until the headers are whole.
 */
static void allow_idling(struct connection *connection)
{
    connection->deadline.due_ms =
        clock_monotonic_ms() + connection->server->idle_ms + connection->request_ms;
}

static struct connection *open_connection(struct http_server *server, struct MHD_Connection *mhd)
{
    struct connection *connection = NEW(struct connection, 1);
    const union MHD_ConnectionInfo *info =
        server->tls ? MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_GNUTLS_SESSION) : NULL;

    connection->server = server;
    connection->deadline.descriptor =
        MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    apply_limits(connection);
    connection->is_spare =
        deadlines_add(server->deadlines, &connection->deadline) > server->connection_limit;
    if (info) {
        tls_accept(server->tls, &connection->peer, info->tls_session);
    }
    return connection;
}

static void close_connection(struct connection *connection)
{
    deadlines_remove(connection->server->deadlines, &connection->deadline);
    if (connection->server->tls) {
        tls_part(connection->server->tls, &connection->peer);
    }
    buffer_free(&connection->exchange.body);
    buffer_free(&connection->exchange.reply);
    arena_free(&connection->exchange.arena);
    free(connection);
}

static void on_connection(void *context, struct MHD_Connection *mhd, void **slot,
                          enum MHD_ConnectionNotificationCode code)
{
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *slot = open_connection(context, mhd);
    } else if (*slot) {
        close_connection(*slot);
    }
}

static void on_completed(void *context, struct MHD_Connection *mhd, void **slot,
                         enum MHD_RequestTerminationCode code)
{
    struct http_server *server = context;
    struct connection *connection = *slot;

    (void)mhd;
    (void)code;
    if (connection) {
        recycle(&connection->exchange.body);
        recycle(&connection->exchange.reply);
        arena_reset(&connection->exchange.arena);
        body_end(&connection->share);
        allow_idling(connection);
        server->requests--;
    }
}

static void add_headers(struct MHD_Response *response, const struct connection *connection)
{
    const struct exchange *exchange = &connection->exchange;
    struct tls *tls = connection->server->tls;

    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, exchange->content_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy",
                            exchange->security_policy ? exchange->security_policy
                                                      : "default-src 'none'");
    MHD_add_response_header(response, "X-Frame-Options", "DENY");
    MHD_add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin");
    if (exchange->status == HTTP_METHOD_NOT_ALLOWED) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, connection->route->method);
    }
    if (tls && tls_is_outdated(tls, &connection->peer)) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    }
}

static void record(const struct connection *connection, const char *path, const char *reply)
{
    const struct exchange *exchange = &connection->exchange;
    enum metered_verb verb = connection->route ? connection->route->verb : VERB_OTHER;

    if (!exchange->is_repeat) {
        metrics_count_request(exchange->metrics, verb, exchange->failed,
                              clock_monotonic_us() - connection->started_us);
    }
    if (exchange->status != HTTP_OK &&
        (exchange->status != HTTP_UNAVAILABLE || connection->is_spare)) {
        /* Whoever can reach a probe could otherwise drown out the refusals that matter. */
        bool matters = verb != VERB_OTHER || exchange->status == HTTP_INTERNAL_ERROR;

        log_refusal(exchange->status, path, reply, matters);
    }
}

static enum MHD_Result send_reply(struct MHD_Connection *mhd, struct connection *connection,
                                  const char *path)
{
    struct exchange *exchange = &connection->exchange;
    struct span reply = buffer_span(&exchange->reply);

    record(connection, path, reply.start);
    allow_idling(connection);

    /* The buffer outlives the response: it is recycled only in on_completed. */
    struct MHD_Response *response = allocated(
        MHD_create_response_from_buffer(reply.length, (void *)reply.start, MHD_RESPMEM_PERSISTENT));
    add_headers(response, connection);
    enum MHD_Result queued = MHD_queue_response(mhd, exchange->status, response);
    MHD_destroy_response(response);
    return queued;
}

/* Fails the exchange if the client may not use this listener. */
static bool admit(struct connection *connection)
{
    const struct http_server *server = connection->server;
    struct exchange *exchange = &connection->exchange;
    struct error error;

    if (connection->is_spare) {
        exchange_fail(exchange, HTTP_UNAVAILABLE, "more connections than limits.connections (%d)",
                      server->connection_limit);
        return false;
    }
    if (server->listener.allowed_users.count > 0 && !connection->has_allowed_user) {
        connection->has_allowed_user =
            guard_user(exchange, connection->deadline.descriptor, &server->listener.allowed_users);
        if (!connection->has_allowed_user) {
            return false;
        }
    }
    if (!server->tls) {
        return !server->socket.is_loopback || guard_host(exchange, server->listener.address);
    }
    if (!tls_authorise(server->tls, &connection->peer, &error)) {
        exchange_fail(exchange, HTTP_FORBIDDEN, "%s", error.text);
    }
    return !exchange->failed;
}

static struct connection *begin_request(struct http_server *server, struct MHD_Connection *mhd,
                                        const char *path)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT);
    struct connection *connection = info ? info->socket_context : NULL;

    if (!connection) {
        return NULL;
    }
    struct exchange *exchange = &connection->exchange;
    apply_limits(connection);
    exchange->cycle = server->cycle;
    exchange->cache = server->cache;
    exchange->metrics = server->metrics;
    exchange->request = mhd;
    exchange->failed = false;
    exchange->is_repeat = false;
    exchange->draining = server->draining;
    exchange->status = HTTP_OK;
    exchange->content_type = CONTENT_JSON;
    exchange->security_policy = NULL;
    connection->route = route_find(server->listener.routes, path);
    exchange->is_unlisted = connection->route && connection->route->is_unlisted;
    connection->started_us = clock_monotonic_us();
    server->requests++;
    return connection;
}

/* Called once for the headers, once for each piece of the body, and once more at its end. A reply
 * to the first call closes the connection, and none can be sent in the middle. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *mhd, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_size, void **slot)
{
    struct connection *connection = *slot;

    (void)version;
    if (!connection) {
        *slot = connection = begin_request(context, mhd, path);
        if (!connection) {
            return MHD_NO;
        }
        bool proceeds = admit(connection) &&
                        guard_route(&connection->exchange, connection->route, method, path) &&
                        body_begin(&connection->exchange, &connection->share);
        return proceeds ? MHD_YES : send_reply(mhd, connection, path);
    }
    struct exchange *exchange = &connection->exchange;
    if (*piece_size > 0) {
        body_append(exchange, &connection->share, (struct span){piece, *piece_size});
        *piece_size = 0;
        return MHD_YES;
    }
    connection->deadline.due_ms = NO_DEADLINE;
    body_handle(exchange, &connection->share, connection->route->handle);
    return send_reply(mhd, connection, path);
}

/* Stands in for the daemon's own certificate. Each session gets the current one from tls_accept,
 * along with the checks of the client, and one that somehow missed that fails its handshake. */
static int offer_no_certificate(gnutls_session_t session, const gnutls_datum_t *issuers,
                                int issuer_count, const gnutls_pk_algorithm_t *algorithms,
                                int algorithm_count, gnutls_pcert_st **chain, unsigned *length,
                                gnutls_privkey_t *key)
{
    (void)session;
    (void)issuers;
    (void)issuer_count;
    (void)algorithms;
    (void)algorithm_count;
    *chain = NULL;
    *length = 0;
    *key = NULL;
    return -1;
}

/* A thread for each connection, so that a filter that waits holds up no other request. */
static struct MHD_Daemon *start_daemon(struct http_server *server)
{
    const unsigned flags = MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_THREAD_PER_CONNECTION |
                           MHD_USE_POLL | MHD_USE_ITC;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, server->socket.descriptor, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, server->connection_limit + SPARE_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, server->idle_ms / 1000, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY_BYTES, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, server},
        {MHD_OPTION_END, 0, NULL},
    };

    if (!server->tls) {
        return MHD_start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_ARRAY, options,
                                MHD_OPTION_END);
    }
    return MHD_start_daemon(flags | MHD_USE_TLS, 0, NULL, NULL, on_request, server,
                            MHD_OPTION_ARRAY, options, MHD_OPTION_HTTPS_PRIORITIES, TLS_PRIORITIES,
                            MHD_OPTION_HTTPS_CERT_CALLBACK, offer_no_certificate, MHD_OPTION_END);
}

static bool open_listener(struct http_server *server, struct error *error)
{
    const struct listener *listener = &server->listener;

    if (listener->tls_mode != TLS_OFF) {
        server->tls = tls_open(listener, server->metrics, error);
        if (!server->tls) {
            return false;
        }
    }
    if (!socket_listen(listener->address, listener->loopback_only, &server->socket, error)) {
        return false;
    }
    const struct config *config = cache_config(server->cache);
    server->connection_limit = config->limits.connections;
    server->idle_ms = config->timeouts.idle_ms;
    config_release(config);

    server->deadlines = deadlines_start();
    server->daemon = server->deadlines ? start_daemon(server) : NULL;
    return server->daemon || FAIL(error, "cannot start the HTTP server on %s", listener->address);
}

struct http_server *http_start(const struct listener *listener, struct cycle *cycle,
                               struct metrics *metrics, struct error *error)
{
    struct http_server *server = NEW(struct http_server, 1);

    server->listener = *listener;
    server->cycle = cycle;
    server->cache = cycle_cache(cycle);
    server->metrics = metrics;
    if (!open_listener(server, error)) {
        deadlines_stop(server->deadlines);
        tls_close(server->tls);
        free(server);
        return NULL;
    }
    return server;
}

void http_reload_certificates(struct http_server *server)
{
    if (server->tls) {
        tls_reload(server->tls);
    }
}

const char *http_address(const struct http_server *server)
{
    return server->socket.address;
}

void http_begin_drain(struct http_server *server)
{
    server->draining = true;

    /* Without the shutdown, new clients would hang in the backlog and not fail at once. */
    shutdown(MHD_quiesce_daemon(server->daemon), SHUT_RDWR);
}

bool http_is_idle(const struct http_server *server)
{
    return server->requests == 0;
}

void http_stop(struct http_server *server)
{
    if (!server) {
        return;
    }
    MHD_stop_daemon(server->daemon);
    deadlines_stop(server->deadlines);

    /* Quiescing handed the socket back to us. */
    if (server->draining) {
        close(server->socket.descriptor);
    }
    tls_close(server->tls);
    free(server);
}
