#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "policy/model/quantity.h"

struct amount_text size_text(int64_t bytes)
{
    struct amount_text size;

    if (bytes < GIBIBYTE) {
        snprintf(size.text, sizeof size.text, "%" PRId64 "Mi", bytes / MEBIBYTE);
    } else {
        snprintf(size.text, sizeof size.text, "%.12gGi",
                 floor((double)bytes / (double)GIBIBYTE * 10) / 10);
    }
    return size;
}

struct amount_text duration_text(int64_t seconds)
{
    static const struct {
        int64_t seconds;
        char letter;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
    const size_t last = sizeof units / sizeof *units - 1;
    struct amount_text duration;
    size_t unit = 0;

    while (unit < last && seconds < units[unit].seconds) {
        unit++;
    }
    const int64_t whole = seconds / units[unit].seconds;
    const int rest =
        unit + 1 < last ? (int)(seconds % units[unit].seconds / units[unit + 1].seconds) : 0;

    if (rest > 0) {
        snprintf(duration.text, sizeof duration.text, "%" PRId64 "%c%d%c", whole,
                 units[unit].letter, (unsigned char)rest, units[unit + 1].letter);
    } else {
        snprintf(duration.text, sizeof duration.text, "%" PRId64 "%c", whole, units[unit].letter);
    }
    return duration;
}
