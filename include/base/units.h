/* Sizes and durations, for people. */
#ifndef SLICEWISE_BASE_UNITS_H
#define SLICEWISE_BASE_UNITS_H

#include <stdint.h>

struct amount_text {
    char text[32];
};

/* "512Mi" or "21.4Gi", rounded down. */
struct amount_text size_text(int64_t bytes);

/* In at most two units, rounded down, like an age in kubectl: "45s", "3h20m" or "7d". */
struct amount_text duration_text(int64_t seconds);

#endif
