/* What the API server's own admission does to a new pod: LimitRanges, ResourceQuotas and the
 * tolerations for extended resources. */
#ifndef SLICEWISE_DECODE_NAMESPACE_LIMITS_H
#define SLICEWISE_DECODE_NAMESPACE_LIMITS_H

#include "decode/decode.h"
#include "decode/dump.h"

/* Start from a zeroed one. Amounts of CPU are in thousandths. */
struct namespace_limits {
    struct arena arena;
    struct limit_range *ranges;
    struct quota *quotas;
    bool known; /* they were listed, or a file had some */
};

void limit_range_add(struct namespace_limits *limits, const cJSON *object);
void quota_add(struct namespace_limits *limits, const cJSON *object);

/* Takes an object of either kind, and ignores others. */
void namespace_limits_add(struct namespace_limits *limits, const struct dump_item *item);

/* A pod's JSON, on its way through admission. Results are in its arena. */
struct new_pod {
    struct arena *arena;
    const cJSON *json;
    const char *defaulted_by; /* a LimitRange's name, or NULL */
    const char *refusal;      /* why a LimitRange forbids it, or NULL */
};

void limit_ranges_apply(const struct namespace_limits *limits, struct new_pod *pod);

/* As the ExtendedResourceToleration plugin does. */
void tolerate_resource(struct new_pod *pod, const char *resource);

/* How many of `wanted` such pods the quotas allow. If fewer, `refusal` says why. `pod` is the
 * decoded one, whose extended resources count in place of the JSON's. */
size_t quotas_allow(const struct namespace_limits *limits, const struct new_pod *new_pod,
                    const struct pod *pod, size_t wanted, const char **refusal);
void quotas_charge(struct namespace_limits *limits, const struct new_pod *new_pod,
                   const struct pod *pod, size_t count);

/* Such a quota is not applied. */
bool has_scoped_quota(const struct namespace_limits *limits, const char *namespace_name);

#endif
