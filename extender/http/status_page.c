/* The status page and the data that it asks for. */
#include "exchange.h"
#include "status.h"

void handle_page(struct exchange *exchange)
{
    struct buffer policy = {0};

    status_write_live_page(&exchange->reply, &policy);
    exchange->content_type = "text/html; charset=utf-8";
    exchange->security_policy = arena_strdup(&exchange->arena, buffer_text(&policy));
    buffer_free(&policy);
}

static bool is_synced(struct exchange *exchange)
{
    bool synced = cache_is_synced(exchange->cache);

    if (!synced) {
        exchange_fail(exchange, HTTP_UNAVAILABLE, "waiting for the first list of nodes and pods");
    }
    return synced;
}

void handle_status(struct exchange *exchange)
{
    const char *node = exchange_query(exchange, "node");
    const struct status_query query = {
        .node = node,
        .lists_pods = node != NULL,
        .most_listed = STATUS_PAGE_PODS,
    };
    struct status status;

    if (!is_synced(exchange)) {
        return;
    }
    status_gather(&status, exchange->cache, &query);
    if (node && status.node_count == 0) {
        exchange_fail(exchange, HTTP_NOT_FOUND, "no node is named %s", node);
    } else {
        status_write_json(&status, &exchange->reply);
    }
    status_free(&status);
}

void handle_pods(struct exchange *exchange)
{
    const char *offset = exchange_query(exchange, "offset");
    int32_t skipped = 0;

    if (offset && (!count_parse(offset, &skipped) || skipped < 0)) {
        exchange_fail(exchange, HTTP_BAD_REQUEST, "offset: expected a number from 0");
        return;
    }
    const struct status_query query = {
        .search = exchange_query(exchange, "search"),
        .pod = exchange_query(exchange, "pod"),
        .lists_running = true,
        .offset = (size_t)skipped,
        .most_listed = STATUS_PAGE_PODS,
    };
    struct status status;

    if (query.search && strlen(query.search) > STATUS_SEARCH_BYTES) {
        exchange_fail(exchange, HTTP_BAD_REQUEST, "search: expected at most %d bytes",
                      STATUS_SEARCH_BYTES);
    } else if (is_synced(exchange)) {
        status_gather(&status, exchange->cache, &query);
        status_write_pods_json(&status, &exchange->reply);
        status_free(&status);
    }
}
