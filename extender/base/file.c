#include "base/file.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>

#include "policy/model/memory.h"

#define UTF8_MARK "\xEF\xBB\xBF"
#define UTF16_LE_MARK "\xFF\xFE"
#define UTF16_BE_MARK "\xFE\xFF"
#define GZIP_MARK "\x1F\x8B"

enum {
    CHUNK_BYTES = 16 * 1024,
};

const char *file_path_hint(const char *path)
{
    bool is_unexpanded =
        *path == '~' || strstr(path, "/~") || strstr(path, ":~") || strchr(path, '$');

    return is_unexpanded ? " (only a shell expands ~ and $: give the full path)" : "";
}

static bool read_bytes(const char *path, struct buffer *text, struct error *error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    FILE *file = is_stdin ? stdin : fopen(path, "rbe");
    char chunk[CHUNK_BYTES];

    if (!file) {
        return FAIL(error, "%s: %s%s", path, strerror(errno),
                    errno == ENOENT ? file_path_hint(path) : "");
    }
    while (!text->failed && !feof(file) && !ferror(file)) {
        buffer_append(text, chunk, fread(chunk, 1, sizeof chunk, file));
    }
    int cause = ferror(file) ? errno : 0;
    if (!is_stdin) {
        fclose(file);
    }
    if (cause != 0) {
        return FAIL(error, "%s: %s", path, strerror(cause));
    }
    return !text->failed ||
           FAIL(error, "%s: larger than the limit of %zu bytes", path, text->limit);
}

static bool begins_with(const struct buffer *text, const char *mark)
{
    return strncmp(buffer_text(text), mark, strlen(mark)) == 0;
}

/* iconv takes the byte order from the mark, and drops the mark. */
static bool convert_utf16(struct buffer *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    size_t room = text->length / 2 * 3; /* two bytes become three at most */
    struct buffer utf8 = {NEW(char, room + 1), .capacity = room + 1, .limit = text->limit};
    char *input = text->data;
    char *output = utf8.data;
    bool is_open = (intptr_t)converter != -1;
    bool is_valid =
        is_open && iconv(converter, &input, &text->length, &output, &room) != (size_t)-1;

    if (is_open) {
        iconv_close(converter);
    }
    utf8.length = (size_t)(output - utf8.data);
    buffer_free(text);
    *text = utf8;
    return is_valid;
}

bool file_read_text(const char *path, struct buffer *text, struct error *error)
{
    buffer_clear(text);
    if (!read_bytes(path, text, error)) {
        return false;
    }
    if (begins_with(text, UTF16_LE_MARK) || begins_with(text, UTF16_BE_MARK)) {
        return convert_utf16(text) ||
               FAIL(error, "%s: begins as UTF-16 text but cannot be read as such", path);
    }
    if (begins_with(text, GZIP_MARK)) {
        return FAIL(error, "%s: compressed with gzip: unpack it first", path);
    }
    if (text->length >= 2 && memchr(text->data, '\0', 2)) {
        return FAIL(error, "%s: expected UTF-8, or UTF-16 with a byte order mark", path);
    }
    buffer_consume(text, begins_with(text, UTF8_MARK) ? strlen(UTF8_MARK) : 0);
    return true;
}
