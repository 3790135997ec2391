#include "decoder.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/intern.h"
#include "policy/model/memory.h"
#include "policy/model/quantity.h"

void decoder_reject(struct decoder *decoder, const char *format, ...)
{
    struct error *error = decoder->error;
    va_list arguments;

    if (decoder->failed) {
        return;
    }
    decoder->failed = true;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}

void *new_items(size_t count, size_t size)
{
    return count > 0 ? xcalloc(count, size) : NULL;
}

void *copy_items(const void *items, size_t count, size_t size)
{
    return count > 0 ? memcpy(xcalloc(count, size), items, count * size) : NULL;
}

const char *keep_text(const char *text)
{
    return text && *text ? intern(text) : NULL;
}

const char *scalar_text(const cJSON *value, char spare[SCALAR_TEXT_BYTES])
{
    if (value->valuestring) {
        return value->valuestring;
    }
    if (cJSON_IsNumber(value)) {
        snprintf(spare, SCALAR_TEXT_BYTES, "%.15g", value->valuedouble);
        return spare;
    }
    if (cJSON_IsBool(value)) {
        return cJSON_IsTrue(value) ? "true" : "false";
    }
    return "";
}

int64_t decoder_quantity(struct decoder *decoder, const cJSON *member, const char *place)
{
    char spare[SCALAR_TEXT_BYTES];
    const char *text = scalar_text(member, spare);
    int64_t amount = 0;
    bool parsed = strcmp(member->string, "cpu") == 0 ? quantity_parse_milli(text, &amount)
                                                     : quantity_parse(text, &amount);
    if (!parsed || amount < 0) {
        decoder_reject(decoder, "%s.%s: expected a quantity such as 2, 500m or 4Gi, found \"%s\"",
                       place, member->string, text);
        return 0;
    }
    return amount;
}

struct labels labels_decode(const cJSON *map)
{
    struct labels labels = {.items = new_items(json_size(map), sizeof *labels.items)};

    for (const cJSON *member = labels.items ? map->child : NULL; member; member = member->next) {
        char spare[SCALAR_TEXT_BYTES];

        labels.items[labels.count++] =
            (struct label){intern(member->string), intern(scalar_text(member, spare))};
    }
    labels_sort(&labels);
    return labels;
}

struct labels labels_copy(const struct labels *labels)
{
    for (size_t i = 0; i < labels->count; i++) {
        intern_retain(labels->items[i].key);
        intern_retain(labels->items[i].value);
    }
    return (struct labels){copy_items(labels->items, labels->count, sizeof *labels->items),
                           labels->count};
}

bool arrays_equal(const void *a, size_t a_count, const void *b, size_t b_count, size_t size)
{
    return a_count == b_count && (a_count == 0 || memcmp(a, b, a_count * size) == 0);
}

bool labels_equal(const struct labels *a, const struct labels *b)
{
    return arrays_equal(a->items, a->count, b->items, b->count, sizeof *a->items);
}

void labels_release(struct labels *labels)
{
    for (size_t i = 0; i < labels->count; i++) {
        intern_release(labels->items[i].key);
        intern_release(labels->items[i].value);
    }
    free(labels->items);
}

bool is_extended_resource(const char *name)
{
    return strchr(name, '/') != NULL;
}

bool is_scalar_resource(const char *name)
{
    return is_extended_resource(name) || text_starts_with(name, "hugepages-");
}

bool is_container_resource(const char *name)
{
    return same_text(name, "cpu") || same_text(name, "memory") ||
           same_text(name, "ephemeral-storage") || is_scalar_resource(name);
}

const char *namespace_of(const cJSON *metadata)
{
    const char *name = json_string(metadata, "namespace");

    return name && *name ? name : "default";
}

struct object_meta namespaced_meta_of(const cJSON *object)
{
    const cJSON *metadata = json_object(object, "metadata");
    const char *name = json_string(metadata, "name");

    return (struct object_meta){namespace_of(metadata), .name = name ? name : ""};
}

void object_meta_release(void *object)
{
    const struct object_meta *meta = object;

    intern_release(meta->namespace_name);
    intern_release(meta->name);
}
