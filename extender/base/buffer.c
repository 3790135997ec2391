#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "policy/model/memory.h"

enum {
    FIRST_CAPACITY = 256,
    REPLACEMENT_CHARACTER = 0xFFFD,
};

struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

bool span_equals(struct span span, const char *text)
{
    return strlen(text) == span.length && memcmp(span.start, text, span.length) == 0;
}

/* Makes room for `extra` bytes and a NUL. */
static bool make_room(struct buffer *buffer, size_t extra)
{
    size_t limit = buffer->limit ? buffer->limit : SIZE_MAX / 4;

    if (buffer->failed || extra > limit || buffer->length + extra > limit) {
        if (!buffer->limit) {
            out_of_memory();
        }
        buffer->failed = true;
        return false;
    }
    size_t needed = buffer->length + extra + 1;
    if (needed <= buffer->capacity) {
        return true;
    }
    size_t capacity = buffer->capacity ? buffer->capacity * 2 : FIRST_CAPACITY;
    if (capacity < needed) {
        capacity = needed;
    } else if (capacity > limit) {
        capacity = limit + 1;
    }
    buffer->data = xreallocarray(buffer->data, capacity, 1);
    buffer->capacity = capacity;
    return true;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    if (length > 0 && make_room(buffer, length)) {
        memcpy(buffer->data + buffer->length, bytes, length);
        buffer->length += length;
        buffer->data[buffer->length] = '\0';
    }
}

void buffer_puts(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_putc(struct buffer *buffer, char character)
{
    buffer_append(buffer, &character, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (!make_room(buffer, length < 0 ? SIZE_MAX : (size_t)length)) {
        return;
    }
    va_start(arguments, format);
    vsnprintf(buffer->data + buffer->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->length += (size_t)length;
}

/* Decodes one character and returns its length, or 0 if the bytes are not valid UTF-8. */
static size_t decode_utf8(const unsigned char *bytes, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

    if (bytes[0] < 0x80) {
        *character = bytes[0];
        return 1;
    }
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4) {
        return 0;
    }
    size_t length = 2U + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    *character = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80) {
            return 0;
        }
        *character = *character << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = *character >= 0xD800 && *character <= 0xDFFF;
    return *character < smallest[length] || *character > 0x10FFFF || surrogate ? 0 : length;
}

/* Characters that move a cursor, end a line or reorder the text around them, and two that YAML
 * forbids. */
static bool is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7F && character <= 0x9F) ||
           (character >= 0x2028 && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069) || character == 0xFFFE ||
           character == 0xFFFF;
}

static void put_escaped(struct buffer *buffer, const char *text, bool within_quotes)
{
    const char *unwritten = text;

    while (*text) {
        uint32_t character = 0;
        size_t length = decode_utf8((const unsigned char *)text, &character);
        bool needs_backslash = within_quotes && (*text == '"' || *text == '\\');

        if (length > 0 && !needs_backslash && !is_control(character)) {
            text += length;
            continue;
        }
        buffer_append(buffer, unwritten, (size_t)(text - unwritten));
        if (needs_backslash) {
            buffer_printf(buffer, "\\%c", *text);
        } else {
            buffer_printf(buffer, "\\u%04x", length > 0 ? character : REPLACEMENT_CHARACTER);
        }
        text += length > 0 ? length : 1;
        unwritten = text;
    }
    buffer_append(buffer, unwritten, (size_t)(text - unwritten));
}

void buffer_put_json(struct buffer *buffer, const char *text)
{
    buffer_putc(buffer, '"');
    put_escaped(buffer, text, true);
    buffer_putc(buffer, '"');
}

void buffer_put_printable(struct buffer *buffer, const char *text)
{
    put_escaped(buffer, text, false);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->length > 0 ? buffer->data : "";
}

struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){buffer_text(buffer), buffer->length};
}

void buffer_consume(struct buffer *buffer, size_t length)
{
    if (length > 0) {
        buffer->length -= length;
        memmove(buffer->data, buffer->data + length, buffer->length + 1);
    }
}

void buffer_clear(struct buffer *buffer)
{
    buffer_consume(buffer, buffer->length);
    buffer->failed = false;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){.limit = buffer->limit};
}
