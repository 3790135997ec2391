/* One reading: samples go in, and measurements come out. It has no I/O and no clock. */
#ifndef SLICEWISE_LOAD_READING_H
#define SLICEWISE_LOAD_READING_H

#include "policy/model/arena.h"
#include "policy/model/snapshot.h"
#include "sample.h"

enum {
    /* For a pod's end to show: the exporter collects, and Prometheus scrapes. */
    SECONDS_TO_LEAVE = 60,
};

/* What the samples say of a device, beyond its figures. */
struct device_notes {
    uint64_t label;          /* a hash of the pod that its own latest series names */
    int64_t present_peak;    /* of the series that name that pod, or any that is on the node */
    int32_t since_busy;      /* seconds; NOT_MEASURED if it never was */
    bool has_own_series;     /* at the latest sample, like the next */
    bool has_replica_series; /* with both, the exporter has split its use among its pods */
    bool had_other_pods;     /* a series from the period names a pod that has left it */
};

/* A GPU pod on a node, and the series that name it. On a shared device they may be the device's. */
struct named_pod {
    const struct pod_info *info;
    const struct node_info *node;
    uint64_t devices; /* as in struct measured_pod */
    int64_t memory;   /* at the latest sample */
    struct gpu_use use;
    int32_t since_busy;
    int32_t busy_series; /* use.busy is their sum */
};

struct name_entry {
    uint64_t hash;
    size_t index;
};

struct name_index {
    struct name_entry *entries; /* by hash */
    size_t count;
};

struct reading {
    const struct snapshot *snapshot;
    const struct measurements *previous; /* may be NULL */
    bool is_history;

    /* The caller may set these before the end. */
    bool keeps_idle; /* it did not ask, so the previous answer stands for what is still not busy */
    bool is_partial; /* some samples may be missing, so nothing follows from their absence */

    const char *unknown_node; /* one that a sample names and the cluster lacks; else NULL */

    /* The rest is the reading's own. */
    struct measurements *result;
    struct arena *arena;         /* the result's */
    struct device_notes **notes; /* by position, beside each node's devices */
    struct named_pod *pods;      /* node by node */
    size_t *first_pods;          /* by position, and one more */
    struct name_index node_names;
    struct name_index pod_names;
};

/* reading.c */

/* Times are in seconds. The snapshot must outlive the reading, but not its result. */
struct reading reading_begin(const struct snapshot *snapshot, const struct measurements *previous,
                             int64_t now, int64_t period, bool is_history);

/* Both end the reading, and return counted measurements. `problem` may be NULL. */
const struct measurements *reading_end(struct reading *reading, const char *problem);
const struct measurements *reading_fail(struct reading *reading, const char *problem);

/* samples.c */

void index_names(struct reading *reading);

/* Takes the figures in the order of their enum. It drops a value that no device could have. */
void reading_add(struct reading *reading, const struct sample *sample);

/* devices.c: completes a node's devices, once it has all its samples. */
void settle_devices(struct reading *reading, const struct node_info *node);

/* attribution.c: which of a node's figures are whose. Call them after that, in this order. */
void attribute_to_pods(struct reading *reading, const struct node_info *node);
void measure_workloads(struct reading *reading);
void add_up_needs(struct reading *reading, const struct node_info *node);

#define FOR_EACH_NAMED_POD(pod, reading, node)                                                     \
    for (struct named_pod * (pod) = &(reading)->pods[(reading)->first_pods[(node)->position]];     \
         (pod) < &(reading)->pods[(reading)->first_pods[(node)->position + 1]]; (pod)++)

/* The pool of its first GPU, or NULL. */
static inline const struct pool *pool_of_named(const struct named_pod *pod)
{
    return node_pool(pod->node, pod->info->request->gpus->resource);
}

static inline bool may_show_departed_pod(const struct reading *reading,
                                         const struct node_info *node)
{
    const struct measurements *result = reading->result;

    return result->nodes[node->position].last_departure + SECONDS_TO_LEAVE > result->taken_at;
}

static inline bool is_split(const struct device_notes *notes)
{
    return notes->has_own_series && notes->has_replica_series;
}

#endif
