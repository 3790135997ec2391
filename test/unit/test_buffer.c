#include <string.h>

#include "base/buffer.h"
#include "suite.h"

static const struct {
    const char *text;
    const char *json;
} strings[] = {
    {"plain", "\"plain\""},
    {"a\"b\\c", "\"a\\\"b\\\\c\""},
    {"line\n\x1b[31m", "\"line\\u000a\\u001b[31m\""},
    {"caf\xc3\xa9 \xf0\x9f\x98\x80", "\"caf\xc3\xa9 \xf0\x9f\x98\x80\""},
    {"\xc2\x9b", "\"\\u009b\""},
    {"cut \xe2\x82", "\"cut \\ufffd\\ufffd\""},
    {"\xc0\xaf", "\"\\ufffd\\ufffd\""},
    {"\xEF\xBF\xBE\xEF\xBF\xBF", "\"\\ufffe\\uffff\""},
};

TEST_LOOP(json_strings_are_escaped, LENGTH(strings))
{
    struct buffer buffer = {0};

    buffer_put_json(&buffer, strings[_i].text);
    ck_assert_str_eq(buffer_text(&buffer), strings[_i].json);
    buffer_free(&buffer);
}

TEST(a_buffer_remembers_passing_its_limit)
{
    struct buffer buffer = {.limit = 4};

    buffer_puts(&buffer, "abc");
    buffer_printf(&buffer, "%d", 12);
    buffer_putc(&buffer, 'd');
    ck_assert(buffer.failed);
    ck_assert_str_eq(buffer_text(&buffer), "abc");
    buffer_free(&buffer);
}
