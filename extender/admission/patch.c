#include "patch.h"

#include "policy/model/objects.h"

struct place place_member(struct patch *patch, struct place object, const char *key)
{
    struct buffer pointer = {0};

    buffer_printf(&pointer, "%s/", object.pointer);
    for (const char *at = key; *at; at++) {
        if (*at == '~' || *at == '/') {
            buffer_puts(&pointer, *at == '~' ? "~0" : "~1");
        } else {
            buffer_putc(&pointer, *at);
        }
    }
    const char *kept = arena_strdup(patch->arena, buffer_text(&pointer));
    buffer_free(&pointer);
    return (struct place){kept ? kept : "", json_get(object.json, key)};
}

struct place place_element(struct patch *patch, struct place array, size_t index,
                           const cJSON *element)
{
    const char *pointer = arena_printf(patch->arena, "%s/%zu", array.pointer, index);

    return (struct place){pointer ? pointer : "", element};
}

static void begin_operation(struct patch *patch, const char *operation, struct place target)
{
    if (!patch->json.output) {
        patch->json.output = &patch->text;
        json_begin_array(&patch->json, NULL);
    }
    json_begin_object(&patch->json, NULL);
    json_put_string(&patch->json, "op", operation);
    json_put_string(&patch->json, "path", target.pointer);
}

static void add(struct patch *patch, struct place target, const char *json)
{
    begin_operation(patch, "add", target);
    json_put_encoded(&patch->json, "value", span_of(json));
    json_end_object(&patch->json);
}

static void transfer(struct patch *patch, const char *operation, struct place from, struct place to)
{
    begin_operation(patch, operation, to);
    json_put_string(&patch->json, "from", from.pointer);
    json_end_object(&patch->json);
}

struct place patch_ensure_object(struct patch *patch, struct place object, const char *key)
{
    struct place member = place_member(patch, object, key);

    if (!cJSON_IsObject(member.json)) {
        add(patch, member, "{}");
        member.json = NULL;
    }
    return member;
}

struct place patch_ensure_array(struct patch *patch, struct place object, const char *key)
{
    struct place member = place_member(patch, object, key);

    if (!cJSON_IsArray(member.json)) {
        add(patch, member, "[]");
        member.json = NULL;
    }
    return member;
}

void patch_set_text(struct patch *patch, struct place object, const char *key, const char *text)
{
    if (!same_text(json_string(object.json, key), text)) {
        begin_operation(patch, "add", place_member(patch, object, key));
        json_put_string(&patch->json, "value", text);
        json_end_object(&patch->json);
    }
}

void patch_append(struct patch *patch, struct place array, const char *json)
{
    add(patch, place_member(patch, array, "-"), json);
}

void patch_append_copy(struct patch *patch, struct place array, struct place original)
{
    transfer(patch, "copy", original, place_member(patch, array, "-"));
}

void patch_rename(struct patch *patch, struct place object, const char *from, const char *to)
{
    transfer(patch, "move", place_member(patch, object, from), place_member(patch, object, to));
}

void patch_finish(struct patch *patch)
{
    if (patch->json.output) {
        json_end_array(&patch->json);
    }
}
