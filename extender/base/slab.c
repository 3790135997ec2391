#include "base/slab.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "asan.h"

#ifdef HAS_ASAN
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

enum {
    CACHE_LINE_BYTES = 64,
    FIRST_CHUNK_BYTES = 32 * 1024,
    CHUNK_GROWTH = 8,
    HUGE_PAGE_BYTES = FIRST_CHUNK_BYTES * CHUNK_GROWTH * CHUNK_GROWTH,
};

struct slab_chunk {
    struct slab_chunk *older;
    size_t size; /* with this header */
    size_t used; /* of `bytes` */
    alignas(CACHE_LINE_BYTES) unsigned char bytes[];
};

struct slab_spare {
    struct slab_spare *next;
};

static struct slab_chunk *add_chunk(struct slab *slab)
{
    size_t size = slab->chunks ? slab->chunks->size * CHUNK_GROWTH : FIRST_CHUNK_BYTES;

    size = size < HUGE_PAGE_BYTES ? size : HUGE_PAGE_BYTES;
    struct slab_chunk *chunk = aligned_alloc(size, size);
    if (!chunk) {
        return NULL;
    }
    if (size == HUGE_PAGE_BYTES) {
        madvise(chunk, size, MADV_HUGEPAGE); /* only a wish */
    }
    *chunk = (struct slab_chunk){.older = slab->chunks, .size = size};
    slab->chunks = chunk;
    return chunk;
}

static void *carve(struct slab *slab, size_t size)
{
    size_t padded = (size + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
    struct slab_chunk *chunk = slab->chunks;

    if (!chunk || sizeof *chunk + chunk->used + padded > chunk->size) {
        chunk = add_chunk(slab);
    }
    if (!chunk) {
        return NULL;
    }
    chunk->used += padded;
    return chunk->bytes + chunk->used - padded;
}

void *slab_take(struct slab *slab, size_t size)
{
    void *object = slab->spares;

    if (object) {
        ASAN_UNPOISON_MEMORY_REGION(object, size);
        slab->spares = slab->spares->next;
    } else {
        object = carve(slab, size);
    }
    return object ? memset(object, 0, size) : NULL;
}

void slab_give_back(struct slab *slab, void *object, size_t size)
{
    struct slab_spare *spare = object;

    spare->next = slab->spares;
    slab->spares = spare;
    ASAN_POISON_MEMORY_REGION(object, size);
}

void slab_free(struct slab *slab)
{
    while (slab->chunks) {
        struct slab_chunk *older = slab->chunks->older;

        free(slab->chunks);
        slab->chunks = older;
    }
    slab->spares = NULL;
}
