/* Why a pod waits, and why others went where they did. */
#include "exchange.h"
#include "explain.h"
#include "policy/model/quantity.h"

enum {
    DEFAULT_DECISIONS = 100,
};

void handle_explain(struct exchange *exchange)
{
    const char *pod = exchange_query(exchange, "pod");
    struct explanation explanation = {0};

    if (!pod || !strchr(pod, '/')) {
        exchange_fail(exchange, HTTP_BAD_REQUEST, "expected ?pod=NAMESPACE/NAME");
    } else if (!cache_is_synced(exchange->cache)) {
        exchange_fail(exchange, HTTP_UNAVAILABLE, "slicewise has not read the cluster yet");
    } else if (!explain_cached_pod(&explanation, exchange->cache, pod)) {
        exchange_fail(exchange, HTTP_INTERNAL_ERROR, "out of memory");
    } else if (!explanation.pod) {
        exchange_fail(exchange, HTTP_NOT_FOUND, "no running or waiting pod %s", pod);
    } else {
        explanation_put_json(&exchange->reply, &explanation, EXPLAIN_BRIEF_NODES);
        buffer_putc(&exchange->reply, '\n');
    }
    explanation_free(&explanation);
}

static size_t read_decisions(const struct exchange *exchange, struct journal_record *records,
                             size_t limit)
{
    const char *uid = exchange_query(exchange, "uid");
    const char *pod = exchange_query(exchange, "pod");
    const struct store *store = cache_lock(exchange->cache);
    size_t count =
        uid ? journal_find(store, uid, records) : journal_read(store, pod, records, limit);

    cache_unlock(exchange->cache);
    return count;
}

void handle_decisions(struct exchange *exchange)
{
    const char *asked = exchange_query(exchange, "limit");
    int32_t limit = DEFAULT_DECISIONS;

    if (asked && (!count_parse(asked, &limit) || limit < 1 || limit > JOURNAL_RECORDS)) {
        exchange_fail(exchange, HTTP_BAD_REQUEST, "limit: expected a number from 1 to %d",
                      JOURNAL_RECORDS);
        return;
    }
    struct journal_record *records =
        ARENA_NEW(&exchange->arena, struct journal_record, (size_t)limit);
    if (!records) {
        exchange_fail(exchange, HTTP_INTERNAL_ERROR, "out of memory");
        return;
    }
    size_t count = read_decisions(exchange, records, (size_t)limit);
    buffer_puts(&exchange->reply, "{\"decisions\":[");
    for (size_t i = 0; i < count; i++) {
        buffer_puts(&exchange->reply, i > 0 ? "," : "");
        decision_put_json(&exchange->reply, &records[i]);
    }
    buffer_puts(&exchange->reply, "]}\n");
}
