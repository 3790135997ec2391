#include "base/json.h"
#include "json_scan.h"

static void skip_space(struct json_cursor *cursor)
{
    while (cursor->at < cursor->end && json_is_space(*cursor->at)) {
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

static bool take_value(struct json_cursor *cursor, struct span *value)
{
    skip_space(cursor);
    const char *after = json_skip_value(cursor->at, cursor->end);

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
