/* Every reason for which filter turns a node down. */
#ifndef SLICEWISE_POLICY_MODEL_REFUSAL_H
#define SLICEWISE_POLICY_MODEL_REFUSAL_H

#include <stdbool.h>

#define REFUSAL_PREFIX "slicewise: "

enum refusal {
    REFUSAL_NONE,

    /* Faults of the pod. */
    REFUSAL_MISSPELT_ANNOTATION,
    REFUSAL_BAD_ACCEPT,
    REFUSAL_BAD_GPU_MEMORY,
    REFUSAL_BAD_MAX_SHARERS,
    REFUSAL_BAD_SHARING_POLICY,
    REFUSAL_ACCEPT_OUT_OF_BOUNDS,
    REFUSAL_GPU_MEMORY_OUT_OF_BOUNDS,
    REFUSAL_MAX_SHARERS_OUT_OF_BOUNDS,
    REFUSAL_TOO_MANY_RESOURCES,

    /* Faults of the node. */
    REFUSAL_MIG_RECONFIGURING,
    REFUSAL_DRIVER_UPGRADING,
    REFUSAL_DRIVER_UPGRADE_FAILED,
    REFUSAL_PLUGIN_PAUSED,
    REFUSAL_MIG_INVALID,
    REFUSAL_PHANTOM_DEVICES,

    /* The two do not suit each other. The first five are in the order of enum gpu_mode. */
    REFUSAL_MODE_WHOLE,
    REFUSAL_MODE_MIG,
    REFUSAL_MODE_TIME_SLICED,
    REFUSAL_MODE_MPS,
    REFUSAL_MODE_UNKNOWN,
    REFUSAL_MEMORY_UNKNOWN,
    REFUSAL_DEVICE_TOO_SMALL,
    REFUSAL_SEVERAL_REPLICAS_FAIL,
    REFUSAL_SEVERAL_REPLICAS,
    REFUSAL_SEVERAL_INSTANCES,

    /* The node's load. */
    REFUSAL_MEMORY_TAKEN,
    REFUSAL_TOO_MANY_SHARERS,
    REFUSAL_NEIGHBOUR_LIMIT,
    REFUSAL_SHARING_CHANGED,
    REFUSAL_NOT_CHOSEN,
    REFUSAL_TURNED_DOWN,
    REFUSAL_HELD,

    REFUSAL_COUNT,
};

/* For the pod's events. Constant, since each change of text wakes the pod again. */
const char *refusal_text(enum refusal refusal);

/* The same without our name in front, or "" for none. */
const char *refusal_words(enum refusal refusal);

/* A stable identifier for metrics and JSON, such as "mode_time_sliced". */
const char *refusal_code(enum refusal refusal);

/* The refusal ends when other pods leave, or at the pod's next attempt. */
bool refusal_is_load(enum refusal refusal);

/* Of those, the ones for other pods that are there. */
bool refusal_is_limit(enum refusal refusal);

#endif
