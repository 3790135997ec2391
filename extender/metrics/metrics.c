/* The server's own counters. */
#include "metrics.h"

#include <pthread.h>
#include <time.h>

#include "cluster_metrics.h"
#include "exposition.h"
#include "policy/model/memory.h"

/* The last two are the default timeouts.settle and the recommended httpTimeout. */
static const int64_t latency_bounds_us[] = {
    100, 250, 500, 1000, 2500, 5000, 10000, 25000, 50000, 100000, 250000, 500000, 1000000, 2000000,
};

enum {
    LATENCY_BOUNDS = sizeof latency_bounds_us / sizeof *latency_bounds_us,
    MAX_CERTIFICATES = 4,
};

static const char *const verb_names[VERB_COUNT] = {
    [VERB_OTHER] = "other",     [VERB_FILTER] = "filter", [VERB_PRIORITIZE] = "prioritize",
    [VERB_PREEMPT] = "preempt", [VERB_MUTATE] = "mutate",
};

struct request_counts {
    uint64_t requests;
    uint64_t errors;
    uint64_t within[LATENCY_BOUNDS];
    int64_t total_us;
};

struct reload_counts {
    uint64_t successes;
    uint64_t failures;
    bool last_failed;
};

struct certificate_expiry {
    const char *listener; /* NULL if the place is free */
    int64_t seconds;
};

struct counts {
    struct request_counts verbs[VERB_COUNT];
    uint64_t refusals[REFUSAL_COUNT];
    bool is_rebalancer;
    struct rebalance_counts rebalance;
    uint64_t mutations[MUTATION_COUNT][OUTCOME_COUNT];
    struct reload_counts reloads[RELOADABLE_COUNT];
    uint64_t denied_clients;
    struct certificate_expiry certificates[MAX_CERTIFICATES];
};

/* A lock and not atomics, so that a scrape sees a histogram that adds up. */
struct metrics {
    pthread_mutex_t lock;
    struct counts counts;
    time_t started;
};

struct metrics *metrics_new(void)
{
    struct metrics *metrics = NEW(struct metrics, 1);

    pthread_mutex_init(&metrics->lock, NULL);
    metrics->started = time(NULL);
    return metrics;
}

void metrics_free(struct metrics *metrics)
{
    if (metrics) {
        pthread_mutex_destroy(&metrics->lock);
        free(metrics);
    }
}

void metrics_count_request(struct metrics *metrics, enum metered_verb verb, bool failed,
                           int64_t took_us)
{
    struct request_counts *counts = &metrics->counts.verbs[verb];

    pthread_mutex_lock(&metrics->lock);
    counts->requests++;
    counts->errors += failed;
    counts->total_us += took_us;
    for (size_t i = 0; i < LATENCY_BOUNDS; i++) {
        counts->within[i] += took_us <= latency_bounds_us[i];
    }
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_count_refusals(struct metrics *metrics, const struct decision *decision)
{
    bool given[REFUSAL_COUNT] = {0};

    for (size_t i = 0; i < decision->count; i++) {
        given[decision->candidates[i].refusal] = true;
    }
    pthread_mutex_lock(&metrics->lock);
    for (enum refusal refusal = REFUSAL_NONE + 1; refusal < REFUSAL_COUNT; refusal++) {
        metrics->counts.refusals[refusal] += given[refusal];
    }
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_count_admission(struct metrics *metrics, const struct admission *admission)
{
    pthread_mutex_lock(&metrics->lock);
    for (enum mutation mutation = 0; mutation < MUTATION_COUNT; mutation++) {
        metrics->counts.mutations[mutation][admission->outcomes[mutation]]++;
    }
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_count_reload(struct metrics *metrics, enum reloadable what, bool succeeded)
{
    struct reload_counts *counts = &metrics->counts.reloads[what];

    pthread_mutex_lock(&metrics->lock);
    counts->successes += succeeded;
    counts->failures += !succeeded;
    counts->last_failed = !succeeded;
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_count_denied_client(struct metrics *metrics)
{
    pthread_mutex_lock(&metrics->lock);
    metrics->counts.denied_clients++;
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_set_certificate_expiry(struct metrics *metrics, const char *listener, int64_t expiry)
{
    pthread_mutex_lock(&metrics->lock);
    for (size_t i = 0; i < MAX_CERTIFICATES; i++) {
        struct certificate_expiry *place = &metrics->counts.certificates[i];

        if (!place->listener || same_text(place->listener, listener)) {
            *place = (struct certificate_expiry){listener, expiry};
            break;
        }
    }
    pthread_mutex_unlock(&metrics->lock);
}

static void put_latency(struct family family, const char *verb, const struct request_counts *counts)
{
    for (size_t i = 0; i < LATENCY_BOUNDS; i++) {
        put_sample(family, (double)counts->within[i], "_bucket{verb=\"%s\",le=\"%g\"}", verb,
                   (double)latency_bounds_us[i] / 1e6);
    }
    put_sample(family, (double)counts->requests, "_bucket{verb=\"%s\",le=\"+Inf\"}", verb);
    put_sample(family, (double)counts->total_us / 1e6, "_sum{verb=\"%s\"}", verb);
    put_sample(family, (double)counts->requests, "_count{verb=\"%s\"}", verb);
}

static void write_requests(struct buffer *text, const struct counts *counts)
{
    struct family family = begin_counter(text, "requests_total", "Requests answered.");
    for (enum metered_verb verb = 0; verb < VERB_COUNT; verb++) {
        put_labelled(family, "verb", verb_names[verb], (double)counts->verbs[verb].requests);
    }
    family = begin_counter(text, "request_errors_total", "Requests answered with an error.");
    for (enum metered_verb verb = 0; verb < VERB_COUNT; verb++) {
        put_labelled(family, "verb", verb_names[verb], (double)counts->verbs[verb].errors);
    }
    family = begin_histogram(text, "request_duration_seconds",
                             "Time from a request's headers to its reply.");
    for (enum metered_verb verb = 0; verb < VERB_COUNT; verb++) {
        put_latency(family, verb_names[verb], &counts->verbs[verb]);
    }
    family = begin_counter(text, "refusals_total",
                           "Filter and preempt calls that refused some node for this reason.");
    for (enum refusal refusal = REFUSAL_NONE + 1; refusal < REFUSAL_COUNT; refusal++) {
        put_labelled(family, "reason", refusal_code(refusal), (double)counts->refusals[refusal]);
    }
}

static void write_admissions(struct buffer *text, const struct counts *counts)
{
    struct family family =
        begin_counter(text, "admissions_total", "New pods that a mutation applied to.");

    for (enum mutation mutation = 0; mutation < MUTATION_COUNT; mutation++) {
        for (enum mutation_outcome outcome = OUTCOME_CHANGED; outcome < OUTCOME_COUNT; outcome++) {
            put_sample(family, (double)counts->mutations[mutation][outcome],
                       "{mutation=\"%s\",outcome=\"%s\"}", mutation_code(mutation),
                       outcome_code(outcome));
        }
    }
}

static void put_reloads(struct family family, const struct reload_counts *counts)
{
    put_labelled(family, "result", "success", (double)counts->successes);
    put_labelled(family, "result", "failure", (double)counts->failures);
}

static void write_config_reloads(struct buffer *text, const struct reload_counts *reloads)
{
    put_reloads(begin_counter(text, "config_reloads_total", "Reloads of the config file."),
                reloads);
    put_value(begin_gauge(text, "config_last_reload_successful",
                          "0 while the config file is rejected and an older one is in force."),
              !reloads->last_failed);
}

static void write_tls(struct buffer *text, const struct counts *counts)
{
    put_reloads(begin_counter(text, "tls_reloads_total", "Reloads of changed certificate files."),
                &counts->reloads[RELOAD_CERTIFICATE]);
    put_value(begin_counter(text, "tls_denied_clients_total",
                            "Connections turned away for their certificate or its absence."),
              (double)counts->denied_clients);

    struct family family = begin_gauge(text, "tls_certificate_expiry_timestamp_seconds",
                                       "When the server certificate in use expires.");
    for (size_t i = 0; i < MAX_CERTIFICATES && counts->certificates[i].listener; i++) {
        const struct certificate_expiry *expiry = &counts->certificates[i];

        put_labelled(family, "listener", expiry->listener, (double)expiry->seconds);
    }
}

void metrics_set_rebalance(struct metrics *metrics, const struct rebalance_counts *counts)
{
    pthread_mutex_lock(&metrics->lock);
    metrics->counts.is_rebalancer = true;
    metrics->counts.rebalance = *counts;
    pthread_mutex_unlock(&metrics->lock);
}

static void write_rebalance(struct buffer *text, const struct rebalance_counts *counts)
{
    static const char *const outcomes[REBALANCE_OUTCOME_COUNT] = {
        [REBALANCE_DONE] = "done",
        [REBALANCE_STOPPED] = "stopped",
        [REBALANCE_FAILED] = "failed",
    };
    const struct family plans =
        begin_counter(text, "rebalance_plans_total", "Plans that were begun, by how they ended.");

    for (enum rebalance_outcome outcome = 0; outcome < REBALANCE_OUTCOME_COUNT; outcome++) {
        put_labelled(plans, "outcome", outcomes[outcome], (double)counts->plans[outcome]);
    }
    put_value(begin_counter(text, "rebalance_moves_total", "Pods that were evicted."),
              (double)counts->moves);
    put_value(begin_gauge(text, "rebalance_last_round_timestamp_seconds",
                          "When the last round with --apply ended."),
              (double)counts->last_round);
}

void metrics_write(struct metrics *metrics, struct cycle *cycle, struct buffer *text)
{
    pthread_mutex_lock(&metrics->lock);
    const struct counts counts = metrics->counts;
    pthread_mutex_unlock(&metrics->lock);

    put_labelled(begin_gauge(text, "build_info", "Always 1."), "version", SLICEWISE_VERSION, 1);
    put_value(begin_gauge(text, "start_time_seconds", "When the server started."),
              (double)metrics->started);
    if (counts.is_rebalancer) {
        write_rebalance(text, &counts.rebalance);
        return;
    }
    write_requests(text, &counts);
    write_admissions(text, &counts);
    write_config_reloads(text, &counts.reloads[RELOAD_CONFIG]);
    write_tls(text, &counts);
    write_cluster_metrics(text, cycle);
}
