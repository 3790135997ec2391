#include "chatter.h"

#include <ctype.h>
#include <string.h>

enum {
    QUOTED_BYTES = 200,
};

/* All begin in the first column, where no value of a Kubernetes object can. */
static const char *const harmless_starts[] = {"Warning: ", "WARNING: ", "$ ", "//", NULL};
static const char *const error_starts[] = {"Error from server", "error: ", "Unable to connect to ",
                                           "The connection to the server ", NULL};

static bool starts_with_any(struct span line, const char *const *starts)
{
    for (; *starts; starts++) {
        if (line.length >= strlen(*starts) && memcmp(line.start, *starts, strlen(*starts)) == 0) {
            return true;
        }
    }
    return false;
}

/* As klog writes them: "W0102 15:04:05.123456 ...". */
static bool is_log_line(struct span line)
{
    static const char pattern[] = "L0000 00:00:00";

    if (line.length < strlen(pattern) || !strchr("IWE", *line.start)) {
        return false;
    }
    for (size_t i = 1; pattern[i]; i++) {
        char found = line.start[i];

        if (pattern[i] == '0' ? !isdigit((unsigned char)found) : found != pattern[i]) {
            return false;
        }
    }
    return true;
}

static void blank(struct span text, struct span line, struct buffer *copy)
{
    if (copy->length == 0) {
        buffer_append(copy, text.start, text.length);
    }
    memset(copy->data + (line.start - text.start), ' ', line.length);
}

bool chatter_remove(const char *path, struct span *text, struct buffer *copy, struct error *error)
{
    const char *end = text->start + text->length;
    size_t number = 1;

    for (const char *at = text->start; at < end; number++) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        struct span line = {at, (size_t)((newline ? newline : end) - at)};

        at = newline ? newline + 1 : end;
        if (line.length == 0 || *line.start == ' ') {
            continue;
        }
        if (starts_with_any(line, error_starts)) {
            return FAIL(error, "%s:%zu: kubectl failed while this was saved: %.*s", path, number,
                        (int)(line.length < QUOTED_BYTES ? line.length : QUOTED_BYTES), line.start);
        }
        if (starts_with_any(line, harmless_starts) || is_log_line(line)) {
            blank(*text, line, copy);
        }
    }
    *text = copy->length > 0 ? buffer_span(copy) : *text;
    return true;
}
