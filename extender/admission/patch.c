#include "patch.h"

#include <gnutls/gnutls.h>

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
    patch->text.failed |= pointer.failed;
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
    buffer_putc(&patch->text, patch->text.length == 0 ? '[' : ',');
    buffer_printf(&patch->text, "{\"op\":\"%s\",\"path\":", operation);
    buffer_put_json(&patch->text, target.pointer);
}

static void add(struct patch *patch, struct place target, const char *json)
{
    begin_operation(patch, "add", target);
    buffer_printf(&patch->text, ",\"value\":%s}", json);
}

static void transfer(struct patch *patch, const char *operation, struct place from, struct place to)
{
    begin_operation(patch, operation, to);
    buffer_puts(&patch->text, ",\"from\":");
    buffer_put_json(&patch->text, from.pointer);
    buffer_putc(&patch->text, '}');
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
        buffer_puts(&patch->text, ",\"value\":");
        buffer_put_json(&patch->text, text);
        buffer_putc(&patch->text, '}');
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

void patch_finish(struct patch *patch, struct buffer *reply)
{
    gnutls_datum_t encoded = {0};

    buffer_putc(&patch->text, ']');

    const gnutls_datum_t plain = {(unsigned char *)patch->text.data, (unsigned)patch->text.length};
    if (patch->text.failed || gnutls_base64_encode2(&plain, &encoded) < 0) {
        reply->failed = true;
        return;
    }
    buffer_append(reply, encoded.data, encoded.size);
    gnutls_free(encoded.data);
}
