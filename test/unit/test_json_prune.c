/* The shortcuts beside cJSON, each against cJSON itself on random texts. */
#include <stdlib.h>
#include <string.h>

#include "../../extender/simulate/random.h"
#include "base/json.h"
#include "suite.h"

enum {
    ROUNDS = 3000,
};

static const struct json_unread inner[] = {{"a", NULL}, {"b", NULL}, {0}};
static const struct json_unread outer[] = {{"a", NULL}, {"b", inner}, {0}};

static const char *pick(struct random *random, const char *const *texts, size_t count)
{
    return texts[random_below(random, count)];
}

/* Long enough that escapes and brackets fall on every side of a block's edge. */
static void put_string(struct buffer *text, struct random *random)
{
    static const char *const pieces[] = {"\\\"", "\\\\", "{", "]", "x", ",", "\xc3\xbb", "\\n"};

    buffer_putc(text, '"');
    for (size_t left = random_below(random, 50); left > 0; left--) {
        buffer_puts(text, pick(random, pieces, LENGTH(pieces)));
    }
    buffer_putc(text, '"');
}

static void put_value(struct buffer *text, struct random *random, int depth)
{
    static const char *const keys[] = {"\"a\":", "\"b\" : ", "\"ab\":", "\"\":"};
    static const char *const commas[] = {",", " ,\n "};
    size_t kind = depth == 0 ? 3 : random_below(random, depth < 4 ? 5 : 2);

    if (kind == 0) {
        put_string(text, random);
    } else if (kind == 1) {
        buffer_puts(text, "-1.5");
    } else {
        buffer_putc(text, kind == 2 ? '[' : '{');
        for (size_t left = random_below(random, 5); left > 0; left--) {
            buffer_puts(text, kind == 2 ? "" : pick(random, keys, LENGTH(keys)));
            put_value(text, random, depth + 1);
            buffer_puts(text, left > 1 ? pick(random, commas, LENGTH(commas)) : "");
        }
        buffer_putc(text, kind == 2 ? ']' : '}');
    }
}

static void delete_unread(cJSON *value, const struct json_unread *unread)
{
    for (cJSON *child = value->child, *next = NULL; child; child = next) {
        const struct json_unread *rule = unread;

        next = child->next;
        while (child->string && rule->key && strcmp(rule->key, child->string) != 0) {
            rule++;
        }
        if (!child->string && cJSON_IsObject(child)) {
            delete_unread(child, unread);
        } else if (child->string && rule->within) {
            delete_unread(child, rule->within);
        } else if (child->string && rule->key) {
            cJSON_Delete(cJSON_DetachItemViaPointer(value, child));
        }
    }
}

static void assert_same_tree(const cJSON *actual, const cJSON *expected)
{
    char *texts[] = {cJSON_PrintUnformatted(actual), cJSON_PrintUnformatted(expected)};

    ck_assert_pstr_eq(texts[0], texts[1]);
    free(texts[0]);
    free(texts[1]);
}

TEST(pruning_a_text_equals_pruning_its_tree)
{
    struct random random = {1};

    for (int round = 0; round < ROUNDS; round++) {
        struct arena arena = {0};
        struct buffer text = {0};
        struct error error;

        put_value(&text, &random, 0);
        cJSON *expected = cJSON_Parse(buffer_text(&text));
        delete_unread(expected, outer);
        assert_same_tree(json_parse_pruned(&arena, buffer_span(&text), outer, &error), expected);
        cJSON_Delete(expected);
        buffer_free(&text);
        arena_free(&arena);
    }
}

TEST(a_cursor_ends_a_value_where_cjson_does)
{
    struct random random = {2};

    for (int round = 0; round < ROUNDS; round++) {
        struct buffer text = {0};
        const char *expected = NULL;
        struct span value;

        put_value(&text, &random, 0);
        put_value(&text, &random, 0);
        cJSON_Delete(cJSON_ParseWithOpts(buffer_text(&text), &expected, false));
        struct json_cursor cursor = json_documents(buffer_span(&text));
        ck_assert(json_next_document(&cursor, &value));
        ck_assert_ptr_eq(value.start + value.length, expected);

        cursor = json_documents((struct span){value.start, value.length - 1});
        ck_assert(!json_next_document(&cursor, &value));
        buffer_free(&text);
    }
}

static const struct {
    const char *text;
    const char *place;
} bad_texts[] = {
    {"{\"a\":[1,2,3],\"c\":tru}", "column 18"},
    {"{\"a\":1,}", "line 1"},
    {"{\"a\":1} x", "column 9"},
    {"{\"b\":[{\"a\":1}", "line 1"},
};

TEST_LOOP(an_error_has_its_place_in_the_whole_text, LENGTH(bad_texts))
{
    struct arena arena = {0};
    struct error error;

    ck_assert_ptr_null(json_parse_pruned(&arena, span_of(bad_texts[_i].text), outer, &error));
    ck_assert_contains(error.text, bad_texts[_i].place);
    arena_free(&arena);
}
