/* What the API server's own admission does to a new pod: LimitRanges, ResourceQuotas,
 * PriorityClasses and the tolerations for extended resources. */
#ifndef SLICEWISE_DECODE_NAMESPACE_LIMITS_H
#define SLICEWISE_DECODE_NAMESPACE_LIMITS_H

#include "decode/decode.h"
#include "decode/dump.h"
#include "policy/model/snapshot.h"

/* Start from a zeroed one. Amounts of CPU are in thousandths. */
struct namespace_limits {
    struct arena arena;
    struct limit_range *ranges;
    struct quota *quotas;
    struct priority_class *priority_classes;
    bool known; /* the ranges and quotas were listed, or a dump had some */
    bool knows_priority_classes;
    bool adds_tolerations;
};

void limit_range_add(struct namespace_limits *limits, const cJSON *object);
void quota_add(struct namespace_limits *limits, const cJSON *object);
void priority_class_add(struct namespace_limits *limits, const cJSON *object);

/* It takes objects of those kinds, and ignores others. */
struct dump_hook namespace_limits_hook(struct namespace_limits *limits);

bool cluster_adds_tolerations(const struct snapshot *snapshot);

/* A pod's JSON, on its way through admission. Results are in its arena. */
struct new_pod {
    struct arena *arena;
    const cJSON *json;
    const char *defaulted_by; /* a LimitRange's name, or NULL */
    const char *refusal;      /* why a LimitRange or its priority class forbids it, or NULL */
    struct names tolerated;   /* the resources that it got a toleration for */
};

/* Applies all but the quotas, and decodes the result. NULL if that is no valid pod. */
const struct pod *new_pod_admit(struct new_pod *new_pod, const struct namespace_limits *limits,
                                struct error *error);

/* How many of `wanted` such pods the quotas allow. If fewer, `refusal` says why. `pod` is the
 * decoded one, whose extended resources count in place of the JSON's. */
size_t quotas_allow(const struct namespace_limits *limits, const struct new_pod *new_pod,
                    const struct pod *pod, size_t wanted, const char **refusal);
void quotas_charge(struct namespace_limits *limits, const struct new_pod *new_pod,
                   const struct pod *pod, size_t count);

#endif
