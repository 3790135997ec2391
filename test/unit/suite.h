/* Each test file declares its tests with TEST and joins the run by being linked. */
#ifndef SLICEWISE_TEST_SUITE_H
#define SLICEWISE_TEST_SUITE_H

#include <check.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

void register_test(const char *file, const TTest *test, int repeats);

/* A test that runs `repeats` times, with Check's loop index _i counting from 0. */
#define TEST_LOOP(name, repeats)                                                                   \
    static void name##_body(int _i);                                                               \
    START_TEST(name)                                                                               \
    {                                                                                              \
        name##_body(_i);                                                                           \
    }                                                                                              \
    END_TEST                                                                                       \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        register_test(__FILE__, name, repeats);                                                    \
    }                                                                                              \
    static void name##_body(__attribute__((unused)) int _i)

#define TEST(name) TEST_LOOP(name, 1)

#define ck_assert_contains(text, part)                                                             \
    ck_assert_msg(strstr(text, part) != NULL, "\"%s\" lacks \"%s\"", text, part)

#endif
