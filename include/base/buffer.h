/* Growable text. One with a limit remembers passing it: append freely, check `failed` once. */
#ifndef SLICEWISE_BASE_BUFFER_H
#define SLICEWISE_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Bytes that belong to someone else, not NUL-terminated. */
struct span {
    const char *start;
    size_t length;
};

struct span span_of(const char *text);
bool span_equals(struct span span, const char *text);

/* A zeroed buffer is empty and has no limit. */
struct buffer {
    char *data; /* from malloc, NUL-terminated; NULL until the first append */
    size_t length;
    size_t capacity;
    size_t limit; /* most bytes it may hold; 0 for no limit */
    bool failed;  /* an append passed the limit; later ones do nothing */
};

void buffer_append(struct buffer *buffer, const void *bytes, size_t length);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_putc(struct buffer *buffer, char character);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Appends a quoted JSON string. Control characters are escaped and invalid UTF-8 is replaced, so
 * the result is also safe in a log line. */
void buffer_put_json(struct buffer *buffer, const char *text);

/* Appends text for a terminal: control characters become visible escapes. */
void buffer_put_printable(struct buffer *buffer, const char *text);

/* The contents, valid until the next change; "" when there are none. */
const char *buffer_text(const struct buffer *buffer);
struct span buffer_span(const struct buffer *buffer);

/* Drops the first `length` bytes. */
void buffer_consume(struct buffer *buffer, size_t length);

/* Both empty the buffer, forget a failure and keep the limit. Only free returns the memory. */
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif
