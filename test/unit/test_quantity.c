#include "policy/model/quantity.h"
#include "suite.h"

static const struct {
    const char *text;
    int64_t units;
    int64_t thousandths;
} valid[] = {
    {"0", 0, 0},
    {"1", 1, 1000},
    {"+1", 1, 1000},
    {"01", 1, 1000},
    {"1.", 1, 1000},
    {".5", 1, 500},
    {"-1.5", -2, -1500},
    {"1k", 1000, 1000000},
    {"1e3", 1000, 1000000},
    {"1E3", 1000, 1000000},
    {"1e-3", 1, 1},
    {"1.500k", 1500, 1500000},
    {"1E", 1000000000000000000, INT64_MAX},
    {"40020m", 41, 40020},
    {"1n", 1, 1},
    {"1500u", 1, 2},
    {"0.1Ki", 103, 102400},
    {"1.5Gi", 1610612736, 1610612736000},
    {"527910868Ki", 540580728832, 540580728832000},
    {"7Ei", INT64_C(7) << 60, INT64_MAX},
    {"8Ei", INT64_MAX, INT64_MAX},
    {"9223372036854775807", INT64_MAX, INT64_MAX},
    {"1e99999999999999999999", INT64_MAX, INT64_MAX},
    {"0e999", 0, 0},
    {"1e-999", 1, 1},
    {"1.0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"
     "000000000000000000001",
     2, 1001},
};

TEST_LOOP(quantities_follow_the_grammar, LENGTH(valid))
{
    int64_t value = 0;

    ck_assert(quantity_parse(valid[_i].text, &value));
    ck_assert_int_eq(value, valid[_i].units);
    ck_assert(quantity_parse_milli(valid[_i].text, &value));
    ck_assert_int_eq(value, valid[_i].thousandths);
}

static const char *const invalid[] = {"",   "1K",  "1 ",  " 1",    "Gi",   ".",  "1.2.3",
                                      "1e", "1e+", "1gi", "1e1.5", "1GiB", "--1"};

TEST_LOOP(other_text_is_no_quantity, LENGTH(invalid))
{
    int64_t value = 0;

    ck_assert(!quantity_parse(invalid[_i], &value));
}

TEST(counts_are_plain_digits)
{
    int32_t count = 0;

    ck_assert(count_parse("2147483647", &count));
    ck_assert_int_eq(count, INT32_MAX);
    ck_assert(!count_parse("2147483648", &count));
    ck_assert(!count_parse("1k", &count));
    ck_assert(!count_parse("-1", &count));
    ck_assert(!count_parse("", &count));
}

static const struct {
    const char *text;
    double milliseconds; /* -1 if it is no duration */
} durations[] = {
    {"0", 0},       {"1.5s", 1500},        {"1h1m1s1ms", 3661001},
    {"500us", 0.5}, {"500\xC2\xB5s", 0.5}, {"", -1},
    {"2", -1},      {"1s0", -1},           {"s", -1},
    {"2 s", -1},    {"-1s", -1},           {"infs", -1},
    {"1e3s", -1},   {"2sec", -1},
};

TEST_LOOP(durations_read_as_in_go, LENGTH(durations))
{
    double milliseconds = 0;
    bool is_read = duration_parse(durations[_i].text, &milliseconds);

    ck_assert_double_eq_tol(is_read ? milliseconds : -1, durations[_i].milliseconds, 1e-9);
}
