/* kube-scheduler's filter, prioritize and preempt calls. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "exchange.h"
#include "extender_args.h"

struct verb {
    const char *name;
    bool (*parse)(struct extender_args *args, struct arena *arena, struct span body,
                  struct error *error);
    bool (*decide)(struct cache *cache, struct decision *decision);
    void (*write)(struct buffer *reply, const struct extender_args *args);

    /* Only a filter reply has a field for an error. */
    enum http_status unsynced_status;
};

static void put_separator(struct buffer *reply, size_t *written)
{
    if ((*written)++ > 0) {
        buffer_putc(reply, ',');
    }
}

/* kube-scheduler reads only the form that it sent, and scores the Nodes that we return. */
static void put_passed(struct buffer *reply, const struct extender_args *args)
{
    const struct decision *decision = &args->decision;
    size_t written = 0;

    buffer_puts(reply, args->node_texts ? "\"Nodes\":{\"items\":[" : "\"NodeNames\":[");
    for (size_t i = 0; i < decision->count; i++) {
        if (decision->candidates[i].refusal != REFUSAL_NONE) {
            continue;
        }
        put_separator(reply, &written);
        if (args->node_texts) {
            buffer_append(reply, args->node_texts[i].start, args->node_texts[i].length);
        } else {
            buffer_put_json(reply, decision->candidates[i].name);
        }
    }
    buffer_puts(reply, args->node_texts ? "]}" : "]");
}

static void put_refused(struct buffer *reply, const struct decision *decision, bool for_load)
{
    size_t written = 0;

    buffer_putc(reply, '{');
    for (size_t i = 0; i < decision->count; i++) {
        const struct candidate *candidate = &decision->candidates[i];

        if (candidate->refusal != REFUSAL_NONE && refusal_is_load(candidate->refusal) == for_load) {
            put_separator(reply, &written);
            buffer_put_json(reply, candidate->name);
            buffer_putc(reply, ':');
            buffer_put_json(reply, refusal_text(candidate->refusal));
        }
    }
    buffer_putc(reply, '}');
}

static void write_filter(struct buffer *reply, const struct extender_args *args)
{
    buffer_putc(reply, '{');
    put_passed(reply, args);
    buffer_puts(reply, ",\"FailedNodes\":");
    put_refused(reply, &args->decision, true);
    buffer_puts(reply, ",\"FailedAndUnresolvableNodes\":");
    put_refused(reply, &args->decision, false);
    buffer_puts(reply, ",\"Error\":\"\"}\n");
}

static void write_prioritize(struct buffer *reply, const struct extender_args *args)
{
    static const char *const endings[SCORE_TOP + 1] = {
        "0}", "1}", "2}", "3}", "4}", "5}", "6}", "7}", "8}", "9}", "10}",
    };
    const struct decision *decision = &args->decision;
    size_t written = 0;

    buffer_putc(reply, '[');
    for (size_t i = 0; !decision->no_opinion && i < decision->count; i++) {
        put_separator(reply, &written);
        buffer_puts(reply, "{\"Host\":");
        buffer_put_json(reply, decision->candidates[i].name);
        buffer_puts(reply, ",\"Score\":");
        buffer_puts(reply, endings[decision->candidates[i].score]);
    }
    buffer_puts(reply, "]\n");
}

static void put_victims(struct buffer *reply, const struct victims *victims)
{
    buffer_puts(reply, "{\"Pods\":[");
    for (size_t i = 0; i < victims->uids.count; i++) {
        buffer_puts(reply, i > 0 ? ",{\"UID\":" : "{\"UID\":");
        buffer_put_json(reply, victims->uids.items[i]);
        buffer_putc(reply, '}');
    }
    buffer_printf(reply, "],\"NumPDBViolations\":%" PRId64 "}", victims->budget_violations);
}

/* Leaving a node out vetoes it. kube-scheduler takes a node without victims for an error. */
static void write_preempt(struct buffer *reply, const struct extender_args *args)
{
    const struct decision *decision = &args->decision;
    size_t written = 0;

    buffer_puts(reply, "{\"NodeNameToMetaVictims\":{");
    for (size_t i = 0; i < decision->count; i++) {
        if (decision->candidates[i].refusal == REFUSAL_NONE &&
            decision->victims[i].uids.count > 0) {
            put_separator(reply, &written);
            buffer_put_json(reply, decision->candidates[i].name);
            buffer_putc(reply, ':');
            put_victims(reply, &decision->victims[i]);
        }
    }
    buffer_puts(reply, "}}\n");
}

/* As "mode_mig:3,too_many_sharers:1". */
static void summarise_refusals(struct buffer *summary, const struct decision *decision)
{
    size_t counts[REFUSAL_COUNT] = {0};
    size_t written = 0;

    for (size_t i = 0; i < decision->count; i++) {
        counts[decision->candidates[i].refusal]++;
    }
    for (enum refusal refusal = REFUSAL_NONE + 1; refusal < REFUSAL_COUNT; refusal++) {
        if (counts[refusal] > 0) {
            put_separator(summary, &written);
            buffer_printf(summary, "%s:%zu", refusal_code(refusal), counts[refusal]);
        }
    }
}

static void log_decision(const struct verb *verb, const struct decision *decision, int64_t took_us)
{
    const struct candidate *favourite = decision->favourite;
    bool has_cost = favourite && verb->write == write_prioritize;
    struct buffer pod = {0};
    struct buffer refusals = {0};

    buffer_printf(&pod, "%s/%s", decision->pod->namespace_name, decision->pod->name);
    summarise_refusals(&refusals, decision);
    LOG(LOG_DEBUG, verb->name, LOG_TEXT("pod", pod.data), LOG_NUMBER("nodes", decision->count),
        LOG_TEXT("refused", refusals.data),
        LOG_TEXT("reserved", favourite ? favourite->name : NULL),
        LOG_NUMBER("cost", has_cost ? favourite->cost : NAN), LOG_NUMBER("took_us", took_us));
    buffer_free(&pod);
    buffer_free(&refusals);
}

static bool is_observe_only(struct cache *cache)
{
    const struct config *config = cache_config(cache);
    bool observes = config->observe_only;

    config_release(config);
    return observes;
}

/* Refuses nothing, scores nothing and never fails, not even before the first sync. */
static void stand_by(struct exchange *exchange, const struct verb *verb, struct extender_args *args)
{
    /* A pod that preempts is offered again before it is bound. */
    if (!args->decision.victims) {
        cache_observe(exchange->cache, &args->decision);
    }
    args->decision.no_opinion = true;
    verb->write(&exchange->reply, args);
}

static void answer(struct exchange *exchange, const struct verb *verb)
{
    int64_t started_us = clock_monotonic_us();
    struct extender_args args;
    struct error error;

    if (!verb->parse(&args, &exchange->arena, buffer_span(&exchange->body), &error)) {
        exchange_fail(exchange, HTTP_BAD_REQUEST, "%s", error.text);
    } else if (is_observe_only(exchange->cache)) {
        stand_by(exchange, verb, &args);
    } else if (!cache_is_synced(exchange->cache)) {
        exchange_fail(exchange, verb->unsynced_status, "slicewise has not read the cluster yet");
    } else if (!verb->decide(exchange->cache, &args.decision)) {
        exchange_fail(exchange, HTTP_INTERNAL_ERROR, "out of memory");
    } else {
        verb->write(&exchange->reply, &args);
        metrics_count_refusals(exchange->metrics, &args.decision);
        if (log_enabled(LOG_DEBUG)) {
            log_decision(verb, &args.decision, clock_monotonic_us() - started_us);
        }
    }
    extender_args_release(&args);
}

void handle_filter(struct exchange *exchange)
{
    static const struct verb filter = {"filter", extender_args_parse, cache_filter, write_filter,
                                       HTTP_OK};

    answer(exchange, &filter);
}

void handle_prioritize(struct exchange *exchange)
{
    static const struct verb prioritize = {"prioritize", extender_args_parse, cache_prioritize,
                                           write_prioritize, HTTP_UNAVAILABLE};

    answer(exchange, &prioritize);
}

void handle_preempt(struct exchange *exchange)
{
    static const struct verb preempt = {"preempt", preemption_args_parse, cache_preempt,
                                        write_preempt, HTTP_UNAVAILABLE};

    answer(exchange, &preempt);
}
