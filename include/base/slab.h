/* Objects of one size, side by side in memory. A loop that visits thousands of them in random order
 * is otherwise held up by finding each one's page. Not thread-safe. */
#ifndef SLICEWISE_BASE_SLAB_H
#define SLICEWISE_BASE_SLAB_H

#include <stddef.h>

/* A zeroed slab is empty. */
struct slab {
    struct slab_chunk *chunks;
    struct slab_spare *spares;
};

/* Returns a zeroed object, or NULL. `size` is the same in every call, and at most 16 KiB. */
void *slab_take(struct slab *slab, size_t size);

/* Keeps the object's memory for a later slab_take. */
void slab_give_back(struct slab *slab, void *object, size_t size);

/* Ends every object. */
void slab_free(struct slab *slab);

#endif
