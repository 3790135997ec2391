/* Shared, counted strings: a cluster repeats the same few names thousands of times. Thread-safe. */
#ifndef SLICEWISE_BASE_INTERN_H
#define SLICEWISE_BASE_INTERN_H

/* Returns the one copy of `text`, to be released; NULL if memory runs out. */
const char *intern(const char *text);

/* Both take an interned string, or NULL. */
const char *intern_retain(const char *text);
void intern_release(const char *text);

#endif
