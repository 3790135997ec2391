/* Levelled, structured lines on standard error. Thread-safe once configured. */
#ifndef SLICEWISE_BASE_LOG_H
#define SLICEWISE_BASE_LOG_H

#include <stdbool.h>
#include <stddef.h>

enum log_level {
    LOG_DEBUG,
    LOG_INFO,
    LOG_WARN,
    LOG_ERROR,
};

enum log_format {
    LOG_AS_TEXT,
    LOG_AS_JSON,
};

struct log_field {
    const char *key;
    const char *text;
    double number;
    bool is_number;
};

/* A field whose text is NULL is left out. */
#define LOG_TEXT(name, value) ((struct log_field){.key = (name), .text = (value)})
#define LOG_NUMBER(name, value)                                                                    \
    ((struct log_field){.key = (name), .number = (double)(value), .is_number = true})

/* LOG(LOG_INFO, "constant message", LOG_TEXT("pod", name), LOG_NUMBER("nodes", count)) */
#define LOG(level, ...) log_write(level, __VA_ARGS__, LOG_TEXT(NULL, NULL))

/* Call before starting threads. The default is text, from LOG_INFO up. */
void log_configure(enum log_level threshold, enum log_format format);

bool log_parse_level(const char *name, enum log_level *level);
bool log_enabled(enum log_level level);
void log_write(enum log_level level, const char *message, ...);

#endif
