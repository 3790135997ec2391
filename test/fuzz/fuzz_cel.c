/* Device selectors, against the laws of logic, and their patterns against the C library's. */
#include <regex.h>
#include <stdlib.h>

#include "../unit/cel_device.h"
#include "fuzz.h"

/* The C library's time grows steeply with a pattern's length. */
enum {
    LONGEST_PATTERN = 16
};

static bool agree(enum cel_result a, enum cel_result b)
{
    return a == b || a == CEL_UNKNOWN || b == CEL_UNKNOWN;
}

static void check_selector(struct arena *arena, const char *text)
{
    static const enum cel_result opposite[] = {CEL_TRUE, CEL_FALSE, CEL_ERROR};
    enum cel_result result = evaluate_on_sample(text);

    if (result != CEL_UNKNOWN) {
        REQUIRE(agree(evaluate_on_sample(arena_printf(arena, "!(%s\n)", text)), opposite[result]));
        REQUIRE(agree(evaluate_on_sample(arena_printf(arena, "(%s\n) || false", text)), result));
        REQUIRE(agree(evaluate_on_sample(arena_printf(arena, "(%s\n) && false", text)), CEL_FALSE));
    }
}

/* Whether RE2 and POSIX mean the same by it. The C library errs on anchors in repeated groups. */
static bool is_also_posix(const char *pattern)
{
    return strlen(pattern) <= LONGEST_PATTERN && !pattern[strspn(pattern, "ab01.*+?|()[]^$")] &&
           !strstr(pattern, "+?") && !strstr(pattern, "[.") &&
           !(strchr(pattern, '(') && strpbrk(pattern, "^$"));
}

static void check_pattern(struct arena *arena, const char *pattern)
{
    static const char *const texts[] = {"", "a", "ab", "aab01", "10.ba"};

    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        enum cel_result result =
            evaluate_on_sample(arena_printf(arena, "'%s'.matches(r'%s')", texts[i], pattern));
        regex_t posix;

        if (result != CEL_UNKNOWN && is_also_posix(pattern) &&
            regcomp(&posix, pattern, REG_EXTENDED | REG_NOSUB) == 0) {
            REQUIRE((regexec(&posix, texts[i], 0, NULL, 0) == 0) == (result == CEL_TRUE));
            regfree(&posix);
        }
    }
}

void fuzz_one(struct span input)
{
    struct arena arena = {0};
    char *text = fuzz_string(input);

    check_selector(&arena, text);
    check_pattern(&arena, text);
    arena_free(&arena);
    free(text);
}
