#include "decode/selector.h"

#include "policy/model/quantity.h"

struct parser {
    struct arena *arena;
    const char *at;
};

/* An operator that begins another comes after it. */
static const struct {
    const char *text;
    enum selector_operator meaning;
    bool takes_set;
} operators[] = {
    {"==", OPERATOR_IN, false},       {"=", OPERATOR_IN, false},
    {"!=", OPERATOR_NOT_IN, false},   {">", OPERATOR_GREATER_THAN, false},
    {"<", OPERATOR_LESS_THAN, false}, {"in", OPERATOR_IN, true},
    {"notin", OPERATOR_NOT_IN, true},
};

static bool take(struct parser *parser, const char *token)
{
    parser->at += strspn(parser->at, " ");
    if (!text_starts_with(parser->at, token)) {
        return false;
    }
    parser->at += strlen(token);
    return true;
}

/* The word may be empty. */
static const char *take_word(struct parser *parser)
{
    const char *start = parser->at + strspn(parser->at, " ");
    size_t length = strcspn(start, " ,=!<>()");

    parser->at = start + length;
    return arena_strndup(parser->arena, start, length);
}

static size_t most_items(const char *text)
{
    size_t count = 1;

    for (; *text; text++) {
        count += *text == ',';
    }
    return count;
}

static bool take_values(struct parser *parser, bool is_set, struct names *values)
{
    values->items = ARENA_NEW(parser->arena, const char *, is_set ? most_items(parser->at) : 1);
    if (is_set && !take(parser, "(")) {
        return false;
    }
    do {
        values->items[values->count++] = take_word(parser);
    } while (is_set && take(parser, ","));
    return !is_set || take(parser, ")");
}

static bool has_usable_values(const struct requirement *requirement)
{
    int32_t number = 0;

    return requirement->operator_ == OPERATOR_IN || requirement->operator_ == OPERATOR_NOT_IN ||
           count_parse(requirement->values.items[0], &number);
}

static bool take_requirement(struct parser *parser, struct requirement *requirement)
{
    bool negated = take(parser, "!");

    requirement->operator_ = negated ? OPERATOR_DOES_NOT_EXIST : OPERATOR_EXISTS;
    requirement->key = take_word(parser);
    if (!*requirement->key) {
        return false;
    }
    for (size_t i = 0; !negated && i < sizeof operators / sizeof *operators; i++) {
        if (take(parser, operators[i].text)) {
            requirement->operator_ = operators[i].meaning;
            return take_values(parser, operators[i].takes_set, &requirement->values) &&
                   has_usable_values(requirement);
        }
    }
    return true;
}

bool selector_parse(struct arena *arena, const char *text, struct selector *selector,
                    struct error *error)
{
    struct parser parser = {arena, text + strspn(text, " ")};
    bool parsed = true;

    *selector = (struct selector){ARENA_NEW(arena, struct requirement, most_items(text)), 0};
    for (bool more = *parser.at != '\0'; more; more = parsed && take(&parser, ",")) {
        parsed = take_requirement(&parser, &selector->items[selector->count++]);
    }
    if (!parsed || *parser.at) {
        return FAIL(error, "column %td: expected a selector such as 'a=b,c!=d,e in (f,g),!h'",
                    parser.at - text + 1);
    }
    return true;
}
