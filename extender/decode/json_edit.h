/* Changed copies of JSON trees. They live in the arena, and share all that did not change. */
#ifndef SLICEWISE_DECODE_JSON_EDIT_H
#define SLICEWISE_DECODE_JSON_EDIT_H

#include "base/json.h"

/* Each takes NULL for an empty container. A NULL value removes the member. */
const cJSON *json_with(struct arena *arena, const cJSON *object, const char *key,
                       const cJSON *value);
const cJSON *json_with_text(struct arena *arena, const cJSON *object, const char *key,
                            const char *text);
const cJSON *json_appended(struct arena *arena, const cJSON *array, const cJSON *value);

/* Adds those members of `defaults` that the object lacks. */
const cJSON *json_with_defaults(struct arena *arena, const cJSON *object, const cJSON *defaults);

/* Shares nothing with the object, whose members become strings. */
const cJSON *json_copy_scalars(struct arena *arena, const cJSON *object);

#endif
