#include "policy/model/memory.h"

#include <stdio.h>

_Noreturn void out_of_memory(void)
{
    fputs("slicewise: out of memory\n", stderr);
    _Exit(EXIT_FAILURE);
}

void *allocated(void *memory)
{
    if (!memory) {
        out_of_memory();
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return allocated(count > 0 && size > 0 ? calloc(count, size) : malloc(1));
}

void *xreallocarray(void *items, size_t count, size_t size)
{
    return allocated(reallocarray(items, count > 0 ? count : 1, size));
}
