#include "base/log.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/json_writer.h"

enum {
    NUMBER_DIGITS = 12,
};

static const char *const level_names[] = {"debug", "info", "warn", "error"};

static enum log_level log_threshold = LOG_INFO;
static enum log_format log_format = LOG_AS_TEXT;

void log_configure(enum log_level threshold, enum log_format format)
{
    log_threshold = threshold;
    log_format = format;
}

bool log_parse_level(const char *name, enum log_level *level)
{
    for (enum log_level candidate = LOG_DEBUG; candidate <= LOG_ERROR; candidate++) {
        if (strcmp(name, level_names[candidate]) == 0) {
            *level = candidate;
            return true;
        }
    }
    return false;
}

bool log_enabled(enum log_level level)
{
    return level >= log_threshold;
}

static void put_heading(struct json_writer *line, enum log_level level, const char *message)
{
    const struct timestamp now = clock_timestamp();

    if (log_format == LOG_AS_JSON) {
        json_begin_object(line, NULL);
        json_put_string(line, "time", now.text);
        json_put_string(line, "level", level_names[level]);
        json_put_string(line, "msg", message);
    } else {
        buffer_printf(line->output, "%s %-5s ", now.text, level_names[level]);
        buffer_put_printable(line->output, message);
    }
}

static bool is_bare_word(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (*at <= ' ' || *at > '~' || strchr("\"\\=", *at)) {
            return false;
        }
    }
    return *text != '\0';
}

static void put_text_field(struct buffer *line, const struct log_field *field)
{
    buffer_printf(line, " %s=", field->key);
    if (field->is_number) {
        buffer_printf(line, "%.*g", NUMBER_DIGITS, field->number);
    } else if (is_bare_word(field->text)) {
        buffer_puts(line, field->text);
    } else {
        buffer_put_json(line, field->text);
    }
}

static void put_field(struct json_writer *line, const struct log_field *field)
{
    if (log_format == LOG_AS_TEXT) {
        put_text_field(line->output, field);
    } else if (field->is_number) {
        json_put_number(line, field->key, field->number, NUMBER_DIGITS);
    } else {
        json_put_string(line, field->key, field->text);
    }
}

void log_write(enum log_level level, const char *message, ...)
{
    struct buffer line = {0};
    struct json_writer writer = {.output = &line};
    va_list fields;

    if (!log_enabled(level)) {
        return;
    }
    put_heading(&writer, level, message);
    va_start(fields, message);
    for (;;) {
        struct log_field field = va_arg(fields, struct log_field);
        if (!field.key) {
            break;
        }
        if (field.is_number ? isfinite(field.number) : field.text != NULL) {
            put_field(&writer, &field);
        }
    }
    va_end(fields);
    if (log_format == LOG_AS_JSON) {
        json_end_object(&writer);
    }
    buffer_putc(&line, '\n');

    /* One call for each line, so that lines of different threads do not mix. */
    fwrite(line.data, 1, line.length, stderr);
    buffer_free(&line);
}
