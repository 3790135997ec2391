#include "policy/model/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "policy/model/asan.h"
#include "policy/model/memory.h"

enum {
    FIRST_BLOCK_BYTES = 256,
    LARGEST_KEPT_BLOCK_BYTES = 2 * 1024 * 1024,
};

/* Under AddressSanitizer each allocation gets a block of its own, so that overruns still show. */
#ifdef HAS_ASAN
static const bool share_blocks = false;
#else
static const bool share_blocks = true;
#endif

struct arena_block {
    struct arena_block *older;
    size_t size;
    size_t used;
    alignas(max_align_t) unsigned char bytes[];
};

static size_t next_block_size(const struct arena *arena, size_t needed)
{
    size_t size = arena->blocks ? arena->blocks->size * 2 : FIRST_BLOCK_BYTES;

    if (size > LARGEST_KEPT_BLOCK_BYTES) {
        size = LARGEST_KEPT_BLOCK_BYTES;
    }
    return share_blocks && size > needed ? size : needed;
}

static void make_room(struct arena *arena, size_t size)
{
    if (arena->blocks && arena->blocks->size - arena->blocks->used >= size) {
        return;
    }
    size_t block_size = next_block_size(arena, size);
    struct arena_block *block = allocated(malloc(sizeof *block + block_size));

    *block = (struct arena_block){.older = arena->blocks, .size = block_size};
    arena->blocks = block;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    const size_t alignment = share_blocks ? alignof(max_align_t) : 1;
    size_t limit = arena->limit ? arena->limit : SIZE_MAX / 2;
    size_t padded = (size + alignment - 1) / alignment * alignment;

    if (size > limit || arena->allocated + padded > limit) {
        if (!arena->limit) {
            out_of_memory();
        }
        arena->exhausted = true;
        return NULL;
    }
    make_room(arena, padded);
    void *memory = arena->blocks->bytes + arena->blocks->used;
    arena->blocks->used += padded;
    arena->allocated += padded;
    return memory;
}

void *arena_calloc(struct arena *arena, size_t count, size_t size)
{
    bool overflows = size != 0 && count > SIZE_MAX / size;
    void *memory = arena_alloc(arena, overflows ? SIZE_MAX : count * size);

    return memory ? memset(memory, 0, count * size) : NULL;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length < SIZE_MAX ? length + 1 : SIZE_MAX);

    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    size_t size = length < 0 ? SIZE_MAX : (size_t)length + 1;
    char *text = arena_alloc(arena, size);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

void arena_take_over(struct arena *arena, struct arena *other)
{
    struct arena_block **end = &other->blocks;

    while (*end) {
        end = &(*end)->older;
    }
    *end = arena->blocks;
    arena->blocks = other->blocks;
    arena->allocated += other->allocated;
    *other = (struct arena){.limit = other->limit};
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->blocks;

    if (!share_blocks || !kept || kept->size > LARGEST_KEPT_BLOCK_BYTES) {
        arena_free(arena);
        return;
    }
    arena->blocks = kept->older;
    arena_free(arena);
    *kept = (struct arena_block){.size = kept->size};
    arena->blocks = kept;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *older = arena->blocks->older;
        free(arena->blocks);
        arena->blocks = older;
    }
    *arena = (struct arena){.limit = arena->limit};
}
