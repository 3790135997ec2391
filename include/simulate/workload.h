/* Pods to replay, with their times. */
#ifndef SLICEWISE_SIMULATE_WORKLOAD_H
#define SLICEWISE_SIMULATE_WORKLOAD_H

#include "base/error.h"
#include "cache/store.h"
#include "decode/namespace_limits.h"
#include "policy/gpu/stranded.h"

#define ANNOTATION_ARRIVAL_TIME ANNOTATION_PREFIX "arrival-time"
#define ANNOTATION_END_TIME ANNOTATION_PREFIX "end-time"

enum {
    WORKLOAD_MAX_JOBS = 1000 * 1000,

    /* Churn runs for twice its warm-up. */
    CHURN_LIFETIME_SECONDS = 3600,
    CHURN_WARM_UP_SECONDS = 3 * CHURN_LIFETIME_SECONDS,
};

struct job {
    const struct pod *pod;      /* a copy with a UID of its own */
    struct pod_request request; /* by the cluster's config */
    double gpus;                /* the sum of request_gpus */
    double arrival;             /* seconds */
    double end;                 /* INFINITY if it stays */
    size_t serial;              /* the order in which it was added */
};

/* Start with only `cluster` set. It is from store_snapshot, and must outlive the workload. */
struct workload {
    const struct snapshot *cluster;
    struct job *jobs;
    size_t count;
    size_t capacity;
    double gpus;            /* that all the jobs ask for */
    size_t skipped_objects; /* in the file, of kinds that are not replayed */
    size_t skipped_pods;    /* in the file, that belong to a node */
};

/* Adds a copy of the pod. Fails past WORKLOAD_MAX_JOBS. Sort after adding out of order. */
bool workload_add(struct workload *workload, const struct pod *pod, double arrival, double end,
                  struct error *error);
void workload_sort(struct workload *workload);
void workload_free(struct workload *workload);

bool workload_has_ends(const struct workload *workload);

/* That one job asks for. */
double workload_most_gpus(const struct workload *workload);

/* Adds the pods of files of manifests, as if those were one and as admission would leave them, and
 * sorts. `pass_over` is told of each object without pods. */
bool workload_read(struct workload *workload, const struct names *paths,
                   struct namespace_limits *limits, void (*pass_over)(const struct dump_item *item),
                   struct error *error);

/* Adds the cluster's pods that a scheduler places, oldest first. */
bool workload_adopt(struct workload *workload, struct error *error);

/* Both draw from `source`, which must ask for GPUs. Fill adds pods that stay, until they ask for
 * `gpus`. Churn adds Poisson arrivals with exponential lifetimes that would hold `gpus` on average.
 */
bool workload_draw_fill(struct workload *workload, const struct workload *source, double gpus,
                        uint64_t seed, struct error *error);
bool workload_draw_churn(struct workload *workload, const struct workload *source, double gpus,
                         uint64_t seed, struct error *error);

/* The shapes of its GPU pods, weighted by the GPUs they ask for. They borrow from the workload; the
 * caller frees `items`. */
struct weighted_shapes workload_shapes(const struct workload *workload);

/* The same for only the pods that would be right-sized under this config. */
struct weighted_shapes workload_sizable_shapes(const struct workload *workload,
                                               const struct config *config);

/* The measure of demand and load: units, but a MIG-named one counts as its fraction of a card. */
double request_gpus(const struct snapshot *cluster, const char *resource, int32_t units);

#endif
