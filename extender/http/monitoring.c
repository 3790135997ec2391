/* Probes and metrics. Once synced, no probe depends on the API server: a restart would only lose
 * the cache. */
#include "exchange.h"

static void reply_text(struct exchange *exchange, enum http_status status, const char *text)
{
    exchange->status = status;
    exchange->content_type = CONTENT_TEXT;
    buffer_puts(&exchange->reply, text);
}

/* It hangs if the webhooks would, so that the kubelet restarts us. */
void handle_healthz(struct exchange *exchange)
{
    cache_pod_count(exchange->cache);
    reply_text(exchange, HTTP_OK, "ok\n");
}

/* It hangs likewise, so that the chart's kube-scheduler gives way to a standby. */
void handle_readyz(struct exchange *exchange)
{
    cache_pod_count(exchange->cache);
    if (exchange->draining) {
        reply_text(exchange, HTTP_UNAVAILABLE, "shutting down\n");
    } else if (!cache_is_synced(exchange->cache)) {
        reply_text(exchange, HTTP_UNAVAILABLE, "waiting for the first list of nodes and pods\n");
    } else {
        reply_text(exchange, HTTP_OK, "ok\n");
    }
}

void handle_metrics(struct exchange *exchange)
{
    exchange->content_type = METRICS_CONTENT_TYPE;
    metrics_write(exchange->metrics, exchange->cycle, &exchange->reply);
}
