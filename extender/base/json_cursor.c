#include <string.h>

#include "base/json.h"

static bool is_space(char character)
{
    return character == ' ' || character == '\n' || character == '\r' || character == '\t';
}

static void skip_space(struct json_cursor *cursor)
{
    while (cursor->at < cursor->end && is_space(*cursor->at)) {
        cursor->at++;
    }
}

static bool take(struct json_cursor *cursor, char expected)
{
    skip_space(cursor);
    if (cursor->at == cursor->end || *cursor->at != expected) {
        return false;
    }
    cursor->at++;
    return true;
}

/* Each skip_ function takes the first byte of a value, and returns the byte after the value, or
 * NULL if the text ends first. */

static const char *skip_string(const char *at, const char *end)
{
    while ((at = memchr(at + 1, '"', (size_t)(end - at - 1)))) {
        const char *run = at;
        while (run[-1] == '\\') {
            run--;
        }
        if ((at - run) % 2 == 0) {
            return at + 1;
        }
    }
    return NULL;
}

static const char *skip_container(const char *at, const char *end)
{
    size_t depth = 0;

    while (at && at < end) {
        if (*at == '"') {
            at = skip_string(at, end);
            continue;
        }
        char character = *at++;
        if (character == '{' || character == '[') {
            depth++;
        } else if ((character == '}' || character == ']') && --depth == 0) {
            return at;
        }
    }
    return NULL;
}

static const char *skip_value(const char *at, const char *end)
{
    if (at == end) {
        return NULL;
    }
    if (*at == '"') {
        return skip_string(at, end);
    }
    if (*at == '{' || *at == '[') {
        return skip_container(at, end);
    }
    while (at < end && !is_space(*at) && *at != ',' && *at != '}' && *at != ']') {
        at++;
    }
    return at;
}

static bool take_value(struct json_cursor *cursor, struct span *value)
{
    skip_space(cursor);
    const char *after = skip_value(cursor->at, cursor->end);

    if (!after || after == cursor->at) {
        cursor->at = after ? after : cursor->end;
        cursor->failed = true;
        return false;
    }
    *value = (struct span){cursor->at, (size_t)(after - cursor->at)};
    cursor->at = after;
    return true;
}

static struct json_cursor open_cursor(struct span text, char opener, char closer)
{
    struct json_cursor cursor = {.at = text.start, .end = text.start + text.length};

    cursor.closer = closer;
    cursor.failed = !take(&cursor, opener);
    return cursor;
}

struct json_cursor json_members(struct span object)
{
    return open_cursor(object, '{', '}');
}

struct json_cursor json_elements(struct span array)
{
    return open_cursor(array, '[', ']');
}

/* Moves past the comma before the next member, or past the closing bracket. */
static bool advance(struct json_cursor *cursor)
{
    if (cursor->failed || !cursor->closer) {
        return false;
    }
    if (take(cursor, cursor->closer)) {
        skip_space(cursor);
        cursor->failed = cursor->at != cursor->end;
        cursor->closer = '\0';
        return false;
    }
    cursor->failed = cursor->started && !take(cursor, ',');
    cursor->started = true;
    return !cursor->failed;
}

bool json_next_element(struct json_cursor *cursor, struct span *value)
{
    return advance(cursor) && take_value(cursor, value);
}

bool json_next_member(struct json_cursor *cursor, struct span *key, struct span *value)
{
    struct span quoted;

    if (!json_next_element(cursor, &quoted)) {
        return false;
    }
    if (*quoted.start != '"' || !take(cursor, ':')) {
        cursor->failed = true;
        return false;
    }
    *key = (struct span){quoted.start + 1, quoted.length - 2};
    return take_value(cursor, value);
}

struct json_cursor json_documents(struct span text)
{
    return (struct json_cursor){.at = text.start, .end = text.start + text.length};
}

bool json_next_document(struct json_cursor *cursor, struct span *value)
{
    skip_space(cursor);
    return cursor->at < cursor->end && take_value(cursor, value);
}

/* Tests eight bytes at once: each term sets a byte's top bit if any byte is of its kind. */
static bool has_special_byte(uint64_t bytes)
{
    const uint64_t ones = UINT64_MAX / 0xFF;
    uint64_t below_space = bytes - ones * ' ';
    uint64_t above_tilde = bytes + ones;
    uint64_t quote = (bytes ^ ones * '"') - ones;
    uint64_t backslash = (bytes ^ ones * '\\') - ones;

    return ((bytes | below_space | above_tilde | quote | backslash) & ones * 0x80) != 0;
}

bool json_is_plain_string(struct span text)
{
    uint64_t bytes = 0;

    if (text.length < 2 || text.start[0] != '"' || text.start[text.length - 1] != '"') {
        return false;
    }
    const char *at = text.start + 1;
    const char *end = text.start + text.length - 1;
    for (; end - at >= (ptrdiff_t)sizeof bytes; at += sizeof bytes) {
        memcpy(&bytes, at, sizeof bytes);
        if (has_special_byte(bytes)) {
            return false;
        }
    }
    for (bytes = UINT64_MAX / 0xFF * ' '; at < end; at++) {
        bytes = bytes << 8 | (unsigned char)*at;
    }
    return !has_special_byte(bytes);
}

bool json_find_member(struct span object, const char *key, struct span *value)
{
    struct json_cursor cursor = json_members(object);
    struct span name;

    while (json_next_member(&cursor, &name, value)) {
        if (span_equals(name, key)) {
            return true;
        }
    }
    return false;
}
