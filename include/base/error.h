/* A failure described for a person. Functions that can fail return false or NULL and fill one in.
 */
#ifndef SLICEWISE_BASE_ERROR_H
#define SLICEWISE_BASE_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

struct error {
    char text[512];
};

/* Longer texts are cut. The arguments may include error->text, to add context to it. */
void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* For `return FAIL(error, "...")`. */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)

#endif
