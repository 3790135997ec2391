/* Decoders of DRA's objects, in any version from v1beta1 on. Each sets all but the meta. */
#ifndef SLICEWISE_DECODE_DRA_H
#define SLICEWISE_DECODE_DRA_H
#include "decoder.h"
#include "policy/model/devices.h"

struct object_meta *resource_slice_decode(const cJSON *json);
struct object_meta *device_class_decode(const cJSON *json);
struct object_meta *taint_rule_decode(const cJSON *json);
struct object_meta *resource_claim_decode(const cJSON *json);
struct object_meta *claim_template_decode(const cJSON *json);

/* Counted as shared.h says; never NULL. */
const struct claim_spec *claim_spec_decode(const cJSON *devices);

struct device_selectors selectors_decode(struct arena *arena, const cJSON *array);

/* A quantity, or an object with one as its `value`; `fallback` if it is neither. */
int64_t amount_decode(const cJSON *json, int64_t fallback);

/* By the effect of a device's taint. */
bool keeps_claims_off(const cJSON *taint);

const char *without_domain(const char *name);

/* Of a capacity, whether or not its name has a domain. */
uint64_t capacity_key(const char *name);

/* Fills `items`, which has room for the members of a map of capacities' names to quantities. */
struct counters capacities_decode(struct counter *items, const cJSON *map);

#endif
