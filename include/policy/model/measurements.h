/* What GPUs were measured to do, as plain figures. Immutable. Absent is never zero: a figure that
 * is not known is negative. */
#ifndef SLICEWISE_POLICY_MODEL_MEASUREMENTS_H
#define SLICEWISE_POLICY_MODEL_MEASUREMENTS_H

#include "policy/model/node_info.h"

enum {
    NOT_MEASURED = -1,
    MAX_MEASURED_DEVICES = 64, /* on one node: eight cards have at most 56 MIG instances */
    NO_POOL = MAX_POOLS,

    /* For a pod's use to show: it starts, the exporter collects, and Prometheus scrapes. */
    SECONDS_TO_SHOW = 120,
    IDLE_SECONDS = 3600,

    FAULT_ROW_REMAP = -1, /* any other fault is an Xid */
};

/* Of a device, or of each of a pod's, over the period. */
struct gpu_use {
    int64_t peak_memory; /* bytes */
    float busy;          /* the mean, from 0 to 1 */

    /* These three are known only in a history. */
    float peak_busy;
    int32_t idle_seconds;    /* since it was last busy */
    int32_t sampled_seconds; /* of the period */

    bool is_idle; /* every signal was zero for IDLE_SECONDS, with enough samples to know */
};

#define UNKNOWN_USE                                                                                \
    ((struct gpu_use){NOT_MEASURED, NOT_MEASURED, NOT_MEASURED, NOT_MEASURED, NOT_MEASURED, false})

/* A card, or a MIG instance. */
struct measured_device {
    struct gpu_use use;
    int64_t memory;      /* bytes in use at the latest sample */
    int64_t recent_peak; /* as use.peak_memory, but without pods that have left */
    int64_t needs;       /* the sum of the known needs of the pods that are known to be on it */
    int64_t capacity;    /* bytes that processes can have */
    int16_t card;        /* its index on the node, as nvidia-smi has it */
    int16_t instance;    /* the ID of its GPU instance; negative for a whole card */
    int16_t units;       /* held by pods that show: an estimate, if the pool is shared */
    int16_t fault;       /* a fresh one of the hardware; else 0 */
    uint8_t pool;        /* an index into the node's, or NO_POOL */
    bool is_taken;       /* it is not shared, and its memory is in use though no pod holds it */
};

enum attribution {
    USE_UNKNOWN,
    USE_OWN,
    USE_NOT_SPLIT, /* only its shared device's sum is known */
};

struct measured_pod {
    uint64_t id;        /* a hash of its UID */
    uint64_t devices;   /* a bit for each of its node's that it is known to hold */
    struct gpu_use use; /* only the idle figures, unless it is the pod's own */
    enum attribution attribution;
};

struct measured_node {
    uint32_t serial;
    uint8_t device_count;
    uint8_t traced_pools; /* a bit for each pool whose pods' devices are all known */
    bool has_suspects;    /* a device is taken or has a fault */

    /* For each pool: how many devices it has, if the memory of all is known; else 0. */
    uint8_t complete_pools[MAX_POOLS];
    struct measured_device *devices; /* by card and instance */
    struct measured_pod *pods;       /* all that have GPUs there */
    size_t pod_count;
    int64_t last_departure; /* when such a pod was first missed; 0 if none was */
};

/* What a workload's pods were measured to use of each device. */
struct measured_workload {
    uint64_t id;
    int64_t memory;      /* bytes */
    int64_t measured_at; /* seconds since the epoch */
    bool may_grow;       /* its pods are all too new to show in full */
};

/* It held a GPU in the period, and is gone. */
struct former_pod {
    const char *namespace_name;
    const char *name;
    int64_t peak_memory;
    struct former_pod *next;
};

struct measurements {
    int64_t taken_at;      /* seconds since the epoch */
    int64_t period;        /* seconds before that */
    const char *problem;   /* why figures are missing; NULL if none is */
    bool has_failed;       /* so there are no figures at all */
    size_t measured_nodes; /* of those with NVIDIA's GPUs */
    size_t unmeasured_nodes;
    size_t suspect_nodes;

    struct measured_node *nodes; /* by position in the snapshot that they were read for */
    size_t positions;
    struct measured_workload *workloads; /* by id */
    size_t workload_count;
    const struct former_pod *former_pods; /* only in a history */
};

/* Each takes NULL for the measurements, and returns NULL if they do not have it. */
static inline const struct measured_node *measured_node_of(const struct measurements *measurements,
                                                           const struct node_info *node)
{
    const struct measured_node *measured = measurements && node->position < measurements->positions
                                               ? &measurements->nodes[node->position]
                                               : NULL;

    return measured && measured->serial == node->serial && measured->device_count > 0 ? measured
                                                                                      : NULL;
}

const struct measured_pod *measured_pod_of(const struct measurements *measurements,
                                           const struct node_info *node, const struct pod *pod);
const struct measured_workload *measured_workload_of(const struct measurements *measurements,
                                                     uint64_t id);

static inline uint64_t measured_pod_id(const struct pod *pod)
{
    return fold_text(FOLD_SEED, pod->uid);
}

static inline uint64_t device_bit(size_t index)
{
    return UINT64_C(1) << index;
}

/* The pod started there too lately for the figures to include all that it uses. */
static inline bool is_too_new_to_show(const struct measurements *measurements,
                                      const struct node_info *node, const struct pod_info *info)
{
    return pod_start_on(node, info) > measurements->taken_at - SECONDS_TO_SHOW;
}

#endif
