#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

int64_t clock_monotonic_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_monotonic_ms(void)
{
    return clock_monotonic_us() / 1000;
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

/* Adds one amount with its unit. Returns the text after them, or NULL. */
static const char *take_duration_part(const char *text, double *milliseconds)
{
    static const struct {
        const char *name;
        double milliseconds;
    } units[] = {{"ns", 1e-6}, {"us", 1e-3}, {"\xC2\xB5s", 1e-3}, {"ms", 1},
                 {"s", 1e3},   {"m", 6e4},   {"h", 36e5}};
    char *unit = NULL;
    double amount = strtod(text, &unit);

    /* strtod alone would take "inf" and "0x10". */
    if (unit == text || unit != text + strspn(text, "0123456789.")) {
        return NULL;
    }
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        size_t length = strlen(units[i].name);

        if (strncmp(unit, units[i].name, length) == 0) {
            *milliseconds += amount * units[i].milliseconds;
            return unit + length;
        }
    }
    return NULL;
}

bool clock_parse_duration(const char *text, double *milliseconds)
{
    *milliseconds = 0;
    if (strcmp(text, "0") == 0) {
        return true;
    }
    do {
        text = take_duration_part(text, milliseconds);
    } while (text && *text);
    return text != NULL;
}
