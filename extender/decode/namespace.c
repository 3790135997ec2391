#include <stdatomic.h>
#include <stdlib.h>

#include "base/intern.h"
#include "decoder.h"

struct counted_namespace {
    struct namespace_object object; /* first, so that a pointer to it is one to the whole */
    atomic_uint references;
};

const struct namespace_object *namespace_decode(const cJSON *json, struct decode_error *error)
{
    struct decoder decoder = {.error = error};
    const cJSON *metadata = json_object(json, "metadata");
    const char *name = json_string(metadata, "name");

    if (!name || !*name) {
        decoder_reject(&decoder, "a namespace has no metadata.name");
        return NULL;
    }
    struct counted_namespace *counted = decoder_allocate(&decoder, 1, sizeof *counted);
    if (!counted) {
        return NULL;
    }
    atomic_init(&counted->references, 1);
    counted->object.name = decoder_keep(&decoder, name);
    counted->object.labels = decoder_labels(&decoder, json_object(metadata, "labels"));
    if (decoder.failed) {
        namespace_release(&counted->object);
        return NULL;
    }
    return &counted->object;
}

const struct namespace_object *namespace_retain(const struct namespace_object *object)
{
    ((struct counted_namespace *)object)->references++;
    return object;
}

void namespace_release(const struct namespace_object *object)
{
    struct counted_namespace *counted = (struct counted_namespace *)object;

    if (counted && --counted->references == 0) {
        intern_release(object->name);
        labels_release(&counted->object.labels);
        free(counted);
    }
}
