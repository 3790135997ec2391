/* Quantities, against a regular expression for the grammar and GMP's fractions for the value. */
#include <gmp.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "policy/model/quantity.h"

enum group {
    GROUP_SIGN = 1,
    GROUP_WHOLE,
    GROUP_FRACTION = 4,
    GROUP_SUFFIX,
    GROUP_COUNT,
};

enum {
    LONGEST_TEXT = 400,
    /* With so few digits, any larger exponent gives the same result as this one. */
    LARGEST_EXPONENT = 2 * LONGEST_TEXT,
};

static bool matches_grammar(const char *text, regmatch_t groups[GROUP_COUNT])
{
    static const char pattern[] =
        "^([+-]?)([0-9]*)(\\.([0-9]*))?([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$";
    static regex_t grammar;
    static bool is_compiled;

    is_compiled = is_compiled || regcomp(&grammar, pattern, REG_EXTENDED) == 0;
    REQUIRE(is_compiled);
    return regexec(&grammar, text, GROUP_COUNT, groups, 0) == 0;
}

static long length_of(regmatch_t group)
{
    return group.rm_eo - group.rm_so;
}

static void append_digits(mpz_t number, const char *text, regmatch_t group)
{
    for (regoff_t at = group.rm_so; at < group.rm_eo; at++) {
        mpz_mul_ui(number, number, 10);
        mpz_add_ui(number, number, (unsigned long)(text[at] - '0'));
    }
}

/* Multiplies by a binary suffix. Returns the power of ten of any other. */
static long apply_suffix(mpz_t number, const char *suffix)
{
    static const char binary[] = " KMGTPE";
    static const char decimal[] = "num kMGTPE";

    if (!suffix[0]) {
        return 0;
    }
    if (!suffix[1]) {
        return 3 * (strchr(decimal, suffix[0]) - strchr(decimal, ' '));
    }
    if (suffix[1] == 'i') {
        mpz_mul_2exp(number, number, 10 * (mp_bitcnt_t)(strchr(binary, suffix[0]) - binary));
        return 0;
    }
    return max64(-LARGEST_EXPONENT, min64(strtol(suffix + 1, NULL, 10), LARGEST_EXPONENT));
}

static bool oracle(const char *text, long power_of_ten, int64_t *value)
{
    regmatch_t groups[GROUP_COUNT];
    mpz_t number;
    mpz_t scale;

    if (!matches_grammar(text, groups) ||
        length_of(groups[GROUP_WHOLE]) + length_of(groups[GROUP_FRACTION]) == 0) {
        return false;
    }
    mpz_inits(number, scale, NULL);
    append_digits(number, text, groups[GROUP_WHOLE]);
    append_digits(number, text, groups[GROUP_FRACTION]);
    power_of_ten -= length_of(groups[GROUP_FRACTION]);
    power_of_ten += apply_suffix(number, text + strlen(text) - length_of(groups[GROUP_SUFFIX]));
    mpz_ui_pow_ui(scale, 10, (unsigned long)labs(power_of_ten));
    (power_of_ten < 0 ? mpz_cdiv_q : mpz_mul)(number, number, scale);

    int64_t magnitude = mpz_fits_slong_p(number) ? mpz_get_si(number) : INT64_MAX;
    *value = text[0] == '-' ? -magnitude : magnitude;
    mpz_clears(number, scale, NULL);
    return true;
}

void fuzz_one(struct span input)
{
    int64_t actual = 0;
    int64_t expected = 0;
    int32_t count = 0;

    if (input.length > LONGEST_TEXT) {
        return;
    }
    char *text = fuzz_string(input);
    REQUIRE(quantity_parse_milli(text, &actual) == oracle(text, 3, &expected));
    REQUIRE(actual == expected);
    REQUIRE(quantity_parse(text, &actual) == oracle(text, 0, &expected));
    REQUIRE(actual == expected);

    bool is_count = *text && !text[strspn(text, "0123456789")] && expected <= INT32_MAX;
    REQUIRE(count_parse(text, &count) == is_count);
    REQUIRE(!is_count || count == expected);
    free(text);
}
