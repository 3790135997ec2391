/* Writes a JSON Patch (RFC 6902). Passing a limit is left in the buffer or the arena. */
#ifndef SLICEWISE_ADMISSION_PATCH_H
#define SLICEWISE_ADMISSION_PATCH_H

#include "base/json.h"
#include "base/json_writer.h"

struct patch {
    struct arena *arena;
    struct buffer text; /* empty while there is no operation */
    struct json_writer json;
};

/* A place in the document. */
struct place {
    const char *pointer;
    const cJSON *json; /* what was there before the patch; NULL if nothing */
};

struct place place_member(struct patch *patch, struct place object, const char *key);
struct place place_element(struct patch *patch, struct place array, size_t index,
                           const cJSON *element);

/* The same as place_member, having added an empty object or array if it was not one. */
struct place patch_ensure_object(struct patch *patch, struct place object, const char *key);
struct place patch_ensure_array(struct patch *patch, struct place object, const char *key);

/* Adds or replaces a member, unless it has that value already. */
void patch_set_text(struct patch *patch, struct place object, const char *key, const char *text);

void patch_append(struct patch *patch, struct place array, const char *json);
void patch_append_copy(struct patch *patch, struct place array, struct place original);
void patch_rename(struct patch *patch, struct place object, const char *from, const char *to);

/* Call once, after the last operation. */
void patch_finish(struct patch *patch);

#endif
