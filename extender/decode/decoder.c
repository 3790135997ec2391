#include "decoder.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/intern.h"
#include "policy/model/quantity.h"

void decoder_reject(struct decoder *decoder, const char *format, ...)
{
    struct error *error = &decoder->error->error;
    va_list arguments;

    if (decoder->failed) {
        return;
    }
    decoder->failed = true;
    decoder->error->out_of_memory = false;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}

void decoder_out_of_memory(struct decoder *decoder)
{
    decoder_reject(decoder, "out of memory");
    decoder->error->out_of_memory = true;
}

void *decoder_allocate(struct decoder *decoder, size_t count, size_t size)
{
    void *memory = count > 0 ? calloc(count, size) : NULL;

    if (count > 0 && !memory) {
        decoder_out_of_memory(decoder);
    }
    return memory;
}

void *decoder_copy(struct decoder *decoder, const void *items, size_t count, size_t size)
{
    void *copy = decoder_allocate(decoder, count, size);

    return copy ? memcpy(copy, items, count * size) : NULL;
}

static const char *keep_even_empty(struct decoder *decoder, const char *text)
{
    const char *kept = intern(text);

    if (!kept) {
        decoder_out_of_memory(decoder);
    }
    return kept;
}

const char *decoder_keep(struct decoder *decoder, const char *text)
{
    return text && *text ? keep_even_empty(decoder, text) : NULL;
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

struct labels decoder_labels(struct decoder *decoder, const cJSON *map)
{
    size_t size = (size_t)cJSON_GetArraySize(map);
    struct labels labels = {.items = decoder_allocate(decoder, size, sizeof *labels.items)};
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, map) {
        if (labels.items && !decoder->failed) {
            char spare[SCALAR_TEXT_BYTES];
            labels.items[labels.count++] = (struct label){
                .key = keep_even_empty(decoder, member->string),
                .value = keep_even_empty(decoder, scalar_text(member, spare)),
            };
        }
    }
    if (!decoder->failed) {
        labels_sort(&labels);
    }
    return labels;
}

struct labels labels_copy(struct decoder *decoder, const struct labels *labels)
{
    struct labels copy = {.items = decoder_allocate(decoder, labels->count, sizeof *copy.items)};

    for (; copy.items && copy.count < labels->count; copy.count++) {
        copy.items[copy.count].key = intern_retain(labels->items[copy.count].key);
        copy.items[copy.count].value = intern_retain(labels->items[copy.count].value);
    }
    return copy;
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

int64_t time_decode(const cJSON *object, const char *key)
{
    const char *text = json_string(object, key);
    int64_t seconds = 0;

    return text && clock_parse_rfc3339(text, &seconds) ? seconds : 0;
}
