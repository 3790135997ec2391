/* Time. Every deadline uses the monotonic clock, so that a jump of the wall clock harms nothing. */
#ifndef SLICEWISE_BASE_CLOCK_H
#define SLICEWISE_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

int64_t clock_monotonic_ms(void);
int64_t clock_monotonic_us(void);

/* The processor time that this thread has used. */
int64_t clock_thread_cpu_us(void);

struct timestamp {
    char text[48];
};

/* The wall clock in RFC 3339, with milliseconds. */
struct timestamp clock_timestamp(void);

/* Seconds since the epoch, in RFC 3339. */
struct timestamp clock_format(int64_t seconds);

/* Reads an RFC 3339 time, such as 2026-01-31T12:00:00Z, as whole seconds since the epoch. */
bool clock_parse_rfc3339(const char *text, int64_t *seconds);

#endif
