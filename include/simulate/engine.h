/* One replay of a workload onto a copy of a cluster, under one policy. It has no clock and prints
 * nothing: the same arguments give the same outcome. */
#ifndef SLICEWISE_SIMULATE_ENGINE_H
#define SLICEWISE_SIMULATE_ENGINE_H

#include "simulate/workload.h"

enum policy_kind {
    POLICY_STOCK,
    POLICY_TUNED,
    POLICY_BEST_FIT,
    POLICY_FGD,
    POLICY_POOLED,
    POLICY_SLICEWISE,
    POLICY_COUNT,
};

enum {
    SHIPPED_EXTENDER_WEIGHT = 10, /* as in config/kube-scheduler.yaml */
};

/* Whose resource name is chosen on arrival, under slicewise. */
enum sized_pods {
    SIZED_OPTED_IN,
    SIZED_NONE,
    SIZED_ALL, /* the policy's config is from config_right_sizing_all */
};

struct policy {
    enum policy_kind kind;
    const char *name;
    bool pins_modes; /* a baseline gets node affinity in place of slicewise/accept */

    /* For slicewise: its config, and kube-scheduler's settings beside it. */
    const struct config *config;
    int32_t sample_percent; /* percentageOfNodesToScore; 0 is kube-scheduler's own choice */
    int32_t extender_weight;
    enum sized_pods sized_pods;
    bool rebalances; /* needs a testbed that queues, and keeps no pods */
};

/* What all the replays of a comparison share. */
struct testbed {
    const struct snapshot *cluster;
    struct weighted_shapes shapes;  /* the true mix: for FGD, and to judge what is stranded */
    struct weighted_shapes sizable; /* those that right-sizing may give another name */
    bool keeps_pods;                /* all bound pods stay, not only those that belong to a node */
    bool queues;                    /* a pod that finds no node waits */
    double warm_up;                 /* seconds; pods that arrive earlier are not counted */
};

/* docs/reference.md defines each. */
enum metric {
    /* Of the pods that are counted. */
    METRIC_REFUSED,
    METRIC_WHOLE_REFUSED,
    METRIC_SMALL_PODS_REFUSED,
    METRIC_LARGE_PODS_REFUSED,
    METRIC_CPU_PODS_REFUSED,
    METRIC_HELD_BACK,
    METRIC_PODS_SERVED,
    METRIC_PODS_RENAMED,
    METRIC_WAIT, /* NAN if no such pod started, like the next */
    METRIC_LARGE_WAIT,
    METRIC_MOVES,
    METRIC_WORK_LOST,
    METRIC_WRONG_MODE,
    METRIC_UNUSABLE,
    METRIC_UNMARKED_ON_PARTS,

    /* Of the cluster: at the end, or a mean over the run if pods leave. */
    METRIC_SHARERS,
    METRIC_IDLE_NODES,
    METRIC_STRANDED,
    METRIC_STRANDED_BY_CAUSE, /* plus an enum stranding */
    METRIC_COUNT = METRIC_STRANDED_BY_CAUSE + STRANDING_COUNT,
};

struct outcome {
    double metrics[METRIC_COUNT];
    double shared_weight; /* of the measurements that found a pod on a shared card */
};

const char *policy_kind_name(enum policy_kind kind);

/* The workload must be sorted. */
struct outcome replay(const struct testbed *testbed, const struct workload *workload,
                      const struct policy *policy, uint64_t seed);

/* The cluster as its pods are really placed. Nothing counts as refused. */
struct outcome testbed_as_placed(const struct testbed *testbed);

/* The GPUs, as request_gpus counts them, that make a load of 100%: what the pods that stay leave
 * free, in the pools that some shape could use, if need be under another name. */
double testbed_capacity(const struct testbed *testbed);

#endif
