#include "base/counted.h"

#include <stdatomic.h>

#include "policy/model/memory.h"

struct header {
    destructor *destroy;
    atomic_size_t references;
};

static struct header *header_of(const void *object)
{
    return (struct header *)object - 1;
}

void *counted_new(size_t size, destructor *destroy)
{
    struct header *header = xcalloc(1, sizeof *header + size);

    header->destroy = destroy;
    atomic_init(&header->references, 1);
    return header + 1;
}

const void *counted_retain(const void *object)
{
    if (object) {
        header_of(object)->references++;
    }
    return object;
}

void counted_release(const void *object)
{
    if (!object || --header_of(object)->references > 0) {
        return;
    }
    if (header_of(object)->destroy) {
        header_of(object)->destroy((void *)object);
    }
    free(header_of(object));
}

bool counted_is_alone(const void *object)
{
    return header_of(object)->references == 1;
}
