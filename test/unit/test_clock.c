#include <unistd.h>

#include "base/clock.h"
#include "suite.h"

static const struct {
    const char *text;
    int64_t seconds;
} times[] = {
    {"1970-01-01T00:00:00Z", 0},
    {"2001-09-09T01:46:40Z", 1000000000},
    {"2001-09-09T01:46:40.999999999Z", 1000000000},
    {"2001-09-09T07:16:40+05:30", 1000000000},
    {"2001-09-08T17:46:40-08:00", 1000000000},
    {"2038-01-19T03:14:08Z", INT64_C(1) << 31},
};

TEST_LOOP(rfc3339_times_are_read, LENGTH(times))
{
    int64_t seconds = -1;

    ck_assert(clock_parse_rfc3339(times[_i].text, &seconds));
    ck_assert_int_eq(seconds, times[_i].seconds);
}

static const char *const not_times[] = {
    "", "2001-09-09", "2001-09-09T01:46:40", "2001-13-09T01:46:40Z", "2001-09-09T01:46:40Z!",
};

TEST_LOOP(other_texts_are_not_times, LENGTH(not_times))
{
    int64_t seconds = 0;

    ck_assert(!clock_parse_rfc3339(not_times[_i], &seconds));
}

TEST(both_monotonic_clocks_advance_in_their_units)
{
    int64_t start_ms = clock_monotonic_ms();

    usleep(20000);
    int64_t end_ms = clock_monotonic_ms();
    ck_assert_int_ge(end_ms - start_ms, 20);
    ck_assert_int_ge(clock_monotonic_us(), end_ms * 1000);
}
