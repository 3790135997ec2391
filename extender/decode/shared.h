/* Rules that many pods state alike, built once and kept under their JSON text. Thread-safe. */
#ifndef SLICEWISE_DECODE_SHARED_H
#define SLICEWISE_DECODE_SHARED_H

#include "decoder.h"

/* Fills in a zeroed object from the arena. `text` lasts as long as the
 * object. `sources` is NULL if they were too long. */
typedef void shared_builder(void *object, struct arena *arena, const cJSON *const *sources,
                            const char *text);

struct shared_type {
    size_t source_count; /* differs between types, so that their texts do */
    size_t size;
    shared_builder *build;

    /* With DETAIL_PLACEMENT, sources with more JSON than this give one object, built from none. */
    size_t most_bytes;
};

/* NULL if every source is. */
const void *shared_decode(const struct shared_type *type, const cJSON *const *sources,
                          enum pod_detail detail);

/* Both take NULL. */
const void *shared_retain(const void *object);
void shared_release(const void *object);

#endif
