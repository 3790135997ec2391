/* What the server counts, and the Prometheus text that shows it. Thread-safe.
 *
 * Names and labels are a promise: docs/operations.md lists them. A label's value never comes
 * from a request. Few come from the cluster: GPU models, and the nodes that reject pods with their
 * kubelets' words. survey.h bounds how many series those make. */
#ifndef SLICEWISE_METRICS_H
#define SLICEWISE_METRICS_H

#include "admission.h"
#include "cycle/cycle.h"
#include "rebalance.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

enum metered_verb {
    VERB_OTHER, /* probes, scrapes and unknown paths */
    VERB_FILTER,
    VERB_PRIORITIZE,
    VERB_PREEMPT,
    VERB_MUTATE,
    VERB_COUNT,
};

enum reloadable {
    RELOAD_CONFIG,
    RELOAD_CERTIFICATE,
    RELOADABLE_COUNT,
};

struct metrics;

struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);

void metrics_count_request(struct metrics *metrics, enum metered_verb verb, bool failed,
                           int64_t took_us);

/* Counts each reason that the decision gives once, however many nodes it is given for. */
void metrics_count_refusals(struct metrics *metrics, const struct decision *decision);

void metrics_count_admission(struct metrics *metrics, const struct admission *admission);
void metrics_count_reload(struct metrics *metrics, enum reloadable what, bool succeeded);
void metrics_count_denied_client(struct metrics *metrics);

/* `listener` must outlive the metrics. `expiry` is in seconds since the epoch. */
void metrics_set_certificate_expiry(struct metrics *metrics, const char *listener, int64_t expiry);

/* From then on the process is a rebalancer, and shows these in place of a server's. */
void metrics_set_rebalance(struct metrics *metrics, const struct rebalance_counts *counts);

/* Appends every metric. */
void metrics_write(struct metrics *metrics, struct cycle *cycle, struct buffer *text);

#endif
