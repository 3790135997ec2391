#include <string.h>

#include "base/json.h"
#include "base/yaml.h"
#include "suite.h"

static struct arena arena;
static struct error error;

static const struct yaml_node *load(const char *text)
{
    return yaml_load(&arena, "f", span_of(text), &error);
}

TEST(nodes_remember_their_lines_and_empty_documents_are_dropped)
{
    const struct yaml_node *documents = load("---\n---\na: 1\r\nb:\r\n  - x\r\n---\nc: ~\nd: '~'");
    const struct yaml_node *list = yaml_get(documents->first, "b");

    ck_assert_uint_eq(documents->count, 2);
    ck_assert_uint_eq(list->line, 4);
    ck_assert_uint_eq(list->first->line, 5);
    ck_assert_ptr_null(yaml_get(documents->first->next, "c"));
    ck_assert_str_eq(yaml_text(documents->first->next, "d"), "~");
    ck_assert_ptr_null(yaml_text(list, "x"));
}

TEST(own_keys_outrank_merged_ones_and_earlier_merges_outrank_later)
{
    const struct yaml_node *root =
        load("a: &a {x: a, y: a}\nb: &b {y: b, z: b}\nc: {<<: [*a, *b], x: c}")->first;
    const struct yaml_node *merged = yaml_get(root, "c");

    ck_assert_uint_eq(merged->count, 3);
    ck_assert_str_eq(yaml_text(merged, "x"), "c");
    ck_assert_str_eq(yaml_text(merged, "y"), "a");
    ck_assert_str_eq(yaml_text(merged, "z"), "b");
    ck_assert_uint_eq(yaml_get(root, "a")->count, 2);
}

TEST(booleans_are_strict)
{
    const struct yaml_node *root = load("{a: Yes, b: 'off', c: flase, d: 1, e: []}")->first;
    bool value = false;

    ck_assert(yaml_to_bool(yaml_get(root, "a"), &value) && value);
    ck_assert(yaml_to_bool(yaml_get(root, "b"), &value) && !value);
    ck_assert(!yaml_to_bool(yaml_get(root, "c"), &value));
    ck_assert(!yaml_to_bool(yaml_get(root, "d"), &value));
    ck_assert(!yaml_to_bool(yaml_get(root, "e"), &value));
}

TEST(json_keeps_the_types_and_the_spelling)
{
    const cJSON *json =
        yaml_to_json(&arena, load("{n: 1.50, q: '2', t: true, m: 500m, l: [a, ~]}")->first);
    char *text = cJSON_PrintUnformatted(json);

    ck_assert_str_eq(text, "{\"n\":1.5,\"q\":\"2\",\"t\":true,\"m\":\"500m\",\"l\":[\"a\",null]}");
    ck_assert_str_eq(json_string(json, "n"), "1.50");
    cJSON_free(text);
}

static const struct {
    const char *text;
    const char *error;
} bad_texts[] = {
    {"a: 1\nb: 2\na: 3", "f:3: the key \"a\" is already set on line 1"},
    {"a:\n\tb: 1", "(indent with spaces, not tabs)"},
    {"a:\n  b: 1\n\tc: 1", "f:3: invalid YAML"},
    {"```yaml\na: 1\n```", "(remove the ``` lines)"},
    {"x:\xC2\xA0y\nz: 1", "no-break space"},
    {"// note\n{\n\"a\": 1}", "(begin a comment with #)"},
    {"apiVersion: v1\napiVersion: v1", "on line 1 (put --- between documents)"},
    {"a: 1\nb: \xFF", "f:2: invalid YAML"},
    {"a: \"x\\0y\"", "f:1: a value holds a NUL"},
    {"a: &a [*a]", "f:1: no anchor &a"},
    {"a: &a 1\n---\nb: *a", "f:3: no anchor &a"},
    {"[a]: 1", "f:1: a key must be text"},
    {"<<: 1", "f:1: << takes a map"},
    {"<<: {}\n<<: {}", "f:2: a second <<"},
};

TEST_LOOP(an_error_gives_its_line, LENGTH(bad_texts))
{
    ck_assert_ptr_null(load(bad_texts[_i].text));
    ck_assert_contains(error.text, bad_texts[_i].error);
}

TEST(depth_aliases_and_memory_are_bounded)
{
    char deep[1000] = "";
    struct buffer bomb = {0};

    ck_assert_ptr_null(load(memset(deep, '[', sizeof deep - 1)));
    ck_assert_contains(error.text, "nested more than 64 deep");

    buffer_puts(&bomb, "- &0 x\n");
    for (int level = 1; level < 40; level++) {
        buffer_printf(&bomb, "- &%d [*%d, *%d]\n", level, level - 1, level - 1);
    }
    ck_assert_ptr_null(load(buffer_text(&bomb)));
    ck_assert_contains(error.text, "aliases expand to more than");
    buffer_free(&bomb);

    arena_free(&arena);
    arena.limit = 300;
    ck_assert_ptr_null(load("[a, b, c, d, e, f]"));
    ck_assert_contains(error.text, "more memory than is allowed");
}
