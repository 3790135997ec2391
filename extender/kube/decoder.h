/* Shared by the decoders. A decoder remembers its first failure: read on, and check once. */
#ifndef SLICEWISE_KUBE_DECODER_H
#define SLICEWISE_KUBE_DECODER_H

#include "base/json.h"
#include "kube/decode.h"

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

/* A member of a resource list, in thousandths if it is "cpu". `place` is for the error. */
int64_t decoder_quantity(struct decoder *decoder, const cJSON *member, const char *place);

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

/* A LabelSelector, in the arena. A failure is left in arena->exhausted. */
struct selector label_selector_decode(struct arena *arena, const cJSON *json);

/* The shared constraints of a pod spec; NULL if it has none. */
const struct constraints *constraints_decode(struct decoder *decoder, const cJSON *spec,
                                             enum pod_detail detail);
const struct constraints *constraints_retain(const struct constraints *constraints);
void constraints_release(const struct constraints *constraints);

#endif
