/* The tree that the parser builds and the evaluator walks. */
#ifndef SLICEWISE_POLICY_MODEL_CEL_PROGRAM_H
#define SLICEWISE_POLICY_MODEL_CEL_PROGRAM_H

#include "cel_values.h"

enum expression_type {
    EXPRESSION_LITERAL, /* also what we do not evaluate, with an unknown value */
    EXPRESSION_VARIABLE,
    EXPRESSION_CALL,
    EXPRESSION_LIST,
    EXPRESSION_AND, /* of any number of operands */
    EXPRESSION_OR,
    EXPRESSION_CONDITIONAL,
    EXPRESSION_OR_VALUE,
    EXPRESSION_BIND,   /* operands: `cel`, the variable, its value, the result */
    EXPRESSION_ALL,    /* operands: the list, the variable, the predicate */
    EXPRESSION_EXISTS, /* likewise */
};

struct expression {
    enum expression_type type;
    union {
        struct cel_value literal;
        const char *variable;
        const struct cel_function *function;
    };
    struct expression *operands; /* the first */
    struct expression *next;     /* operand of the same expression */
};

struct cel_program {
    struct expression root;
};

#endif
