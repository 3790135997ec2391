/* kube-scheduler's filter, prioritize and preempt calls. The default scheduler makes each twice for
 * a pod with a resource that its config lists, and for any other pod only once, under /unlisted. A
 * second scheduler makes each once. */
#include <math.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/log.h"
#include "exchange.h"
#include "extender_reply.h"

struct verb {
    const char *name;
    bool (*parse)(struct extender_args *args, struct arena *arena, struct span body,
                  struct error *error);
    void (*decide)(struct cycle *cycle, struct decision *decision);
    void (*write)(struct buffer *reply, const struct extender_args *args);

    /* Only a filter reply has a field for an error. */
    enum http_status unsynced_status;
};

/* As "mode_mig:3,too_many_sharers:1". */
static void summarise_refusals(struct buffer *summary, const struct decision *decision)
{
    size_t counts[REFUSAL_COUNT] = {0};

    for (size_t i = 0; i < decision->count; i++) {
        counts[decision->candidates[i].refusal]++;
    }
    for (enum refusal refusal = REFUSAL_NONE + 1; refusal < REFUSAL_COUNT; refusal++) {
        if (counts[refusal] > 0) {
            buffer_printf(summary, "%s%s:%zu", summary->length > 0 ? "," : "",
                          refusal_code(refusal), counts[refusal]);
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
    args->decision.no_opinion = true;
    verb->write(&exchange->reply, args);
}

static void observe(struct exchange *exchange, const struct verb *verb, struct extender_args *args)
{
    /* A pod that preempts is offered again before it is bound. */
    if (!args->decision.victims) {
        cycle_observe(exchange->cycle, &args->decision);
    }
    stand_by(exchange, verb, args);
}

/* kube-scheduler takes one pod at a time, and filters by the list first. A wrong "no" only costs
 * time, as the pod is then judged twice. */
static bool is_second_call(const struct pod *pod, bool is_unlisted)
{
    static atomic_uint_fast64_t last_listed;
    uint64_t key = fold_text(FOLD_SEED, pod->uid);

    if (!is_unlisted) {
        last_listed = key;
    }
    return is_unlisted && last_listed == key;
}

static void answer(struct exchange *exchange, const struct verb *verb)
{
    int64_t started_us = clock_monotonic_us();
    struct extender_args args;
    struct error error;
    bool is_parsed = verb->parse(&args, &exchange->arena, buffer_span(&exchange->body), &error);

    args.decision.wanted = SHORT_REPLY_NODES;
    args.decision.is_urgent = exchange->is_unlisted;
    if (!is_parsed) {
        exchange_fail(exchange, HTTP_BAD_REQUEST, "%s", error.text);
    } else if (is_second_call(args.decision.pod, exchange->is_unlisted)) {
        exchange->is_repeat = true;
        stand_by(exchange, verb, &args);
    } else if (is_observe_only(exchange->cache)) {
        observe(exchange, verb, &args);
    } else if (!cache_is_synced(exchange->cache)) {
        exchange_fail(exchange, verb->unsynced_status, "slicewise has not read the cluster yet");
    } else {
        verb->decide(exchange->cycle, &args.decision);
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
    static const struct verb filter = {"filter", filter_args_parse, cycle_filter, write_filter,
                                       HTTP_OK};

    answer(exchange, &filter);
}

void handle_prioritize(struct exchange *exchange)
{
    static const struct verb prioritize = {"prioritize", extender_args_parse, cycle_prioritize,
                                           write_prioritize, HTTP_UNAVAILABLE};

    answer(exchange, &prioritize);
}

void handle_preempt(struct exchange *exchange)
{
    static const struct verb preempt = {"preempt", preemption_args_parse, cycle_preempt,
                                        write_preempt, HTTP_UNAVAILABLE};

    answer(exchange, &preempt);
}
