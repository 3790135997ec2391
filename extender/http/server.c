/* libmicrohttpd's callbacks, turned into one call of a route for each whole request. */
#include <microhttpd.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/log.h"
#include "exchange.h"
#include "http.h"
#include "policy/quantity.h"
#include "socket.h"

enum {
    /* Also the largest piece of a body that arrives at once. More makes every request slower. */
    CONNECTION_MEMORY_BYTES = 128 * 1024,

    /* A connection keeps buffers up to this size for its next request. */
    KEPT_BUFFER_BYTES = 1024 * 1024,

    /* A JSON tree takes about three times its text. */
    ARENA_BYTES_PER_BODY_BYTE = 4,
    ARENA_EXTRA_BYTES = 1024 * 1024,
};

struct http_server {
    struct MHD_Daemon *daemon;
    struct cache *cache;
    struct listening_socket socket;
    atomic_bool draining;
    atomic_int requests; /* in progress */
};

/* Lives as long as its connection, so that the next request reuses the memory. */
struct connection {
    struct exchange exchange;
    const struct route *route;
};

static void recycle(struct buffer *buffer)
{
    if (buffer->capacity > KEPT_BUFFER_BYTES) {
        buffer_free(buffer);
    }
    buffer_clear(buffer);
}

static void on_connection(void *context, struct MHD_Connection *mhd, void **slot,
                          enum MHD_ConnectionNotificationCode code)
{
    struct connection *connection = *slot;

    (void)context;
    (void)mhd;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *slot = calloc(1, sizeof *connection);
    } else if (connection) {
        buffer_free(&connection->exchange.body);
        buffer_free(&connection->exchange.reply);
        arena_free(&connection->exchange.arena);
        free(connection);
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
        server->requests--;
    }
}

static const char *header(struct MHD_Connection *mhd, const char *name)
{
    return MHD_lookup_connection_value(mhd, MHD_HEADER_KIND, name);
}

static enum MHD_Result send_reply(struct MHD_Connection *mhd, struct connection *connection,
                                  const char *path)
{
    static const char no_memory[] = "{\"Error\":\"out of memory\"}\n";
    struct exchange *exchange = &connection->exchange;
    struct span reply = buffer_span(&exchange->reply);

    if (exchange->reply.failed) {
        exchange->status = HTTP_INTERNAL_ERROR;
        exchange->content_type = CONTENT_JSON;
        reply = span_of(no_memory);
    }
    if (exchange->status != HTTP_OK && exchange->status != HTTP_UNAVAILABLE) {
        LOG(exchange->status == HTTP_NOT_FOUND ? LOG_DEBUG : LOG_WARN, "request refused",
            LOG_TEXT("path", path), LOG_NUMBER("status", exchange->status),
            LOG_TEXT("reply", reply.start));
    }
    /* The buffer outlives the response: it is recycled only in on_completed. */
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply.length, (void *)reply.start, MHD_RESPMEM_PERSISTENT);
    if (!response) {
        return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, exchange->content_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (exchange->status == HTTP_METHOD_NOT_ALLOWED) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, connection->route->method);
    }
    enum MHD_Result queued = MHD_queue_response(mhd, exchange->status, response);
    MHD_destroy_response(response);
    return queued;
}

static void fail_too_large(struct exchange *exchange)
{
    exchange_fail(exchange, HTTP_TOO_LARGE,
                  "the body is larger than limits.requestBytes (%zu bytes)", exchange->body.limit);
}

static bool is_json_type(const char *type)
{
    const size_t length = strlen(CONTENT_JSON);

    return type && strncasecmp(type, CONTENT_JSON, length) == 0 && strchr("; ", type[length]);
}

static bool allows(const struct route *route, const char *method)
{
    return same_text(route->method, method) ||
           (same_text(route->method, "GET") && same_text(method, "HEAD"));
}

/* Fails the exchange if the headers alone rule the request out. */
static void check_headers(struct MHD_Connection *mhd, struct connection *connection,
                          const char *method, const char *path)
{
    struct exchange *exchange = &connection->exchange;
    const char *declared = header(mhd, MHD_HTTP_HEADER_CONTENT_LENGTH);
    int64_t length = 0;

    if (!connection->route) {
        exchange_fail(exchange, HTTP_NOT_FOUND, "no such path: %.100s", path);
    } else if (!allows(connection->route, method)) {
        exchange_fail(exchange, HTTP_METHOD_NOT_ALLOWED, "%s takes only %s", path,
                      connection->route->method);
    } else if (same_text(method, "POST") &&
               !is_json_type(header(mhd, MHD_HTTP_HEADER_CONTENT_TYPE))) {
        exchange_fail(exchange, HTTP_UNSUPPORTED_TYPE, "expected Content-Type: " CONTENT_JSON);
    } else if (declared && quantity_parse(declared, &length) &&
               (uint64_t)length > exchange->body.limit) {
        fail_too_large(exchange);
    }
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
    const struct config *config = cache_config(server->cache);
    exchange->body.limit = (size_t)config->limits.request_bytes;
    config_release(config);

    exchange->arena.limit = exchange->body.limit * ARENA_BYTES_PER_BODY_BYTE + ARENA_EXTRA_BYTES;
    exchange->cache = server->cache;
    exchange->draining = server->draining;
    exchange->status = HTTP_OK;
    exchange->content_type = CONTENT_JSON;
    connection->route = route_find(path);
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
        check_headers(mhd, connection, method, path);
        return connection->exchange.status == HTTP_OK ? MHD_YES : send_reply(mhd, connection, path);
    }
    struct exchange *exchange = &connection->exchange;
    if (*piece_size > 0) {
        buffer_append(&exchange->body, piece, *piece_size);
        *piece_size = 0;
        return MHD_YES;
    }
    if (exchange->body.failed) {
        fail_too_large(exchange);
    } else {
        connection->route->handle(exchange);
    }
    return send_reply(mhd, connection, path);
}

/* A thread for each connection, so that a filter that waits holds up no other request. */
static struct MHD_Daemon *start_daemon(struct http_server *server, const struct config *config)
{
    const unsigned flags = MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_THREAD_PER_CONNECTION |
                           MHD_USE_POLL | MHD_USE_ITC;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, server->socket.descriptor, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, config->limits.connections, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, config->timeouts.idle_ms / 1000, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY_BYTES, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, server},
        {MHD_OPTION_END, 0, NULL},
    };

    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_ARRAY, options,
                            MHD_OPTION_END);
}

struct http_server *http_start(const char *address, struct cache *cache, struct error *error)
{
    struct http_server *server = calloc(1, sizeof *server);

    if (!server) {
        error_set(error, "out of memory");
        return NULL;
    }
    server->cache = cache;
    if (socket_listen(address, &server->socket, error)) {
        const struct config *config = cache_config(cache);
        server->daemon = start_daemon(server, config);
        config_release(config);
        error_set(error, "cannot start the HTTP server on %s", address);
    }
    if (!server->daemon) {
        free(server);
        return NULL;
    }
    return server;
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

    /* Quiescing handed the socket back to us. */
    if (server->draining) {
        close(server->socket.descriptor);
    }
    free(server);
}
