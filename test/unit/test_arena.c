#include <stdint.h>
#include <string.h>

#include "policy/model/arena.h"
#include "suite.h"

TEST(allocations_keep_their_contents_as_the_arena_grows)
{
    struct arena arena = {0};
    int *blocks[1000];

    for (int i = 0; i < LENGTH(blocks); i++) {
        blocks[i] = ARENA_NEW(&arena, int, (size_t)i + 1);
        ck_assert_int_eq(blocks[i][i], 0);
        blocks[i][0] = blocks[i][i] = i;
    }
    for (int i = 0; i < LENGTH(blocks); i++) {
        ck_assert(blocks[i][0] == i && blocks[i][i] == i);
    }
    arena_free(&arena);
}

TEST(the_limit_holds_and_a_reset_restores_the_room)
{
    struct arena arena = {.limit = 64};

    ck_assert_ptr_nonnull(arena_alloc(&arena, 64));
    ck_assert(!arena.exhausted);
    ck_assert_ptr_null(arena_strdup(&arena, ""));
    ck_assert(arena.exhausted);
    arena_reset(&arena);
    ck_assert(!arena.exhausted);
    ck_assert_ptr_null(arena_printf(&arena, "%064d", 0));
    ck_assert_ptr_nonnull(arena_alloc(&arena, 64));
    arena_free(&arena);
    ck_assert_uint_eq(arena.limit, 64);
}

TEST(sizes_that_overflow_are_refused)
{
    struct arena arena = {.limit = SIZE_MAX / 2};

    ck_assert_ptr_null(arena_alloc(&arena, SIZE_MAX));
    ck_assert_ptr_null(arena_calloc(&arena, SIZE_MAX / 8 + 2, 8));
    ck_assert_ptr_null(arena_strndup(&arena, "", SIZE_MAX));
}

TEST(strings_are_copied_and_terminated)
{
    struct arena arena = {0};

    ck_assert_str_eq(arena_strndup(&arena, "abcdef", 3), "abc");
    ck_assert_str_eq(arena_printf(&arena, "%s/%d", "a", 10), "a/10");
    arena_free(&arena);
}
