#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "scratch.h"
#include "suite.h"

#define BYTES(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

static struct buffer text;
static struct error error;

static const struct span encodings[] = {
    BYTES("a\xC3\xA9"),
    BYTES("\xEF\xBB\xBF\x61\xC3\xA9"),
    BYTES("\xFF\xFE\x61\0\xE9\0"),
    BYTES("\xFE\xFF\0a\0\xE9"),
};

TEST_LOOP(every_encoding_reads_as_utf8, LENGTH(encodings))
{
    const char *path = scratch_write_bytes("file", encodings[_i].start, encodings[_i].length);

    buffer_puts(&text, "replaced");
    ck_assert(file_read_text(path, &text, &error));
    ck_assert_str_eq(buffer_text(&text), "a\xC3\xA9");
}

TEST(broken_utf16_is_an_error)
{
    ck_assert(!file_read_text(scratch_write("file", "\xFF\xFE\x61"), &text, &error));
    ck_assert_contains(error.text, "file: begins as UTF-16");
}

TEST_LOOP(utf16_without_its_mark_is_not_guessed_at, 2)
{
    ck_assert(!file_read_text(scratch_write_bytes("file", _i ? "a\0" : "\0a", 2), &text, &error));
    ck_assert_contains(error.text, "file: expected UTF-8, or UTF-16 with a byte order mark");
}

TEST(a_file_may_be_empty_or_reach_the_limit_but_not_pass_it)
{
    text.limit = 4;
    ck_assert(file_read_text(scratch_write("file", ""), &text, &error));
    ck_assert(file_read_text(scratch_write("file", "1234"), &text, &error));
    ck_assert(!file_read_text(scratch_write("file", "12345"), &text, &error));
    ck_assert_contains(error.text, "file: larger than the limit of 4 bytes");
}

TEST(errors_name_the_path)
{
    ck_assert(!file_read_text(scratch_path("absent"), &text, &error));
    ck_assert_contains(error.text, "/absent: No such file");
    ck_assert(!file_read_text(scratch_directory(), &text, &error));
    ck_assert_str_eq(error.text, scratch_format("%s: Is a directory", scratch_directory()));
}

static const char *const unexpanded_paths[] = {"~/absent", "folder/~/absent", "$HOME/absent"};

TEST_LOOP(a_path_meant_for_a_shell_is_pointed_out, LENGTH(unexpanded_paths))
{
    ck_assert(!file_read_text(unexpanded_paths[_i], &text, &error));
    ck_assert_contains(error.text, "only a shell expands ~ and $");
}

TEST(a_compressed_file_is_named_as_such)
{
    ck_assert(!file_read_text(scratch_write("file", "\x1F\x8B\x08"), &text, &error));
    ck_assert_contains(error.text, "file: compressed with gzip");
}

TEST(a_dash_is_standard_input)
{
    ck_assert_ptr_nonnull(freopen(scratch_write("file", "piped"), "r", stdin));
    ck_assert(file_read_text("-", &text, &error));
    ck_assert_str_eq(buffer_text(&text), "piped");
}
