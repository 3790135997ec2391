#include "cel_device.h"
#include "suite.h"

#define A "device.attributes['d']"
#define MEMORY "device.capacity['d'].memory"
#define MISSING A ".missing"
#define UNREAD A ".links"

static const char *const truths[] = {
    "device.driver == \"d\" && !device.allowMultipleAllocations",
    A ".productName == 'NVIDIA H100 80GB' && " A "['index'] == 3 && device.attributes.d.healthy",
    "// why\n  true // and\r\n\t&& !!true",
    "'a\\'\\\\\\n' == \"\"\"a'\\\\\n\"\"\" && r'\\d' == '\\\\d' && '' == R\"\" && '//' != ''",
    "1 < 2 && 2 <= 2 && 3 > 2 && 2 >= 2 && -1 < 0 && 1 != 2 && 'a' < 'b' && false < true",
    "!(2 < 2 || 3 <= 2 || 2 > 2 || 1 >= 2 || 1 != 1 || 1 == 2)",
    "true || false && false",
    "1 < 2 == true",
    A ".index != '3' && !(" A ".index == '3')",
    A ".index in [1, 3,] && !('c' in ['a', 'b'])",
    "'index' in " A " && !('memory' in " A ") && has(device.capacity['d'].memory)",
    "has(" UNREAD ") && !has(" MISSING ") && !has(device.attributes['other'].index)",
    MEMORY ".compareTo(quantity('40Gi')) == 1 && " MEMORY " == quantity('81920Mi')",
    MEMORY ".isGreaterThan(quantity('79.999Gi')) && " MEMORY ".isLessThan(quantity('86G'))",
    "quantity('500m') == quantity('0.5') && quantity('-1').compareTo(quantity('1e3')) == -1",
    A ".driverVersion.isGreaterThan(semver('580.9.70')) && semver('1.0.0') in [semver('1.0.0')]",
    "cel.bind(v, " A ".driverVersion, v.major() == 580 && v.minor() == 65 && v.patch() == 6)",
    "cel.bind(x, 1, cel.bind(x, x == 1, x) && x == 1) && cel.bind(unused, " MISSING ", true)",
    A ".productName.lowerAscii().contains('h100') && '@az[`{'.upperAscii() == '@AZ[`{'",
    "'abc'.startsWith('ab') && 'abc'.endsWith('bc') && !'c'.endsWith('bc') && matches('a', 'a')",
    A ".?index.orValue(" MISSING ") == 3 && " A "[?'missing'].orValue(7) == 7",
    A ".?links.hasValue() && !" A ".?missing.hasValue()",
    "false ? " MISSING " : true ? true : " UNREAD,
    "['A100', 'H100'].exists(each, " A ".productName.contains(each)) && ![1, 2].all(n, n < 2)",
    "['missing', 'healthy'].exists(name, " A "[name])",
};

static const char *const errors[] = {
    MISSING " == 1",
    "1 == device.attributes['other'].index",
    "device.capacity['d'].index.isLessThan(quantity('1'))",
    "!" MISSING,
    MISSING " ? true : true",
    MISSING " in [1]",
    "1 in [1, " MISSING "]",
    "[" MISSING "].all(x, true)",
    A ".?missing.orValue(" MISSING ")",
    "device.attributes[" MISSING "].?index.orValue(true)",
};

static const char *const unknowns[] = {
    /* Not understood */
    "",
    "true true",
    "(true",
    "true &&",
    "true & true",
    "true ? true",
    "device.",
    "'a",
    "'a\\",
    "'a\nb' == ''",
    "'\\x41' == 'A'",
    "b'a' == b'a'",
    "{'a': true}['a']",
    /* Not evaluated */
    "1 + 1 == 2",
    "1.5 > 1",
    "1u == 1u",
    "0x10 == 16",
    "9223372036854775808 > 0",
    "other",
    "f()",
    "device.other",
    "size('a') == 1",
    "'d' in device.attributes",
    "[1] == [1]",
    "1 in " A,
    MISSING " in []",
    "1 in [1, " UNREAD "]",
    A ".all(name, true)",
    UNREAD " ? true : true",
    "other.bind(x, true, x)",
    "[1].all(1, true)",
    "has(device)",
    "true.orValue(true)",
    /* Of the wrong type */
    A ".index",
    A ".index > 'a'",
    A ".driverVersion == '580.65.6'",
    A ".driverVersion in ['1']",
    MEMORY " > quantity('1')",
    MEMORY ".isLessThan(semver('1.0.0'))",
    /* Not held exactly */
    "quantity('0.9999') == quantity('1')",
    "quantity('1n') == quantity('1m')",
    "quantity('0.5m') == quantity('1m')",
    "quantity('1e-4') == quantity('1m')",
    "quantity('1Ei') == quantity('2Ei')",
    "quantity('') == quantity('0')",
    "device.capacity['d'].huge == " MEMORY,
    A ".beta == semver('1.0.0')",
    "semver('1.0').major() == 1",
    "semver('01.0.0').major() == 1",
    "semver('0.9999999.0').major() == 0",
};

#define assert_result(text, expected)                                                              \
    ck_assert_msg(evaluate_on_sample(text) == (expected), "%.200s", text)

TEST_LOOP(selectors_that_hold, LENGTH(truths))
{
    assert_result(truths[_i], CEL_TRUE);
}

TEST_LOOP(a_missing_property_is_an_error, LENGTH(errors))
{
    assert_result(errors[_i], CEL_ERROR);
}

TEST_LOOP(what_is_in_doubt_is_unknown, LENGTH(unknowns))
{
    assert_result(unknowns[_i], CEL_UNKNOWN);
}

TEST(a_deciding_operand_outweighs_unknown_which_outweighs_an_error)
{
    enum {
        F = CEL_FALSE,
        T = CEL_TRUE,
        E = CEL_ERROR,
        U = CEL_UNKNOWN
    };
    const char *operands[] = {[F] = "false", [T] = "true", [E] = MISSING, [U] = "size('a') == 1"};
    const unsigned both[4][4] = {{F, F, F, F}, {F, T, E, U}, {F, E, E, U}, {F, U, U, U}};
    const unsigned either[4][4] = {{F, T, E, U}, {T, T, T, T}, {E, T, E, U}, {U, T, U, U}};
    struct arena arena = {0};

    for (int a = 0; a < 4; a++) {
        for (int b = 0; b < 4; b++) {
            assert_result(arena_printf(&arena, "%s && %s", operands[a], operands[b]), both[a][b]);
            assert_result(arena_printf(&arena, "%s || %s", operands[a], operands[b]), either[a][b]);
        }
    }
    arena_free(&arena);
}

TEST(of_a_device_without_find_only_the_driver_is_known)
{
    const struct cel_device any = {.driver = "d"};
    struct arena arena = {0};

    ck_assert_int_eq(cel_evaluate(cel_compile(&arena, "has(" A ".index)"), &any), CEL_UNKNOWN);
    ck_assert_int_eq(cel_evaluate(cel_compile(&arena, "device.driver == 'e'"), &any), CEL_FALSE);
    arena_free(&arena);
}

static const struct {
    const char *pattern;
    const char *matched; /* both NULL for a pattern that is not evaluated */
    const char *unmatched;
} patterns[] = {
    {"^.*a100.*$", "nvidia a100 80gb", "nvidia h100"},
    {"(?i)[ah]100|L4$", "NVIDIA H100", "NVIDIA L40"},
    {"(?i)^[^a]$", "b", "A"},
    {"^\\dg\\.\\d{1,2}gb$", "1g.10gb", "1g.100gb"},
    {"^(?:ab|a)+?c{2}$", "aabacc", "abbcc"},
    {"^(a*)*b{2,}x{0}y?$", "aaabbb", "aabbx"},
    {"^(a?){3}$", "aa", "aaaa"},
    {"\\bA10\\b", "NVIDIA A10", "NVIDIA A100"},
    {"^\\w+\\s\\S\\W\\D$", "a_1 x-y", "a_1 x-1"},
    {"^[]\\d.a-c-]+$", "]1.b-", "d"},
    {"^(|a)$", "", "b"},
    {"a(?i)b", NULL, NULL},
    {"[[:alpha:]]", NULL, NULL},
    {"\\pL", NULL, NULL},
    {"\xC3\xA9", NULL, NULL},
    {"a{01}", NULL, NULL},
    {"a{2,1}", NULL, NULL},
    {"a{1001}", NULL, NULL},
    {"a**", NULL, NULL},
    {"[b-a]", NULL, NULL},
    {"[a", NULL, NULL},
    {"(a", NULL, NULL},
    {"a)", NULL, NULL},
    {"(((((((((((((((((a)))))))))))))))))", NULL, NULL},
    {"(((a?){999}){999}){999}", NULL, NULL},
};

TEST_LOOP(matches_knows_the_usual_forms, LENGTH(patterns))
{
    struct arena arena = {0};
    const char *call = arena_printf(&arena, "matches(r'%s')", patterns[_i].pattern);

    if (patterns[_i].matched) {
        assert_result(arena_printf(&arena, "'%s'.%s", patterns[_i].matched, call), CEL_TRUE);
        assert_result(arena_printf(&arena, "'%s'.%s", patterns[_i].unmatched, call), CEL_FALSE);
    } else {
        assert_result(arena_printf(&arena, "'a'.%s", call), CEL_UNKNOWN);
    }
    arena_free(&arena);
}

static const struct {
    const char *before;
    const char *middle;
    const char *after;
    int allowed;
    int too_many;
} repeated[] = {
    {" ", "true", "", 10236, 10237},
    {"(", "true", ")", 31, 32},
    {"false || ", "true", "", 1000, 2000},
    {"", "true", " == true", 99, 100},
    {"[1, 2, 3, 4].all(x, ", "true", ")", 5, 30},
};

static const char *repeat(struct arena *arena, int row, int count)
{
    const char *text = repeated[row].middle;

    while (count-- > 0) {
        struct arena next = {0};

        text = arena_printf(&next, "%s%s%s", repeated[row].before, text, repeated[row].after);
        arena_free(arena);
        *arena = next;
    }
    return text;
}

TEST_LOOP(length_depth_and_steps_are_bounded, LENGTH(repeated))
{
    struct arena arena = {0};

    assert_result(repeat(&arena, _i, repeated[_i].allowed), CEL_TRUE);
    assert_result(repeat(&arena, _i, repeated[_i].too_many), CEL_UNKNOWN);
    arena_free(&arena);
}

TEST(matches_reads_texts_of_up_to_63_characters)
{
    struct arena arena = {0};

    assert_result(arena_printf(&arena, "'%063d'.matches('^0{62}1$')", 1), CEL_TRUE);
    assert_result(arena_printf(&arena, "'%064d'.matches('1')", 1), CEL_UNKNOWN);
    arena_free(&arena);
}
