/* The body of a call from kube-scheduler, through each verb's decision to its reply. */
#include "../../extender/http/exchange.h"
#include "base/json.h"
#include "cluster.h"
#include "fuzz.h"

/* Whole Nodes come back as they were sent, with any slip that cJSON forgives. */
static void require_readable(struct exchange *exchange)
{
    struct error error;

    if (text_starts_with(buffer_text(&exchange->reply), "{\"Nodes\"")) {
        REQUIRE(json_parse(&exchange->arena, buffer_span(&exchange->reply), &error));
    } else {
        require_json(buffer_span(&exchange->reply));
    }
}

static void call(route_handler *handle, struct cache *cache, struct span body)
{
    static struct metrics *metrics;

    metrics = metrics ? metrics : metrics_new();
    REQUIRE(metrics);
    struct error error;
    struct cycle *cycle = cycle_start(cache, NULL, &error);
    struct exchange exchange = {
        .cycle = cycle, .cache = cache, .metrics = metrics, .status = HTTP_OK};
    buffer_append(&exchange.body, body.start, body.length);
    handle(&exchange);

    REQUIRE(exchange.status == (exchange.failed ? HTTP_BAD_REQUEST : HTTP_OK));
    require_readable(&exchange);
    buffer_free(&exchange.body);
    buffer_free(&exchange.reply);
    arena_free(&exchange.arena);
    cycle_stop(cycle);
}

void fuzz_one(struct span input)
{
    struct cache *cache = sample_cache(sample_config());

    call(handle_filter, cache, input);
    call(handle_prioritize, cache, input);
    call(handle_preempt, cache, input);
    check_and_free(cache);
}
