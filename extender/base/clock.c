#include "base/clock.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

static int64_t read_us(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_monotonic_us(void)
{
    return read_us(CLOCK_MONOTONIC);
}

int64_t clock_thread_cpu_us(void)
{
    return read_us(CLOCK_THREAD_CPUTIME_ID);
}

int64_t clock_monotonic_ms(void)
{
    return clock_monotonic_us() / 1000;
}

struct timestamp clock_timestamp(void)
{
    struct timestamp stamp;
    struct timespec now;
    struct tm utc;

    clock_gettime(CLOCK_REALTIME, &now);
    size_t length =
        strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &utc));
    snprintf(stamp.text + length, sizeof stamp.text - length, ".%03ldZ", now.tv_nsec / 1000000);
    return stamp;
}

struct timestamp clock_format(int64_t seconds)
{
    const time_t time = (time_t)seconds;
    struct timestamp stamp;
    struct tm utc;

    strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&time, &utc));
    return stamp;
}

bool clock_parse_rfc3339(const char *text, int64_t *seconds)
{
    struct tm time = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &time);

    if (rest && *rest == '.') {
        rest += 1 + strspn(rest + 1, "0123456789");
    }
    rest = rest ? strptime(rest, "%z", &time) : NULL;
    if (!rest || *rest != '\0') {
        return false;
    }
    long offset = time.tm_gmtoff; /* timegm clears it */
    *seconds = (int64_t)timegm(&time) - offset;
    return true;
}
