/* Allocation that cannot fail: without memory, the process ends with one line on standard error.
 * Whatever a request or a file can make large is held to a limit before it gets here. */
#ifndef SLICEWISE_POLICY_MODEL_MEMORY_H
#define SLICEWISE_POLICY_MODEL_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

_Noreturn void out_of_memory(void);

/* Returns `memory`, the result of a library's own allocation, unless it is NULL. */
__attribute__((returns_nonnull)) void *allocated(void *memory);

/* Neither returns NULL, even for no items. Release with free. */
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *items, size_t count, size_t size);

#define NEW(type, count) ((type *)xcalloc(count, sizeof(type)))

#endif
