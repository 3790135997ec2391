/* CEL's grammar, by recursive descent. Types are not checked: the API server has done that. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cel_lexer.h"
#include "cel_program.h"

enum {
    LONGEST_SOURCE = 10 * 1024, /* as in Kubernetes */
    DEEPEST_NESTING = 32,
    LONGEST_INT = 18, /* digits that cannot overflow */
    LONGEST_SIGNATURE = 32,
};

struct parser {
    struct arena *arena;
    struct token token;
    int depth;
    bool has_failed;
};

/* From the loosest to the tightest. */
static const struct level {
    enum expression_type type;
    const char *operators[8];
} levels[] = {
    {EXPRESSION_OR, {"||"}},
    {EXPRESSION_AND, {"&&"}},
    {EXPRESSION_CALL, {"==", "!=", "<", "<=", ">", ">=", "in"}},
    {EXPRESSION_CALL, {"+", "-", "*", "/", "%"}}, /* not evaluated, so one level will do */
};

static struct expression *parse_expression(struct parser *parser);

/* Tokens */

static struct token advance(struct parser *parser)
{
    struct token token = parser->token;

    parser->token = cel_token_at(token.text + token.length);
    return token;
}

/* Parsing goes on as if the text ended here, so that no caller has to check. */
static void fail(struct parser *parser)
{
    parser->has_failed = true;
    parser->token = cel_token_at("");
}

static bool spells(struct token token, const char *text)
{
    return strlen(text) == token.length && memcmp(token.text, text, token.length) == 0;
}

static bool take(struct parser *parser, const char *text)
{
    bool is_there = spells(parser->token, text);

    if (is_there) {
        advance(parser);
    }
    return is_there;
}

static void expect(struct parser *parser, const char *text)
{
    if (!take(parser, text)) {
        fail(parser);
    }
}

static const char *expect_name(struct parser *parser)
{
    if (parser->token.type != TOKEN_NAME) {
        fail(parser);
    }
    struct token name = advance(parser);
    return arena_strndup(parser->arena, name.text, name.length);
}

/* Building the tree */

static struct expression *make(struct parser *parser, enum expression_type type,
                               struct expression *operands)
{
    struct expression *made = ARENA_NEW(parser->arena, struct expression, 1);

    made->type = type;
    made->operands = operands;
    return made;
}

static struct expression *make_literal(struct parser *parser, struct cel_value value)
{
    struct expression *literal = make(parser, EXPRESSION_LITERAL, NULL);

    literal->literal = value;
    return literal;
}

static struct expression *make_call(struct parser *parser, const char *signature,
                                    struct expression *operands)
{
    const struct cel_function *function = cel_function_find(signature);

    if (!function) {
        return make_literal(parser, UNKNOWN_VALUE);
    }
    struct expression *call = make(parser, EXPRESSION_CALL, operands);
    call->function = function;
    return call;
}

/* The macros, and the one function that may leave an operand alone, or else a plain call. */
static struct expression *make_named_call(struct parser *parser, const char *signature,
                                          struct expression *operands)
{
    if (!operands) {
        return make_literal(parser, UNKNOWN_VALUE);
    }
    bool names_variable = operands->next && operands->next->type == EXPRESSION_VARIABLE;
    bool is_in_cel =
        operands->type == EXPRESSION_VARIABLE && strcmp(operands->variable, "cel") == 0;

    if (strcmp(signature, "has(_)") == 0 && operands->type == EXPRESSION_CALL &&
        operands->function == cel_function_find("_[_]")) {
        return make_call(parser, "has(_[_])", operands->operands);
    }
    if (strcmp(signature, "_.bind(_,_,_)") == 0 && names_variable && is_in_cel) {
        return make(parser, EXPRESSION_BIND, operands);
    }
    if (strcmp(signature, "_.all(_,_)") == 0 && names_variable) {
        return make(parser, EXPRESSION_ALL, operands);
    }
    if (strcmp(signature, "_.exists(_,_)") == 0 && names_variable) {
        return make(parser, EXPRESSION_EXISTS, operands);
    }
    if (strcmp(signature, "_.orValue(_)") == 0) {
        return make(parser, EXPRESSION_OR_VALUE, operands);
    }
    return make_call(parser, signature, operands);
}

/* The grammar */

static struct expression *parse_items(struct parser *parser, const char *closer, int *count)
{
    struct expression *first = NULL;

    for (struct expression **link = &first; !spells(parser->token, closer); link = &(*link)->next) {
        *link = parse_expression(parser);
        ++*count;
        if (!take(parser, ",")) {
            break;
        }
    }
    expect(parser, closer);
    return first;
}

/* After the opening parenthesis. Only a method has a receiver. */
static struct expression *parse_call(struct parser *parser, struct expression *receiver,
                                     const char *name)
{
    char signature[LONGEST_SIGNATURE];
    int count = 0;
    struct expression *arguments = parse_items(parser, ")", &count);

    snprintf(signature, sizeof signature, "%s%s(%.*s)", receiver ? "_." : "", name,
             count > 0 ? 2 * count - 1 : 0, "_,_,_,_");
    if (receiver) {
        receiver->next = arguments;
    }
    return make_named_call(parser, signature, receiver ? receiver : arguments);
}

static struct cel_value parse_number(struct parser *parser)
{
    struct token token = advance(parser);
    bool is_int = token.length <= LONGEST_INT && strspn(token.text, "0123456789") == token.length;

    return is_int ? cel_int(strtoll(token.text, NULL, 10)) : UNKNOWN_VALUE;
}

static struct cel_value parse_string(struct parser *parser)
{
    char *text = arena_alloc(parser->arena, parser->token.length);

    cel_unquote(advance(parser), text);
    return cel_string(text);
}

static struct expression *parse_list(struct parser *parser)
{
    int count = 0;
    struct expression *items = parse_items(parser, "]", &count);

    /* Kubernetes turns `x in []` into false, even where x is an error. */
    return items ? make(parser, EXPRESSION_LIST, items) : make_literal(parser, UNKNOWN_VALUE);
}

static struct expression *parse_primary(struct parser *parser)
{
    if (parser->token.type == TOKEN_NUMBER) {
        return make_literal(parser, parse_number(parser));
    }
    if (parser->token.type == TOKEN_STRING) {
        return make_literal(parser, parse_string(parser));
    }
    if (spells(parser->token, "true") || spells(parser->token, "false")) {
        return make_literal(parser, cel_bool(spells(advance(parser), "true")));
    }
    if (take(parser, "[")) {
        return parse_list(parser);
    }
    if (take(parser, "(")) {
        struct expression *inner = parse_expression(parser);

        expect(parser, ")");
        return inner;
    }
    const char *name = expect_name(parser);
    if (take(parser, "(")) {
        return parse_call(parser, NULL, name);
    }
    struct expression *variable = make(parser, EXPRESSION_VARIABLE, NULL);
    variable->variable = name;
    return variable;
}

/* After the dot. A field is the same as a key in brackets. */
static struct expression *parse_selection(struct parser *parser, struct expression *operand)
{
    bool is_optional = take(parser, "?");
    const char *name = expect_name(parser);

    if (!is_optional && take(parser, "(")) {
        return parse_call(parser, operand, name);
    }
    operand->next = make_literal(parser, cel_string(name));
    return make_call(parser, is_optional ? "_[?_]" : "_[_]", operand);
}

static struct expression *parse_index(struct parser *parser, struct expression *operand)
{
    bool is_optional = take(parser, "?");

    operand->next = parse_expression(parser);
    expect(parser, "]");
    return make_call(parser, is_optional ? "_[?_]" : "_[_]", operand);
}

static struct expression *parse_member(struct parser *parser)
{
    struct expression *member = parse_primary(parser);

    for (;;) {
        if (take(parser, ".")) {
            member = parse_selection(parser, member);
        } else if (take(parser, "[")) {
            member = parse_index(parser, member);
        } else {
            return member;
        }
    }
}

static struct expression *parse_unary(struct parser *parser)
{
    bool is_minus = spells(parser->token, "-");
    int count = 0;

    while (take(parser, is_minus ? "-" : "!")) {
        count++;
    }
    /* CEL drops them in pairs, whatever the operand. */
    struct expression *member = parse_member(parser);
    return count % 2 == 0 ? member : make_call(parser, is_minus ? "-_" : "!_", member);
}

static const char *take_operator(struct parser *parser, const struct level *level)
{
    const char *const *symbol = level->operators;

    while (*symbol && !take(parser, *symbol)) {
        symbol++;
    }
    return *symbol;
}

static struct expression *parse_binary(struct parser *parser, const struct level *level)
{
    if (level == levels + sizeof levels / sizeof *levels) {
        return parse_unary(parser);
    }
    struct expression *first = parse_binary(parser, level + 1);
    struct expression *last = first;

    for (const char *symbol; (symbol = take_operator(parser, level));) {
        last->next = parse_binary(parser, level + 1);
        last = last->next;
        if (level->type == EXPRESSION_CALL) {
            char signature[LONGEST_SIGNATURE];

            snprintf(signature, sizeof signature, "_%s_", symbol);
            first = last = make_call(parser, signature, first);
        }
    }
    return first == last ? first : make(parser, level->type, first);
}

static struct expression *parse_expression(struct parser *parser)
{
    if (++parser->depth > DEEPEST_NESTING) {
        fail(parser);
    }
    struct expression *result = parse_binary(parser, levels);

    if (take(parser, "?")) {
        result->next = parse_binary(parser, levels);
        expect(parser, ":");
        result->next->next = parse_expression(parser);
        result = make(parser, EXPRESSION_CONDITIONAL, result);
    }
    parser->depth--;
    return result;
}

const struct cel_program *cel_compile(struct arena *arena, const char *text)
{
    struct parser parser = {arena, cel_token_at(text), 0, false};
    struct cel_program *program = ARENA_NEW(arena, struct cel_program, 1);

    if (strlen(text) > LONGEST_SOURCE) {
        fail(&parser);
    }
    const struct expression *root = parse_expression(&parser);
    bool is_understood = !parser.has_failed && parser.token.type == TOKEN_END;

    program->root = *(is_understood ? root : make_literal(&parser, UNKNOWN_VALUE));
    return program;
}
