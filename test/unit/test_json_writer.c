#include <math.h>

#include "base/json_writer.h"
#include "suite.h"

static struct buffer text;
static struct json_writer json = {.output = &text};

TEST(commas_stand_only_between_values)
{
    buffer_puts(&text, "A=");
    json_begin_array(&json, NULL);
    json_begin_object(&json, NULL);
    json_put_optional(&json, "absent", NULL);
    json_begin_array(&json, "a");
    json_end_array(&json);
    json_put_encoded(&json, "b", span_of("{}"));
    json_end_object(&json);
    json_break_line(&json);
    json_put_bool(&json, NULL, true);
    buffer_puts(json_begin_value(&json, NULL), "1");
    json_break_line(&json);
    json_end_array(&json);
    ck_assert_str_eq(buffer_text(&text), "A=[{\"a\":[],\"b\":{}},\ntrue,1\n]");
}

TEST(keys_and_texts_are_escaped_and_missing_texts_are_null)
{
    json_put_string(&json, "\"", "\\\n\xFF");
    json_put_string(&json, NULL, "");
    json_put_string(&json, NULL, NULL);
    json_put_nonempty(&json, NULL, "");
    json_put_base64(&json, NULL, span_of("ab"));
    ck_assert_str_eq(buffer_text(&text), "\"\\\"\":\"\\\\\\u000a\\ufffd\",\"\",null,null,\"YWI=\"");
}

TEST(numbers_keep_their_precision_and_are_null_unless_finite)
{
    json_put_integer(&json, NULL, INT64_MIN);
    json_put_unsigned(&json, NULL, UINT64_MAX);
    json_put_fixed(&json, NULL, 0.5, 4);
    json_put_number(&json, NULL, 2.0 / 3, 3);
    json_put_fixed(&json, NULL, INFINITY, 4);
    json_put_number(&json, NULL, NAN, 3);
    ck_assert_str_eq(buffer_text(&text),
                     "-9223372036854775808,18446744073709551615,0.5000,0.667,null,null");
}
