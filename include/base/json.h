/* cJSON made safe for threads and strange input, and a cursor for texts too large for one tree. */
#ifndef SLICEWISE_BASE_JSON_H
#define SLICEWISE_BASE_JSON_H

#include <cjson/cJSON.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "policy/model/arena.h"

/* Installs cJSON's process-wide hooks. Call once, before starting threads. */
void json_init(void);

enum {
    JSON_DEEPEST = CJSON_NESTING_LIMIT,
};

/* Sets how deep json_parse goes, for the whole process: JSON_DEEPEST at first, and at most. */
void json_limit_nesting(int depth);

/* Parses exactly one value. The tree lives in the arena: never pass it to cJSON_Delete. \u0000
 * reads as U+FFFD. Errors give the line and column within `text`. */
const cJSON *json_parse(struct arena *arena, struct span text, struct error *error);

/* Members that a reader has no use for. A list of these ends with a NULL key. */
struct json_unread {
    const char *key;

    /* NULL for the whole member. Else these members of it, or of each object in its array. */
    const struct json_unread *within;
};

/* As json_parse, but the tree may lack the unread members, and their syntax may go unchecked. */
const cJSON *json_parse_pruned(struct arena *arena, struct span text,
                               const struct json_unread *unread, struct error *error);

/* Look-ups are case-sensitive and take NULL for the object, so that they can be chained. A member
 * that is absent, null or of another type reads as NULL, the fallback, or false. A number
 * or a boolean may be quoted, and a boolean spelled as in YAML. */
const cJSON *json_get(const cJSON *object, const char *key);
const cJSON *json_object(const cJSON *object, const char *key);
const cJSON *json_array(const cJSON *object, const char *key);
const char *json_string(const cJSON *object, const char *key);
int64_t json_integer(const cJSON *object, const char *key, int64_t fallback);

/* An RFC 3339 time as seconds since the epoch; 0 if unknown. */
int64_t json_time(const cJSON *object, const char *key);

bool json_is_true(const cJSON *object, const char *key);
bool json_string_is(const cJSON *object, const char *key, const char *expected);

/* The first object in the array that has that text under the key. Takes NULL for it and the text.
 */
const cJSON *json_find_by(const cJSON *array, const char *key, const char *text);

/* The members of an object or array. Takes NULL. */
static inline size_t json_size(const cJSON *container)
{
    return (size_t)cJSON_GetArraySize(container);
}

/* A number, quoted or not; else NAN. Takes NULL. */
double json_number(const cJSON *value);

/* Splits an object or array into its members without building a tree. It only matches brackets and
 * quotes: json_parse checks the members that the caller goes on to use. */
struct json_cursor {
    const char *at;
    const char *end;
    char closer;
    bool started;
    bool failed; /* the text was not one well-formed object or array; `at` is the place */
};

struct json_cursor json_members(struct span object);
struct json_cursor json_elements(struct span array);

/* Both return false at the end and on failure. A key comes without its quotes, still escaped. */
bool json_next_member(struct json_cursor *cursor, struct span *key, struct span *value);
bool json_next_element(struct json_cursor *cursor, struct span *value);

/* The same for values that merely follow one another, as when two dumps are saved to one file. */
struct json_cursor json_documents(struct span text);
bool json_next_document(struct json_cursor *cursor, struct span *value);

/* The text is printable ASCII without escapes, so its strings mean what they spell. If so, counts
 * its quotation marks. */
bool json_is_plain(struct span text, size_t *quotes);

/* Finds one member of an object. Text after that member is not read. */
bool json_find_member(struct span object, const char *key, struct span *value);

/* Describes a syntax error at `place`, which points into `text`. */
void json_syntax_error(struct span text, const char *place, struct error *error);

#endif
