#include "base/file.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>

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

/* UTF-16 shows by its byte order mark, or by the zero half of a first ASCII character. */
static const char *utf16_encoding(const struct buffer *text)
{
    const unsigned char *bytes = (const unsigned char *)text->data;

    if (text->length < 2) {
        return NULL;
    }
    if ((bytes[0] == 0xFF && bytes[1] == 0xFE) || (bytes[0] != 0 && bytes[1] == 0)) {
        return "UTF-16LE";
    }
    if ((bytes[0] == 0xFE && bytes[1] == 0xFF) || (bytes[0] == 0 && bytes[1] != 0)) {
        return "UTF-16BE";
    }
    return NULL;
}

static bool convert_to_utf8(struct buffer *text, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    struct buffer converted = {.limit = text->limit};
    char *input = text->data;
    size_t input_left = text->length;
    bool valid = true;

    if ((intptr_t)converter == -1) {
        return false;
    }
    while (valid && input_left > 0) {
        char chunk[CHUNK_BYTES];
        char *output = chunk;
        size_t output_left = sizeof chunk;
        size_t result = iconv(converter, &input, &input_left, &output, &output_left);

        valid = result != (size_t)-1 || errno == E2BIG;
        buffer_append(&converted, chunk, sizeof chunk - output_left);
    }
    iconv_close(converter);
    buffer_free(text);
    *text = converted;
    return valid && !text->failed;
}

bool file_read_text(const char *path, struct buffer *text, struct error *error)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    static const char gzip_mark[] = "\x1F\x8B";
    const size_t mark_length = sizeof byte_order_mark - 1;

    buffer_clear(text);
    if (!read_bytes(path, text, error)) {
        return false;
    }
    if (strncmp(buffer_text(text), gzip_mark, sizeof gzip_mark - 1) == 0) {
        return FAIL(error, "%s: compressed with gzip: unpack it first", path);
    }
    const char *encoding = utf16_encoding(text);
    if (encoding && !convert_to_utf8(text, encoding)) {
        return FAIL(error, "%s: begins as %s text but cannot be read as such", path, encoding);
    }
    if (strncmp(buffer_text(text), byte_order_mark, mark_length) == 0) {
        buffer_consume(text, mark_length);
    }
    return true;
}
