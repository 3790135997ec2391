/* Shared, counted strings: a cluster repeats the same few names thousands of times. Thread-safe. */
#ifndef SLICEWISE_BASE_INTERN_H
#define SLICEWISE_BASE_INTERN_H

#include <stddef.h>

/* Each returns the one copy, to be released. Bytes are aligned as a size_t is. */
const char *intern(const char *text);
const void *intern_bytes(const void *bytes, size_t length);

/* Both take what those returned, or NULL. */
const void *intern_retain(const void *text);
void intern_release(const void *text);

#endif
