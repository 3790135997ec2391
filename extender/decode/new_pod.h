/* The steps of a new pod's admission. */
#ifndef SLICEWISE_DECODE_NEW_POD_H
#define SLICEWISE_DECODE_NEW_POD_H

#include "decode/namespace_limits.h"

/* Replaces a member of the pod's spec. */
void new_pod_set(struct new_pod *pod, const char *key, const cJSON *value);

/* The pod's request and its limit, as sums over its containers. CPU is in thousandths. */
int64_t pod_amount_of(const struct pod *pod, const char *resource);
int64_t new_pod_limit_of(const struct new_pod *new_pod, const char *resource);

/* Of members of lists of quantities. The second gives the first of `low` that is above its like in
 * `high`, or NULL. */
bool is_above(const cJSON *amount, const cJSON *most);
const cJSON *find_above(const cJSON *low, const cJSON *high);

/* Only the first reason is kept. */
void new_pod_refuse(struct new_pod *pod, const char *format, ...) PRINTF_LIKE(2, 3);

void limit_range_add(struct namespace_limits *limits, const cJSON *object);
void quota_add(struct namespace_limits *limits, const cJSON *object);
void priority_class_add(struct namespace_limits *limits, const cJSON *object);
void runtime_class_add(struct namespace_limits *limits, const cJSON *object);

void runtime_classes_apply(const struct namespace_limits *limits, struct new_pod *pod);
void priority_classes_apply(const struct namespace_limits *limits, struct new_pod *pod);

/* The first sets and checks each container. The second checks their sums, by the pod decoded. */
void limit_ranges_apply(const struct namespace_limits *limits, struct new_pod *pod);
void limit_ranges_check(const struct namespace_limits *limits, struct new_pod *new_pod,
                        const struct pod *pod);

/* The API server's own rules for a container's requests and limits. */
void validate_resources(struct new_pod *pod);

#endif
