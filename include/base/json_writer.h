/* Writes JSON to a buffer, minding the commas and the escapes. */
#ifndef SLICEWISE_BASE_JSON_WRITER_H
#define SLICEWISE_BASE_JSON_WRITER_H

#include "base/buffer.h"

/* Start from {.output = buffer}. What the buffer holds already is left alone. */
struct json_writer {
    struct buffer *output;
    bool follows_value;
    bool breaks_line;
};

/* In every function, `key` is NULL for an element of an array and for the outermost value. */

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

void json_put_null(struct json_writer *json, const char *key);
void json_put_bool(struct json_writer *json, const char *key, bool value);
void json_put_integer(struct json_writer *json, const char *key, int64_t value);
void json_put_unsigned(struct json_writer *json, const char *key, uint64_t value);

/* As printf's %.*f and %.*g. Both write null for a number that is not finite. */
void json_put_fixed(struct json_writer *json, const char *key, double value, int decimals);
void json_put_number(struct json_writer *json, const char *key, double value, int digits);

/* Null for a NULL text. */
void json_put_string(struct json_writer *json, const char *key, const char *text);

/* Null for an empty text too. */
void json_put_nonempty(struct json_writer *json, const char *key, const char *text);

/* Nothing at all for a NULL text. */
void json_put_optional(struct json_writer *json, const char *key, const char *text);

void json_put_base64(struct json_writer *json, const char *key, struct span bytes);

/* `value` is JSON already. */
void json_put_encoded(struct json_writer *json, const char *key, struct span value);

/* Returns the buffer, to which the caller must append exactly one encoded value. */
struct buffer *json_begin_value(struct json_writer *json, const char *key);

/* The next value or closing bracket starts a line. */
void json_break_line(struct json_writer *json);

#endif
