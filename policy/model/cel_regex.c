/* Nothing is compiled, and nothing backtracks. Each function reads one part of the pattern, and
 * turns the set of positions at which that part may start into the set at which it may end. */
#include "cel_regex.h"

#include <stdlib.h>
#include <string.h>

/* Bit i is the position before the text's character i. */
typedef uint64_t positions;

enum {
    LONGEST_TEXT = 63,
    DEEPEST_GROUP = 16,
    MOST_REPEATS = 1000,
    UNBOUNDED = -1
};

struct search {
    const char *at; /* in the pattern */
    const char *text;
    size_t length;
    bool ignores_case;
    int depth;
    int64_t steps_left;
    bool has_given_up;
};

static positions alternatives(struct search *search, positions starts);

static positions give_up(struct search *search)
{
    search->at = "";
    search->has_given_up = true;
    return 0;
}

static bool take(struct search *search, const char *prefix)
{
    size_t length = strlen(prefix);
    bool is_there = strncmp(search->at, prefix, length) == 0;

    search->at += is_there ? length : 0;
    return is_there;
}

static bool is_letter(int character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

static bool is_digit(int character)
{
    return character >= '0' && character <= '9';
}

/* The positions before the characters that are in a range. */
static positions before(struct search *search, int low, int high)
{
    positions found = 0;

    search->steps_left--;
    for (size_t i = 0; i < search->length; i++) {
        int one = (unsigned char)search->text[i];
        int other = search->ignores_case && is_letter(one) ? one ^ ('a' ^ 'A') : one;

        found |= (positions)((one >= low && one <= high) || (other >= low && other <= high)) << i;
    }
    return found;
}

static positions before_others(const struct search *search, positions set)
{
    return ~set & (((positions)1 << search->length) - 1);
}

static positions before_word_characters(struct search *search)
{
    return before(search, '0', '9') | before(search, 'A', 'Z') | before(search, 'a', 'z') |
           before(search, '_', '_');
}

/* \d, \s, \w and their opposites. */
static bool take_perl_class(struct search *search, positions *set)
{
    if (take(search, "\\d") || take(search, "\\D")) {
        *set = before(search, '0', '9');
    } else if (take(search, "\\s") || take(search, "\\S")) {
        *set = before(search, '\t', '\n') | before(search, '\f', '\r') | before(search, ' ', ' ');
    } else if (take(search, "\\w") || take(search, "\\W")) {
        *set = before_word_characters(search);
    } else {
        return false;
    }
    *set = search->at[-1] < 'a' ? before_others(search, *set) : *set;
    return true;
}

static int take_character(struct search *search)
{
    bool is_escaped = take(search, "\\");
    int character = (unsigned char)*search->at;

    if (character == '\0' || (is_escaped && (is_letter(character) || is_digit(character)))) {
        return (int)give_up(search);
    }
    search->at++;
    return character;
}

static positions class_item(struct search *search)
{
    positions set = 0;

    if (take(search, "[:")) {
        return give_up(search);
    }
    if (take_perl_class(search, &set)) {
        return set;
    }
    int low = take_character(search);
    bool is_range = strncmp(search->at, "-]", 2) != 0 && take(search, "-");
    int high = is_range ? take_character(search) : low;
    return low <= high ? before(search, low, high) : give_up(search);
}

static positions one_character(struct search *search)
{
    positions set = 0;

    if (take(search, ".")) {
        return before_others(search, before(search, '\n', '\n'));
    }
    if (take(search, "[")) {
        bool is_negated = take(search, "^");

        do {
            set |= class_item(search);
        } while (!search->has_given_up && !take(search, "]"));
        return is_negated ? before_others(search, set) : set;
    }
    if (take_perl_class(search, &set)) {
        return set;
    }
    int character = take_character(search);
    return before(search, character, character);
}

static positions atom(struct search *search, positions starts)
{
    if (--search->steps_left < 0 || strchr("*+?{", *search->at)) {
        return give_up(search);
    }
    if (take(search, "(?:") || take(search, "(")) {
        positions ends = ++search->depth <= DEEPEST_GROUP ? alternatives(search, starts) : 0;

        return search->depth-- <= DEEPEST_GROUP && take(search, ")") ? ends : give_up(search);
    }
    if (take(search, "^")) {
        return starts & 1;
    }
    if (take(search, "$")) {
        return starts & (positions)1 << search->length;
    }
    if (take(search, "\\b")) {
        positions word = before_word_characters(search);

        return starts & (word ^ word << 1);
    }
    return (starts & one_character(search)) << 1;
}

static long take_count(struct search *search)
{
    char *end = NULL;
    long count = strtol(search->at, &end, 10);

    /* RE2 takes braces around anything else, even "01", as themselves. */
    if (!is_digit(*search->at) || (*search->at == '0' && end > search->at + 1) ||
        count > MOST_REPEATS) {
        return (long)give_up(search);
    }
    search->at = end;
    return count;
}

struct repeats {
    long least;
    long most;
};

static struct repeats take_repeats(struct search *search)
{
    struct repeats repeats = {1, 1};

    if (take(search, "*")) {
        repeats = (struct repeats){0, UNBOUNDED};
    } else if (take(search, "+")) {
        repeats.most = UNBOUNDED;
    } else if (take(search, "?")) {
        repeats.least = 0;
    } else if (take(search, "{")) {
        repeats.least = repeats.most = take_count(search);
        if (take(search, ",")) {
            repeats.most = *search->at == '}' ? UNBOUNDED : take_count(search);
        }
        if (!take(search, "}") || (repeats.most != UNBOUNDED && repeats.most < repeats.least)) {
            give_up(search);
        }
    }
    take(search, "?"); /* A lazy repetition matches the same texts. */
    return repeats;
}

static positions repetition(struct search *search, positions starts)
{
    const char *start = search->at;
    positions latest = atom(search, starts);
    struct repeats repeats = take_repeats(search);
    const char *end = search->at;
    positions ends = repeats.least == 0 ? starts : 0;

    for (long count = 1; repeats.most != 0 && !search->has_given_up; count++) {
        if (count >= repeats.least) {
            latest &= ~ends;
            ends |= latest;
        }
        if (latest == 0 || count == repeats.most) {
            break;
        }
        search->at = start;
        latest = atom(search, latest);
    }
    search->at = end;
    return ends;
}

static positions alternatives(struct search *search, positions starts)
{
    positions ends = 0;

    do {
        positions reached = starts;

        while (!strchr("|)", *search->at) && !search->has_given_up) {
            reached = repetition(search, reached);
        }
        ends |= reached;
        search->steps_left--;
    } while (take(search, "|"));
    return ends;
}

static bool is_ascii(const char *text)
{
    while (*text != '\0' && (unsigned char)*text < 0x80) {
        text++;
    }
    return *text == '\0';
}

enum cel_result cel_regex_search(const char *pattern, const char *text, int64_t *steps_left)
{
    struct search search = {pattern, text, strlen(text), .steps_left = *steps_left};

    if (search.length > LONGEST_TEXT || !is_ascii(pattern) || !is_ascii(text)) {
        return CEL_UNKNOWN;
    }
    search.ignores_case = take(&search, "(?i)");
    positions ends = alternatives(&search, UINT64_MAX >> (LONGEST_TEXT - search.length));
    *steps_left = search.steps_left;
    if (search.has_given_up || *search.at != '\0') {
        return CEL_UNKNOWN;
    }
    return ends != 0 ? CEL_TRUE : CEL_FALSE;
}
