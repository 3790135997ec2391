/* Objects that several owners share, and that the last one frees. Thread-safe. */
#ifndef SLICEWISE_BASE_COUNTED_H
#define SLICEWISE_BASE_COUNTED_H

#include <stdbool.h>
#include <stddef.h>

/* Releases what the object owns. */
typedef void destructor(void *object);

/* A zeroed object with one reference, aligned as a pointer is. `destroy` may be NULL. */
__attribute__((returns_nonnull)) void *counted_new(size_t size, destructor *destroy);

/* Both take NULL. */
const void *counted_retain(const void *object);
void counted_release(const void *object);

/* The caller's is the only reference, so it may change the object. */
bool counted_is_alone(const void *object);

#endif
