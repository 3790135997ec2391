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

void handle_status(struct exchange *exchange)
{
    const char *node = exchange_query(exchange, "node");
    const struct status_query query = {
        .node = node,
        .lists_pods = node != NULL,
        .most_listed = STATUS_PAGE_PODS,
    };
    struct status status;

    if (!cache_is_synced(exchange->cache)) {
        exchange_fail(exchange, HTTP_UNAVAILABLE, "waiting for the first list of nodes and pods");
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
