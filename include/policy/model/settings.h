/* What the config file tells the policy. */
#ifndef SLICEWISE_POLICY_MODEL_SETTINGS_H
#define SLICEWISE_POLICY_MODEL_SETTINGS_H

#include "policy/model/objects.h"

enum gpu_mode {
    MODE_WHOLE,
    MODE_MIG,
    MODE_TIME_SLICED, /* a time-sliced MIG instance too */
    MODE_MPS,
    MODE_UNKNOWN,
    MODE_COUNT,
};

typedef uint8_t mode_set;

#define MODE_BIT(mode) ((mode_set)(1U << (mode)))
#define MODES_SHARED ((mode_set)(MODE_BIT(MODE_TIME_SLICED) | MODE_BIT(MODE_MPS)))
#define MODES_ALL ((mode_set)(MODE_BIT(MODE_UNKNOWN) - 1))

static inline bool mode_is_shared(enum gpu_mode mode)
{
    return mode == MODE_TIME_SLICED || mode == MODE_MPS;
}

const char *mode_name(enum gpu_mode mode);

/* Reads a list such as "whole, mig". Fails if it is empty or holds an unknown name. */
bool modes_parse(const char *text, mode_set *modes);

/* In the types below, zero means "not set". */

enum sharing_policy {
    SHARING_SPREAD = 1,
    SHARING_PACK,
};

/* How the device plugin picks a device for each replica. */
enum allocation_policy {
    ALLOCATION_DISTRIBUTED = 1,
    ALLOCATION_PACKED,
    ALLOCATION_ARBITRARY,
};

enum tristate {
    TRISTATE_FALSE = 1,
    TRISTATE_TRUE,
};

/* Values of `movable`. Any other is the age, in seconds, below which the pod is movable. */
#define MOVABLE_NEVER INT64_C(-1)
#define MOVABLE_INVALID INT64_C(-2)
#define MOVABLE_ALWAYS INT64_MAX

/* What a pod's annotations say. */
struct preferences {
    mode_set accept;
    int32_t max_sharers;
    enum sharing_policy sharing;
    int64_t gpu_memory; /* bytes */
    int64_t movable;
    enum tristate right_size;
    enum tristate route;
    enum tristate pin_mode;
};

struct pod_match {
    struct names namespaces;
    struct names priority_classes;
    struct selector labels;
};

struct pod_bounds {
    mode_set accept;
    int32_t min_sharers;
    int32_t max_sharers;
    int64_t max_gpu_memory;
};

struct pod_rule {
    struct pod_match match;
    struct preferences defaults;
    struct pod_bounds bounds;
};

struct node_rule {
    struct selector labels;
    const char *resource;
    mode_set mode; /* at most one bit */
    int32_t replicas;
    int64_t device_memory;
    double card_fraction; /* of one device */
    enum allocation_policy allocation;
    enum tristate fails_several_replicas;
};

/* What filter does with a container that asks for several replicas of a shared GPU. */
enum several_replicas {
    SEVERAL_REPLICAS_AUTO = 1,
    SEVERAL_REPLICAS_ALLOW,
    SEVERAL_REPLICAS_REFUSE,
};

/* The terms of the cost. docs/placement.md defines each. */
enum term {
    TERM_FRAGMENTATION,
    TERM_FOOTPRINT,
    TERM_SHORTFALL,
    TERM_PRESSURE,
    TERM_CARD_SIBLINGS,
    TERM_NODE_SIBLINGS,
    TERM_HEALTH,
    TERM_COUNT,
};

struct curve_point {
    int32_t sharers;
    double cost;
};

struct curve {
    struct curve_point *points; /* at least two, by rising sharers */
    size_t count;
};

struct pod_rules {
    struct pod_rule *items;
    size_t count;
};

struct node_rules {
    struct node_rule *items;
    size_t count;
};

struct settings {
    double weights[TERM_COUNT];
    struct curve pressure;
    double score_step; /* a smaller difference in cost is slight */
    bool spread_services;
    enum several_replicas several_replicas;
    const char *default_plugin_key; /* for nodes that select no device plugin config; may be "" */
    const char *scheduler_name;     /* of the second scheduler, if slicewise is installed so */
    struct pod_rules pod_rules;
    struct node_rules node_rules;
    struct names dra_drivers; /* whose devices are GPUs, beside NVIDIA's */
};

#endif
