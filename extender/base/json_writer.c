#include "base/json_writer.h"

#include <gnutls/gnutls.h>
#include <inttypes.h>
#include <math.h>

#include "policy/model/memory.h"

void json_break_line(struct json_writer *json)
{
    json->breaks_line = true;
}

static void put_line_break(struct json_writer *json)
{
    if (json->breaks_line) {
        buffer_putc(json->output, '\n');
        json->breaks_line = false;
    }
}

struct buffer *json_begin_value(struct json_writer *json, const char *key)
{
    if (json->follows_value) {
        buffer_putc(json->output, ',');
    }
    put_line_break(json);
    if (key) {
        buffer_put_json(json->output, key);
        buffer_putc(json->output, ':');
    }
    json->follows_value = true;
    return json->output;
}

static void begin(struct json_writer *json, const char *key, char bracket)
{
    buffer_putc(json_begin_value(json, key), bracket);
    json->follows_value = false;
}

static void end(struct json_writer *json, char bracket)
{
    put_line_break(json);
    buffer_putc(json->output, bracket);
    json->follows_value = true;
}

void json_begin_object(struct json_writer *json, const char *key)
{
    begin(json, key, '{');
}

void json_end_object(struct json_writer *json)
{
    end(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
    begin(json, key, '[');
}

void json_end_array(struct json_writer *json)
{
    end(json, ']');
}

void json_put_null(struct json_writer *json, const char *key)
{
    buffer_puts(json_begin_value(json, key), "null");
}

void json_put_bool(struct json_writer *json, const char *key, bool value)
{
    buffer_puts(json_begin_value(json, key), value ? "true" : "false");
}

void json_put_integer(struct json_writer *json, const char *key, int64_t value)
{
    buffer_printf(json_begin_value(json, key), "%" PRId64, value);
}

void json_put_unsigned(struct json_writer *json, const char *key, uint64_t value)
{
    buffer_printf(json_begin_value(json, key), "%" PRIu64, value);
}

void json_put_fixed(struct json_writer *json, const char *key, double value, int decimals)
{
    buffer_printf(json_begin_value(json, key), isfinite(value) ? "%.*f" : "null", decimals, value);
}

void json_put_number(struct json_writer *json, const char *key, double value, int digits)
{
    buffer_printf(json_begin_value(json, key), isfinite(value) ? "%.*g" : "null", digits, value);
}

void json_put_string(struct json_writer *json, const char *key, const char *text)
{
    if (text) {
        buffer_put_json(json_begin_value(json, key), text);
    } else {
        json_put_null(json, key);
    }
}

void json_put_nonempty(struct json_writer *json, const char *key, const char *text)
{
    json_put_string(json, key, text && *text ? text : NULL);
}

void json_put_optional(struct json_writer *json, const char *key, const char *text)
{
    if (text) {
        json_put_string(json, key, text);
    }
}

void json_put_base64(struct json_writer *json, const char *key, struct span bytes)
{
    const gnutls_datum_t plain = {(unsigned char *)bytes.start, (unsigned)bytes.length};
    gnutls_datum_t encoded = {0};

    if (gnutls_base64_encode2(&plain, &encoded) < 0) {
        out_of_memory();
    }
    buffer_putc(json_begin_value(json, key), '"');
    buffer_append(json->output, encoded.data, encoded.size);
    buffer_putc(json->output, '"');
    gnutls_free(encoded.data);
}

void json_put_encoded(struct json_writer *json, const char *key, struct span value)
{
    buffer_append(json_begin_value(json, key), value.start, value.length);
}
