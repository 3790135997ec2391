/* What the API server's own admission does to a new pod: LimitRanges, ResourceQuotas, its priority
 * and runtime classes, the tolerations for extended resources, and validation of its resources. */
#ifndef SLICEWISE_DECODE_NAMESPACE_LIMITS_H
#define SLICEWISE_DECODE_NAMESPACE_LIMITS_H

#include "decode/decode.h"
#include "decode/dump.h"
#include "policy/model/snapshot.h"

#define POD_SECURITY_LABEL "pod-security.kubernetes.io/enforce"

/* Takes that label's value, or NULL. */
static inline bool level_restricts_pods(const char *level)
{
    return level && !same_text(level, "privileged");
}

enum limit_kind {
    LIMIT_RANGE,
    LIMIT_QUOTA,
    LIMIT_PRIORITY_CLASS,
    LIMIT_RUNTIME_CLASS,
    LIMIT_KIND_COUNT,
};

/* Start from a zeroed one. Amounts of CPU are in thousandths. */
struct namespace_limits {
    struct arena arena;
    struct limit_range *ranges;
    struct quota *quotas;
    struct priority_class *priority_classes;
    struct runtime_class *runtime_classes;
    bool knows[LIMIT_KIND_COUNT]; /* the kind was listed, or a dump had some */

    const struct snapshot *cluster;
    bool adds_tolerations;
};

/* LIMIT_KIND_COUNT for any other. */
enum limit_kind limit_kind_named(const char *kind);

/* A LimitRange or a quota replaces an earlier one of its name, so add the cluster's first. */
void namespace_limits_add(struct namespace_limits *limits, enum limit_kind kind,
                          const cJSON *object);

/* For a manifest of one of those kinds. `default_namespace` may be NULL. */
void namespace_limits_add_new(struct namespace_limits *limits, const struct dump_item *item,
                              const char *default_namespace);

/* For a dump of the cluster. It ignores other kinds. */
struct dump_hook namespace_limits_hook(struct namespace_limits *limits);

/* Call before admitting a pod. The snapshot is borrowed. */
void namespace_limits_set_cluster(struct namespace_limits *limits, const struct snapshot *cluster);

/* A pod's JSON, on its way through admission. Results are in its arena. */
struct new_pod {
    struct arena *arena;
    const cJSON *json;
    bool is_partial; /* a runtime completes it, so it need not be valid yet */

    const char *defaulted_by; /* a LimitRange's name, or NULL */
    const char *refusal;      /* why the API server would not take it, or NULL */
    struct names tolerated;   /* the resources that it got a toleration for */
    bool has_unread_class;
};

/* Applies all but the quotas, and decodes the result. NULL if that is no valid pod. */
const struct pod *new_pod_admit(struct new_pod *new_pod, const struct namespace_limits *limits,
                                struct error *error);

/* How many of `wanted` such pods the quotas allow. If fewer, `refusal` says why. `pod` is the
 * decoded one, whose extended resources count in place of the JSON's. */
size_t quotas_allow(const struct namespace_limits *limits, const struct new_pod *new_pod,
                    const struct pod *pod, size_t wanted, const char **refusal);

/* The extended resources of which the quotas would not allow this pod `units`. The names are the
 * limits', in a list in the new pod's arena. */
struct names quotas_exhausted(const struct namespace_limits *limits, const struct new_pod *new_pod,
                              const struct pod *pod, int64_t units);

/* In a burst, a quota's status lacks the pods that were admitted since it was read. This raises the
 * use of each GPU to what the cluster's other pods, and those just admitted, are known to take. */
void quotas_catch_up(struct namespace_limits *limits, const struct snapshot *cluster,
                     const struct pod *pod);

/* A negative count gives pods back. */
void quotas_charge(struct namespace_limits *limits, const struct new_pod *new_pod,
                   const struct pod *pod, int64_t count);

#endif
