/* Shared by the decoders. A decoder remembers its first failure: read on, and check once. */
#ifndef SLICEWISE_DECODE_DECODER_H
#define SLICEWISE_DECODE_DECODER_H

#include "base/json.h"
#include "decode/decode.h"

struct decoder {
    struct decode_error *error;
    bool failed;
};

void decoder_reject(struct decoder *decoder, const char *format, ...) PRINTF_LIKE(2, 3);
void decoder_out_of_memory(struct decoder *decoder);

/* Zeroed memory from calloc; NULL if `count` is 0. */
void *decoder_allocate(struct decoder *decoder, size_t count, size_t size);

/* An interned copy; NULL for NULL or "". */
const char *decoder_keep(struct decoder *decoder, const char *text);

enum {
    SCALAR_TEXT_BYTES = 32,
};

/* The text of a string, or of a number or boolean that was typed in its place; else "". */
const char *scalar_text(const cJSON *value, char spare[SCALAR_TEXT_BYTES]);

/* Seconds since the epoch; 0 if unknown. */
int64_t time_decode(const cJSON *object, const char *key);

/* A member of a resource list, in thousandths if it is "cpu". `place` is for the error. */
int64_t decoder_quantity(struct decoder *decoder, const cJSON *member, const char *place);

/* An array from calloc with the same bytes; NULL if `count` is 0. */
void *decoder_copy(struct decoder *decoder, const void *items, size_t count, size_t size);

/* The members of a map of strings, which may be NULL. */
struct labels decoder_labels(struct decoder *decoder, const cJSON *map);
struct labels labels_copy(struct decoder *decoder, const struct labels *labels);
bool labels_equal(const struct labels *a, const struct labels *b);
void labels_release(struct labels *labels);

/* A shallow copy of `fields` with its own UID and name, and one reference. */
struct pod *pod_new(const struct pod *fields, const char *uid, const char *name);

/* A domain-prefixed name, such as nvidia.com/gpu. */
bool is_extended_resource(const char *name);

/* Sets a pod's CPU, memory and extended requests. `status` may be NULL. */
void decode_requests(struct decoder *decoder, const cJSON *spec, const cJSON *status,
                     struct pod *pod);

struct eviction_facts eviction_facts_decode(const cJSON *pod);

/* An array of strings, a LabelSelector and a NodeSelectorTerm, in the arena. Each takes NULL, and
 * leaves a failure in arena->exhausted. */
struct names names_decode(struct arena *arena, const cJSON *array);
struct selector label_selector_decode(struct arena *arena, const cJSON *json);
struct selector node_term_decode(struct arena *arena, const cJSON *json);

/* Each is NULL if the pod spec has none, and is counted as shared.h says. */
const struct constraints *constraints_decode(struct decoder *decoder, const cJSON *spec,
                                             enum pod_detail detail);
const struct affinity *affinity_decode(struct decoder *decoder, const cJSON *spec,
                                       enum pod_detail detail);

/* For a pod whose metadata is set. `stated` has its labels, affinity and deletion cost, to which
 * this takes references of its own. NULL if the decoder fails. */
const struct pod_traits *traits_of(struct decoder *decoder, const struct pod *pod,
                                   const struct pod_traits *stated);

/* The caller frees the items. */
struct images pod_images_decode(struct decoder *decoder, const cJSON *spec);
struct images node_images_decode(struct decoder *decoder, const cJSON *status);

/* The pod's environment has a device plugin pack replicas, whatever its ConfigMap says. */
bool plugin_pod_packs(const cJSON *spec);

/* Compares the bytes of two arrays of items of this size. */
bool arrays_equal(const void *a, size_t a_count, const void *b, size_t b_count, size_t size);

#endif
