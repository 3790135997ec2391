/* Totals over the cluster's GPU nodes. */
#ifndef SLICEWISE_METRICS_SURVEY_H
#define SLICEWISE_METRICS_SURVEY_H

#include "cache/cache.h"
#include "policy/gpu/breach.h"
#include "policy/gpu/card_counts.h"
#include "policy/gpu/stranded.h"
#include "policy/schedule/rejections.h"

enum {
    LOAD_RANGES = 8,

    /* Each is a series of its own. */
    MOST_REJECTING_NODES = 100,
    MOST_MODELS = 32,
};

/* Shared devices are counted by their number of pods, in these ranges. */
extern const struct load_range {
    int64_t most_pods;
    const char *label;
} load_ranges[LOAD_RANGES];

struct mode_totals {
    /* In physical cards. */
    double free;
    double used;
    struct stranded stranded;

    /* Of shared modes only. Pods may be estimated where a pool has several devices. */
    int64_t devices_by_load[LOAD_RANGES];
    int64_t devices;
    int64_t device_pods; /* summed over the devices */
    int64_t most_device_pods;
};

/* In physical cards. */
struct model_totals {
    const char *name;
    double free;
    double used;
};

struct survey {
    size_t nodes;
    struct mode_totals modes[MODE_COUNT];
    struct model_totals models[MOST_MODELS]; /* the first by name, so that replicas agree */
    size_t model_count;
    struct model_totals other_models; /* unnamed if there are none */
    struct card_counts cards;
    int64_t waiting_pods;
    int64_t queued_pods[QUEUE_STATE_COUNT]; /* of those */
    int64_t idle_devices;
    int64_t overloaded_devices;
    int64_t breaches[BREACH_COUNT];
    int64_t pods_on_unhealthy_devices;
    struct rejection_streak rejecting[MOST_REJECTING_NODES];
    size_t rejecting_count;
};

/* It borrows from the snapshot. */
void survey_cluster(struct survey *survey, const struct snapshot *snapshot);

#endif
