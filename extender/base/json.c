#include "base/json.h"

#include <ctype.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/yaml.h"
#include "policy/model/memory.h"

/* cJSON's hooks serve every thread, so each thread says where its own allocations go. */
static _Thread_local struct arena *parsing_arena;

static atomic_int nesting_limit = JSON_DEEPEST;

static void *hook_allocate(size_t size)
{
    return parsing_arena ? arena_alloc(parsing_arena, size) : xreallocarray(NULL, size, 1);
}

static void hook_free(void *memory)
{
    if (!parsing_arena) {
        free(memory);
    }
}

void json_init(void)
{
    cJSON_Hooks hooks = {.malloc_fn = hook_allocate, .free_fn = hook_free};

    cJSON_InitHooks(&hooks);
}

void json_limit_nesting(int depth)
{
    nesting_limit = depth;
}

/* Names the slips of JSON that is typed by hand. cJSON may stop one byte past them. */
static const char *hint(struct span text, const char *line_start, const char *place)
{
    const char *end = text.start + text.length;
    const char *first = line_start;

    while (first < end && isblank((unsigned char)*first)) {
        first++;
    }
    if ((first < end && (*first == '/' || *first == '#')) || (place < end && *place == '/')) {
        return ": JSON allows no comments";
    }
    const char *closer = place < end && strchr("]}", *place) ? place : place - (place > text.start);
    const char *before = closer;
    while (before > text.start && isspace((unsigned char)before[-1])) {
        before--;
    }
    if (before > text.start && before[-1] == ',' && (*closer == ']' || *closer == '}')) {
        return ": remove the comma before the closing bracket";
    }
    return place >= end ? ": the text ends too soon" : "";
}

void json_syntax_error(struct span text, const char *place, struct error *error)
{
    size_t line = 1;
    const char *line_start = text.start;

    for (const char *at = text.start; at < place; at++) {
        if (*at == '\n') {
            line++;
            line_start = at + 1;
        }
    }
    error_set(error, "invalid JSON at line %zu, column %zu%s", line,
              (size_t)(place - line_start) + 1, hint(text, line_start, place));
}

static bool is_hex_quad(const char *at, const char *end)
{
    for (int i = 0; i < 4; i++) {
        if (at + i >= end || !isxdigit((unsigned char)at[i])) {
            return false;
        }
    }
    return true;
}

/* cJSON silently cuts a string at \u0000 or at a malformed \u escape. Finds the next of either. */
static const char *find_cutting_escape(const char *at, const char *end)
{
    while (end - at >= 2 && (at = memchr(at, '\\', (size_t)(end - at - 1)))) {
        if (at[1] == 'u' && (!is_hex_quad(at + 2, end) || memcmp(at + 2, "0000", 4) == 0)) {
            return at;
        }
        at += 2;
    }
    return NULL;
}

static bool fail_past_limit(const struct arena *arena, struct error *error)
{
    return FAIL(error, "the JSON needs more memory than is allowed (%zu bytes)", arena->limit);
}

/* Makes `text` safe for cJSON, copying it to the arena if it has to change. */
static bool defuse(struct arena *arena, struct span *text, struct error *error)
{
    const char *end = text->start + text->length;
    const char *raw_nul = memchr(text->start, '\0', text->length);
    char *copy = NULL;

    if (raw_nul) {
        json_syntax_error(*text, raw_nul, error);
        return false;
    }
    for (const char *at = text->start; (at = find_cutting_escape(at, end)); at += 2) {
        if (!is_hex_quad(at + 2, end)) {
            json_syntax_error(*text, at, error);
            return false;
        }
        copy = copy ? copy : arena_strndup(arena, text->start, text->length);
        if (!copy) {
            return fail_past_limit(arena, error);
        }
        memcpy(copy + (at - text->start) + 2, (char[]){'f', 'f', 'f', 'd'}, 4);
    }
    text->start = copy ? copy : text->start;
    return true;
}

static bool check_nesting(struct span text, struct error *error)
{
    int limit = nesting_limit;
    int64_t depth = 0;
    bool is_quoted = false;

    for (size_t i = 0; i < text.length && depth <= limit; i++) {
        char character = text.start[i];

        if (character == '"') {
            is_quoted = !is_quoted;
        } else if (is_quoted) {
            i += character == '\\';
        } else if (character == '[' || character == '{') {
            depth++;
        } else if (character == ']' || character == '}') {
            depth--;
        }
    }
    return depth <= limit ||
           FAIL(error, "the JSON is nested deeper than limits.nesting (%d)", limit);
}

const cJSON *json_parse(struct arena *arena, struct span text, struct error *error)
{
    /* cJSON enforces the usual limit by itself, which saves a pass over the text. */
    if ((nesting_limit < JSON_DEEPEST && !check_nesting(text, error)) ||
        !defuse(arena, &text, error)) {
        return NULL;
    }
    const char *end = text.start + text.length;
    const char *stop = text.start;

    parsing_arena = arena;
    const cJSON *tree = cJSON_ParseWithLengthOpts(text.start, text.length, &stop, false);
    parsing_arena = NULL;

    while (tree && stop < end && isspace((unsigned char)*stop)) {
        stop++;
    }
    if (tree && stop == end) {
        return tree;
    }
    if (arena->exhausted) {
        fail_past_limit(arena, error);
    } else if (check_nesting(text, error)) {
        json_syntax_error(text, stop, error);
    }
    return NULL;
}

const cJSON *json_get(const cJSON *object, const char *key)
{
    if (!cJSON_IsObject(object)) {
        return NULL;
    }
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(member) ? NULL : member;
}

const cJSON *json_object(const cJSON *object, const char *key)
{
    const cJSON *member = json_get(object, key);

    return cJSON_IsObject(member) ? member : NULL;
}

const cJSON *json_array(const cJSON *object, const char *key)
{
    const cJSON *member = json_get(object, key);

    return cJSON_IsArray(member) ? member : NULL;
}

const char *json_string(const cJSON *object, const char *key)
{
    const cJSON *member = json_get(object, key);

    return member ? member->valuestring : NULL;
}

double json_number(const cJSON *value)
{
    char *rest = NULL;

    if (!cJSON_IsString(value)) {
        return cJSON_IsNumber(value) ? value->valuedouble : NAN;
    }
    double number = strtod(value->valuestring, &rest);
    if (rest == value->valuestring) {
        return NAN;
    }
    while (isspace((unsigned char)*rest)) {
        rest++;
    }
    return *rest ? NAN : number;
}

int64_t json_integer(const cJSON *object, const char *key, int64_t fallback)
{
    const double largest_exact = 9007199254740992.0; /* 2^53 */
    double number = json_number(json_get(object, key));

    return fabs(number) <= largest_exact ? (int64_t)number : fallback;
}

int64_t json_time(const cJSON *object, const char *key)
{
    const char *text = json_string(object, key);
    int64_t seconds = 0;

    return text && clock_parse_rfc3339(text, &seconds) ? seconds : 0;
}

bool json_is_true(const cJSON *object, const char *key)
{
    const struct yaml_node word = {.text = json_string(object, key)};
    bool value = cJSON_IsTrue(json_get(object, key));

    yaml_to_bool(&word, &value);
    return value;
}

bool json_string_is(const cJSON *object, const char *key, const char *expected)
{
    const char *text = json_string(object, key);

    return text && strcmp(text, expected) == 0;
}

const cJSON *json_find_by(const cJSON *array, const char *key, const char *text)
{
    const cJSON *item = NULL;

    cJSON_ArrayForEach(item, array) {
        if (text && json_string_is(item, key, text)) {
            return item;
        }
    }
    return NULL;
}
