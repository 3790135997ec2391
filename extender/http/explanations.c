/* Why a pod waits, and why others went where they did. */
#include "base/json_writer.h"
#include "exchange.h"
#include "explain.h"
#include "policy/model/memory.h"

enum {
    DEFAULT_DECISIONS = 100,
};

static void explain(struct exchange *exchange, const struct snapshot *snapshot, const char *path)
{
    struct pod_info spare;
    const struct pod_info *info = find_pod_by_path(snapshot, path, &spare);
    struct explanation explanation = {0};

    if (!info) {
        exchange_fail(exchange, HTTP_NOT_FOUND, "no running or waiting pod %s", path);
    } else if (!info->pod) {
        exchange_fail(
            exchange, HTTP_NOT_FOUND,
            "%s has a node and no GPU, so the server keeps too little of it; use slicewise explain",
            path);
    } else {
        explain_pod(&explanation, snapshot, info, NULL);
        explanation.has_decision =
            cycle_find_decision(exchange->cycle, info->pod->uid, &explanation.decision);
        explanation_put_json(&exchange->reply, &explanation, EXPLAIN_BRIEF_NODES);
        buffer_putc(&exchange->reply, '\n');
        explanation_free(&explanation);
    }
}

void handle_explain(struct exchange *exchange)
{
    const char *pod = exchange_query(exchange, "pod");

    if (!pod || !strchr(pod, '/')) {
        exchange_fail(exchange, HTTP_BAD_REQUEST, "expected ?pod=NAMESPACE/NAME");
    } else if (!cache_is_synced(exchange->cache)) {
        exchange_fail(exchange, HTTP_UNAVAILABLE, "slicewise has not read the cluster yet");
    } else {
        const struct snapshot *snapshot = cache_snapshot(exchange->cache);

        explain(exchange, snapshot, pod);
        snapshot_release(snapshot);
    }
}

static size_t read_decisions(const struct exchange *exchange, struct journal_record *records,
                             size_t limit)
{
    const char *uid = exchange_query(exchange, "uid");
    const char *gpus = exchange_query(exchange, "gpus");
    enum journal_pods kind = same_text(gpus, "true") ? JOURNAL_GPU_PODS : JOURNAL_OTHER_PODS;

    return uid ? cycle_find_decision(exchange->cycle, uid, records)
               : cycle_read_decisions(exchange->cycle, exchange_query(exchange, "pod"),
                                      gpus ? kind : JOURNAL_ALL_PODS, records, limit);
}

void handle_decisions(struct exchange *exchange)
{
    const char *asked = exchange_query(exchange, "limit");
    const char *gpus = exchange_query(exchange, "gpus");
    int32_t limit = DEFAULT_DECISIONS;

    if (gpus && !same_text(gpus, "true") && !same_text(gpus, "false")) {
        exchange_fail(exchange, HTTP_BAD_REQUEST, "gpus: expected true or false");
        return;
    }
    if (asked && (!count_parse(asked, &limit) || limit < 1 || limit > JOURNAL_RECORDS)) {
        exchange_fail(exchange, HTTP_BAD_REQUEST, "limit: expected a number from 1 to %d",
                      JOURNAL_RECORDS);
        return;
    }
    struct journal_record *records = NEW(struct journal_record, (size_t)limit);
    size_t count = read_decisions(exchange, records, (size_t)limit);
    struct json_writer json = {.output = &exchange->reply};

    json_begin_object(&json, NULL);
    json_begin_array(&json, "decisions");
    for (size_t i = 0; i < count; i++) {
        decision_put_json(json_begin_value(&json, NULL), &records[i]);
    }
    json_end_array(&json);
    json_end_object(&json);
    buffer_putc(&exchange->reply, '\n');
    free(records);
}
