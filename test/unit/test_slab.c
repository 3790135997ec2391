#include <string.h>

#include "base/slab.h"
#include "suite.h"

enum {
    OBJECT_BYTES = 1000,
    OBJECTS = 5000, /* several chunks of the largest size */
};

TEST(objects_do_not_overlap)
{
    static unsigned char *objects[OBJECTS];
    struct slab slab = {0};
    int intact = 0;

    for (int i = 0; i < OBJECTS; i++) {
        objects[i] = memset(slab_take(&slab, OBJECT_BYTES), i % 251, OBJECT_BYTES);
    }
    for (int i = 0; i < OBJECTS; i++) {
        intact += objects[i][0] == i % 251 && objects[i][OBJECT_BYTES - 1] == i % 251;
    }
    ck_assert_int_eq(intact, OBJECTS);
    slab_free(&slab);
}

TEST(memory_that_is_given_back_is_taken_again_and_zeroed)
{
    static const char zeros[OBJECT_BYTES];
    struct slab slab = {0};
    void *first = memset(slab_take(&slab, OBJECT_BYTES), 1, OBJECT_BYTES);

    slab_give_back(&slab, first, OBJECT_BYTES);
    ck_assert_ptr_eq(slab_take(&slab, OBJECT_BYTES), first);
    ck_assert_mem_eq(first, zeros, OBJECT_BYTES);
    ck_assert_ptr_ne(slab_take(&slab, OBJECT_BYTES), first);
    slab_free(&slab);
}
