#include "policy/model/quantity.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Far more than an int64 holds; later digits only decide the rounding. */
    KEPT_DIGITS = 96,
    /* Multiplying by 2^60 adds at most this many. */
    CARRY_DIGITS = 19,
    /* Beyond this, any number that fits in a request is zero or saturates. */
    LARGEST_EXPONENT = 1000000000,
};

/* The digits times ten to the exponent. Decimal arithmetic keeps "0.1Ki" exact. */
struct decimal {
    uint8_t digits[CARRY_DIGITS + KEPT_DIGITS]; /* most significant first */
    size_t count;
    int64_t exponent;
    bool truncated; /* digits other than zero were dropped */
};

static const struct suffix {
    const char *text;
    int power_of_ten;
    int power_of_1024;
} suffixes[] = {
    {"", 0, 0},   {"n", -9, 0}, {"u", -6, 0}, {"m", -3, 0}, {"k", 3, 0},  {"M", 6, 0},
    {"G", 9, 0},  {"T", 12, 0}, {"P", 15, 0}, {"E", 18, 0}, {"Ki", 0, 1}, {"Mi", 0, 2},
    {"Gi", 0, 3}, {"Ti", 0, 4}, {"Pi", 0, 5}, {"Ei", 0, 6},
};

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool take_sign(const char **text)
{
    bool negative = **text == '-';

    if (negative || **text == '+') {
        (*text)++;
    }
    return negative;
}

static void push_digit(struct decimal *number, uint8_t digit)
{
    if (number->count == sizeof number->digits) {
        number->exponent++;
        number->truncated |= digit != 0;
    } else if (digit != 0 || number->count > CARRY_DIGITS) {
        number->digits[number->count++] = digit;
    }
}

/* Returns the text after the digits, or NULL if there are none. */
static const char *take_digits(const char *text, struct decimal *number)
{
    bool seen_digit = false;
    bool seen_point = false;

    for (; is_digit(*text) || (*text == '.' && !seen_point); text++) {
        if (*text == '.') {
            seen_point = true;
        } else {
            seen_digit = true;
            push_digit(number, (uint8_t)(*text - '0'));
            number->exponent -= seen_point;
        }
    }
    return seen_digit ? text : NULL;
}

static void multiply_by_1024(struct decimal *number)
{
    unsigned carry = 0;

    for (size_t i = number->count; i-- > 0;) {
        carry += number->digits[i] * 1024U;
        number->digits[i] = (uint8_t)(carry % 10);
        carry /= 10;
    }
}

static bool apply_exponent(const char *text, struct decimal *number)
{
    bool negative = take_sign(&text);
    int64_t exponent = 0;

    if (!is_digit(*text)) {
        return false;
    }
    for (; is_digit(*text); text++) {
        exponent = min64(exponent * 10 + (*text - '0'), LARGEST_EXPONENT);
    }
    number->exponent += negative ? -exponent : exponent;
    return *text == '\0';
}

static bool apply_suffix(const char *text, struct decimal *number)
{
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
        if (strcmp(text, suffixes[i].text) == 0) {
            number->exponent += suffixes[i].power_of_ten;
            for (int round = 0; round < suffixes[i].power_of_1024; round++) {
                multiply_by_1024(number);
            }
            return true;
        }
    }
    return (*text == 'e' || *text == 'E') && apply_exponent(text + 1, number);
}

static int64_t round_up(const struct decimal *number)
{
    int64_t whole_digits = (int64_t)number->count + number->exponent;
    int64_t value = 0;
    bool has_fraction = number->truncated;

    for (size_t i = 0; i < number->count; i++) {
        if ((int64_t)i < whole_digits) {
            value = saturating_add(saturating_multiply(value, 10), number->digits[i]);
        } else {
            has_fraction |= number->digits[i] != 0;
        }
    }
    for (int64_t i = 0; i < number->exponent && value != 0 && value != INT64_MAX; i++) {
        value = saturating_multiply(value, 10);
    }
    return saturating_add(value, has_fraction);
}

static bool parse_scaled(const char *text, int power_of_ten, int64_t *value)
{
    struct decimal number = {.count = CARRY_DIGITS, .exponent = power_of_ten};
    bool negative = take_sign(&text);
    const char *suffix = take_digits(text, &number);

    if (!suffix || !apply_suffix(suffix, &number)) {
        return false;
    }
    *value = negative ? -round_up(&number) : round_up(&number);
    return true;
}

bool quantity_parse(const char *text, int64_t *units)
{
    return parse_scaled(text, 0, units);
}

bool quantity_parse_milli(const char *text, int64_t *thousandths)
{
    return parse_scaled(text, 3, thousandths);
}

bool count_parse(const char *text, int32_t *count)
{
    int64_t value = 0;

    if (text[strspn(text, "0123456789")] != '\0' || !quantity_parse(text, &value) ||
        value > INT32_MAX) {
        return false;
    }
    *count = (int32_t)value;
    return true;
}

/* Adds one amount with its unit. Returns the text after them, or NULL. */
static const char *take_duration_part(const char *text, double *milliseconds)
{
    static const struct {
        const char *name;
        double milliseconds;
    } units[] = {{"ns", 1e-6}, {"us", 1e-3}, {"\xC2\xB5s", 1e-3}, {"ms", 1},
                 {"s", 1e3},   {"m", 6e4},   {"h", 36e5},         {"d", 864e5}};
    char *unit = NULL;
    double amount = strtod(text, &unit);

    /* strtod alone would take "inf" and "0x10". */
    if (unit == text || unit != text + strspn(text, "0123456789.")) {
        return NULL;
    }
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        size_t length = strlen(units[i].name);

        if (strncmp(unit, units[i].name, length) == 0) {
            *milliseconds += amount * units[i].milliseconds;
            return unit + length;
        }
    }
    return NULL;
}

bool duration_parse(const char *text, double *milliseconds)
{
    *milliseconds = 0;
    if (strcmp(text, "0") == 0) {
        return true;
    }
    do {
        text = take_duration_part(text, milliseconds);
    } while (text && *text);
    return text != NULL;
}
