#include <string.h>

#include "base/json.h"
#include "suite.h"

static struct arena arena;
static struct error error;

/* A copy with nothing after it, so that AddressSanitizer sees a read past the end. */
static struct span exact(const char *text, size_t length)
{
    return (struct span){memcpy(arena_alloc(&arena, length), text, length), length};
}

static const cJSON *parse(const char *text)
{
    return json_parse(&arena, exact(text, strlen(text)), &error);
}

TEST(look_ups_respect_case_and_type)
{
    const cJSON *tree = parse("{\"Zone\":\"A\",\"zone\":\"b\",\"n\":null,\"t\":true,\"o\":{},"
                              "\"a\":[],\"i\":-5000000000,\"huge\":1e999} \n");

    ck_assert(json_string_is(tree, "zone", "b"));
    ck_assert_ptr_null(json_get(tree, "n"));
    ck_assert(json_is_true(tree, "t") && !json_is_true(tree, "zone"));
    ck_assert(json_object(tree, "o") && !json_object(tree, "a"));
    ck_assert(json_array(tree, "a") && !json_array(tree, "o"));
    ck_assert_ptr_null(json_string(tree, "i"));
    ck_assert_ptr_null(json_string(json_object(tree, "absent"), "zone"));
    ck_assert_int_eq(json_integer(tree, "i", 7), -5000000000);
    ck_assert_int_eq(json_integer(tree, "huge", 7), 7);
    ck_assert_int_eq(json_integer(tree, "zone", 7), 7);
}

TEST(an_escaped_nul_does_not_cut_a_string)
{
    const cJSON *tree = parse("{\"nul\":\"x\\u0000y\",\"backslash\":\"\\\\u0000\"}");

    ck_assert_str_eq(json_string(tree, "nul"), "x\xEF\xBF\xBDy");
    ck_assert_str_eq(json_string(tree, "backslash"), "\\u0000");
}

static const struct {
    const char *text;
    const char *place;
} bad_texts[] = {
    {"", "line 1, column 1: the text ends too soon"},
    {"{} x", "line 1, column 4"},
    {"{\n \"a\": tru}", "line 2, column 7"},
    {"[\"\\uZZZZ\"]", "line 1, column 3"},
    {"\"\\u00", "line 1, column 2"},
    {"\"a\\", "line 1"},
};

TEST_LOOP(a_syntax_error_gives_its_place, LENGTH(bad_texts))
{
    ck_assert_ptr_null(parse(bad_texts[_i].text));
    ck_assert_contains(error.text, bad_texts[_i].place);
}

TEST(a_raw_nul_is_an_error)
{
    ck_assert_ptr_null(json_parse(&arena, exact("\"a\0b\"", 5), &error));
    ck_assert_contains(error.text, "column 3");
}

TEST(a_full_arena_is_not_called_bad_syntax)
{
    arena.limit = 100;
    ck_assert_ptr_null(parse("[1,2,3,4]"));
    ck_assert_contains(error.text, "more memory");
}

static const char tricky[] = " { \"a\\\"\" : [\"]\\\\\", {\"}\":\"\\\"\"}] , \"b\":-1.5 }";

TEST(a_cursor_is_not_misled_by_brackets_and_quotes_in_strings)
{
    struct json_cursor members = json_members(span_of(tricky));
    struct span key;
    struct span value;

    ck_assert(json_next_member(&members, &key, &value) && span_equals(key, "a\\\""));
    struct json_cursor elements = json_elements(value);
    ck_assert(json_next_element(&elements, &value) && span_equals(value, "\"]\\\\\""));
    ck_assert(json_next_element(&elements, &value) && span_equals(value, "{\"}\":\"\\\"\"}"));
    ck_assert(!json_next_element(&elements, &value) && !elements.failed);
    ck_assert(json_next_member(&members, &key, &value) && span_equals(value, "-1.5"));
    ck_assert(!json_next_member(&members, &key, &value) && !members.failed);
    ck_assert(!json_find_member(span_of(tricky), "}", &value));
}

static bool cursor_fails(struct span text)
{
    struct json_cursor members = json_members(text);
    struct span key;
    struct span value;

    while (json_next_member(&members, &key, &value)) {
        ck_assert_uint_gt(value.length, 0);
    }
    return members.failed;
}

TEST(a_cursor_fails_on_every_text_that_is_cut_short)
{
    for (size_t length = 0; length < strlen(tricky); length++) {
        ck_assert_msg(cursor_fails(exact(tricky, length)), "passed %zu bytes", length);
    }
}

static const char *const not_objects[] = {
    "[]", "{}x", "{,}", "{a:1}", "{\"a\" 1}", "{\"a\":}", "{\"a\":1,}", "{\"a\":1 \"b\":2}",
};

TEST_LOOP(a_cursor_fails_on_bad_punctuation, LENGTH(not_objects))
{
    ck_assert(cursor_fails(span_of(not_objects[_i])));
}
