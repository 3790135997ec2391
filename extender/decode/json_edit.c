#include "json_edit.h"

#include "decoder.h"

static cJSON *new_value(struct arena *arena, int type)
{
    cJSON *value = ARENA_NEW(arena, cJSON, 1);

    value->type = type;
    return value;
}

/* Returns where the next member goes. */
static cJSON **link_copy(struct arena *arena, cJSON **end, const cJSON *value, const char *key)
{
    *end = new_value(arena, value->type);
    **end = *value;
    (*end)->string = (char *)key;
    (*end)->next = (*end)->prev = NULL;
    return &(*end)->next;
}

/* The key is NULL for an array. */
static const cJSON *copy_with(struct arena *arena, const cJSON *container, const char *key,
                              const cJSON *value)
{
    cJSON *copy = new_value(arena, key ? cJSON_Object : cJSON_Array);
    cJSON **end = &copy->child;
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, container) {
        if (!key || (member->string && !same_text(member->string, key))) {
            end = link_copy(arena, end, member, member->string);
        }
    }
    if (value) {
        link_copy(arena, end, value, key);
    }
    return copy;
}

const cJSON *json_with(struct arena *arena, const cJSON *object, const char *key,
                       const cJSON *value)
{
    return copy_with(arena, object, key, value);
}

const cJSON *json_with_text(struct arena *arena, const cJSON *object, const char *key,
                            const char *text)
{
    cJSON *value = new_value(arena, cJSON_String);

    value->valuestring = (char *)text;
    return copy_with(arena, object, key, text ? value : NULL);
}

const cJSON *json_appended(struct arena *arena, const cJSON *array, const cJSON *value)
{
    return copy_with(arena, array, NULL, value);
}

const cJSON *json_with_defaults(struct arena *arena, const cJSON *object, const cJSON *defaults)
{
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, defaults) {
        object = json_get(object, member->string)
                     ? object
                     : json_with(arena, object, member->string, member);
    }
    return object;
}

const cJSON *json_copy_scalars(struct arena *arena, const cJSON *object)
{
    const cJSON *copy = NULL;
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, object) {
        char spare[SCALAR_TEXT_BYTES];

        copy = json_with_text(arena, copy, arena_strdup(arena, member->string),
                              arena_strdup(arena, scalar_text(member, spare)));
    }
    return copy;
}
