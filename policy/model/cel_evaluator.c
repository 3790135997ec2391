/* Walks a program. Errors and unknowns are values, so that `&&` and `||` can outweigh them. */
#include <string.h>

#include "cel_program.h"

enum {
    MOST_STEPS = 20000,
    DEEPEST_TREE = 100
};

struct binding {
    const char *name;
    struct cel_value value;
    const struct binding *outer;
};

struct scope {
    struct cel_run *run;
    const struct binding *bindings;
    int depth;
};

static struct cel_value evaluate(struct scope scope, const struct expression *expression);

static bool is_bool(struct cel_value value, bool truth)
{
    return value.type == VALUE_BOOL && value.number == truth;
}

/* The result where an operand is not of the type that we can work with. */
static struct cel_value error_or_unknown(struct cel_value operand)
{
    return operand.type == VALUE_ERROR ? operand : UNKNOWN_VALUE;
}

static struct cel_value look_up(struct scope scope, const char *name)
{
    for (const struct binding *each = scope.bindings; each; each = each->outer) {
        if (strcmp(each->name, name) == 0) {
            return each->value;
        }
    }
    return UNKNOWN_VALUE;
}

static struct cel_value evaluate_with(struct scope scope, const struct expression *variable,
                                      struct cel_value value, const struct expression *expression)
{
    struct binding binding = {variable->variable, value, scope.bindings};

    scope.bindings = &binding;
    return evaluate(scope, expression);
}

static struct cel_value call(struct scope scope, const struct expression *expression)
{
    const struct expression *first = expression->operands;
    struct cel_value left = evaluate(scope, first);
    struct cel_value right = first->next ? evaluate(scope, first->next) : UNKNOWN_VALUE;

    return cel_function_call(expression->function, scope.run, left, right);
}

static struct cel_value list(struct scope scope, const struct expression *first)
{
    size_t count = 0;

    for (const struct expression *each = first; each; each = each->next) {
        count++;
    }
    struct cel_value *items = ARENA_NEW(&scope.run->arena, struct cel_value, count);
    scope.run->steps_left -= (int64_t)count; /* bounds the memory too */
    for (size_t i = 0; first; first = first->next, i++) {
        items[i] = evaluate(scope, first);
        if (items[i].type == VALUE_ERROR || items[i].type == VALUE_UNKNOWN) {
            return items[i];
        }
    }
    return (struct cel_value){VALUE_LIST, (int64_t)count, .items = items};
}

/* One step of `||`, which true decides, or of `&&`, which false decides. Unknown outweighs an
 * error, since it may be the deciding value. */
static struct cel_value combine(struct cel_value so_far, struct cel_value next, bool deciding)
{
    if (is_bool(next, deciding)) {
        return next;
    }
    return next.type == VALUE_BOOL || so_far.type == VALUE_UNKNOWN ? so_far
                                                                   : error_or_unknown(next);
}

static struct cel_value logical(struct scope scope, const struct expression *operand, bool deciding)
{
    struct cel_value result = cel_bool(!deciding);

    for (; operand && !is_bool(result, deciding); operand = operand->next) {
        result = combine(result, evaluate(scope, operand), deciding);
    }
    return result;
}

static struct cel_value quantify(struct scope scope, const struct expression *range, bool deciding)
{
    const struct expression *variable = range->next;
    struct cel_value values = evaluate(scope, range);
    struct cel_value result = cel_bool(!deciding);

    if (values.type != VALUE_LIST) {
        return error_or_unknown(values);
    }
    for (int64_t i = 0; i < values.number && !is_bool(result, deciding); i++) {
        result = combine(result, evaluate_with(scope, variable, values.items[i], variable->next),
                         deciding);
    }
    return result;
}

static struct cel_value conditional(struct scope scope, const struct expression *condition)
{
    struct cel_value truth = evaluate(scope, condition);

    if (truth.type != VALUE_BOOL) {
        return error_or_unknown(truth);
    }
    return evaluate(scope, truth.number ? condition->next : condition->next->next);
}

static struct cel_value or_value(struct scope scope, const struct expression *receiver)
{
    struct cel_value optional = evaluate(scope, receiver);

    if (optional.type != VALUE_OPTIONAL) {
        return error_or_unknown(optional);
    }
    return optional.number ? optional.items[0] : evaluate(scope, receiver->next);
}

static struct cel_value bind_variable(struct scope scope, const struct expression *variable)
{
    return evaluate_with(scope, variable, evaluate(scope, variable->next), variable->next->next);
}

static struct cel_value evaluate(struct scope scope, const struct expression *expression)
{
    if (--scope.run->steps_left < 0 || ++scope.depth > DEEPEST_TREE) {
        return UNKNOWN_VALUE;
    }
    switch (expression->type) {
    case EXPRESSION_VARIABLE:
        return look_up(scope, expression->variable);
    case EXPRESSION_CALL:
        return call(scope, expression);
    case EXPRESSION_LIST:
        return list(scope, expression->operands);
    case EXPRESSION_AND:
    case EXPRESSION_OR:
        return logical(scope, expression->operands, expression->type == EXPRESSION_OR);
    case EXPRESSION_ALL:
    case EXPRESSION_EXISTS:
        return quantify(scope, expression->operands, expression->type == EXPRESSION_EXISTS);
    case EXPRESSION_CONDITIONAL:
        return conditional(scope, expression->operands);
    case EXPRESSION_OR_VALUE:
        return or_value(scope, expression->operands);
    case EXPRESSION_BIND:
        return bind_variable(scope, expression->operands->next);
    default:
        return expression->literal;
    }
}

enum cel_result cel_evaluate(const struct cel_program *program, const struct cel_device *device)
{
    struct cel_run run = {.device = device, .steps_left = MOST_STEPS};
    struct binding variable = {"device", {.type = VALUE_DEVICE}, NULL};
    struct cel_value value = evaluate((struct scope){&run, &variable, 0}, &program->root);

    arena_free(&run.arena);
    if (value.type == VALUE_BOOL) {
        return value.number ? CEL_TRUE : CEL_FALSE;
    }
    return value.type == VALUE_ERROR ? CEL_ERROR : CEL_UNKNOWN;
}
