/* Memory that is allocated piecemeal and freed at once. Not thread-safe. */
#ifndef SLICEWISE_POLICY_MODEL_ARENA_H
#define SLICEWISE_POLICY_MODEL_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* A zeroed arena is empty and has no limit. */
struct arena {
    struct arena_block *blocks;
    size_t limit;     /* bytes that may be handed out; 0 for no limit */
    size_t allocated; /* bytes handed out since the last reset */
    bool exhausted;   /* the limit has been reached since the last reset */
};

/* Each returns NULL when the limit is reached, and so never for an arena without one. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_calloc(struct arena *arena, size_t count, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
__attribute__((format(printf, 2, 3))) char *arena_printf(struct arena *arena, const char *format,
                                                         ...);

#define ARENA_NEW(arena, type, count) ((type *)arena_calloc(arena, count, sizeof(type)))

/* Empties `other`, whose allocations now last as long as the arena's. No limit is checked. */
void arena_take_over(struct arena *arena, struct arena *other);

/* Both end every allocation. A reset keeps one block of modest size for the next use. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
