#include "base/yaml_edit.h"
#include "suite.h"

static const struct {
    const char *line;
    const char *comment;
} lines[] = {
    {"a: b  # c", "# c"},           {"a: b#c", NULL},          {"a: \"b \\\" # c\"", NULL},
    {"a: 'b '' # c' # d", "# d"},   {"a: &x \"b # c\"", NULL}, {"a: [b, \"c # d\"] # e", "# e"},
    {"a: {\"b\":\"c # d\"}", NULL}, {"a: b,\"c # d", "# d"},   {"a: the '90s # b", "# b"},
};

TEST_LOOP(a_comment_is_told_from_a_string, LENGTH(lines))
{
    struct arena arena = {0};
    struct yaml_file file;
    struct error error;

    ck_assert(yaml_file_read(&arena, "file", span_of(lines[_i].line), &file, &error));
    ck_assert_pstr_eq(file.root->first->beside, lines[_i].comment);
    arena_free(&arena);
}

TEST(an_empty_map_is_written_as_one)
{
    struct arena arena = {0};
    struct buffer output = {0};
    struct yaml_file file;
    struct error error;

    ck_assert(yaml_file_read(&arena, "file", span_of("# none\n{}\n"), &file, &error));
    yaml_file_write(&file, &output);
    ck_assert_str_eq(buffer_text(&output), "# none\n{}\n");
    buffer_free(&output);
    arena_free(&arena);
}

TEST(a_key_that_would_not_read_back_is_refused)
{
    struct arena arena = {0};
    struct yaml_file file;
    struct error error;
    const char *text = arena_printf(&arena, "a:\n  ? k%01024d\n  : b\n", 0);

    ck_assert(!yaml_file_read(&arena, "file", span_of(text), &file, &error));
    ck_assert_ptr_nonnull(strstr(error.text, "file:2: expected a key of under 1024 bytes"));
    arena_free(&arena);
}

TEST(an_alias_is_edited_apart_from_its_anchor)
{
    struct arena arena = {0};
    struct buffer output = {0};
    struct yaml_file file;
    struct error error;
    const char *text = "a: &a\n  b:\n    c: 1  # one\nd: *a\ne: {<<: *a}\n";

    ck_assert(yaml_file_read(&arena, "file", span_of(text), &file, &error));
    yaml_set_literal(&arena, yaml_member(yaml_member(file.root, "d"), "b"), "c", "2");
    yaml_set_literal(&arena, yaml_member(yaml_member(file.root, "e"), "b"), "c", "3");
    yaml_file_write(&file, &output);
    ck_assert_str_eq(buffer_text(&output),
                     "a:\n  b:\n    c: 1  # one\nd:\n  b:\n    c: 2\ne:\n  b:\n    c: 3\n");
    buffer_free(&output);
    arena_free(&arena);
}
