/* CEL's values, and the operators and functions that need nothing but their operands' values. */
#ifndef SLICEWISE_POLICY_MODEL_CEL_VALUES_H
#define SLICEWISE_POLICY_MODEL_CEL_VALUES_H

#include "policy/model/cel.h"

enum value_type {
    VALUE_UNKNOWN, /* any value, or an error */
    VALUE_ERROR,
    VALUE_BOOL,       /* number */
    VALUE_INT,        /* number */
    VALUE_QUANTITY,   /* number, in thousandths */
    VALUE_SEMVER,     /* number, packed so that it sorts */
    VALUE_STRING,     /* text */
    VALUE_LIST,       /* `number` items */
    VALUE_OPTIONAL,   /* `number` items: none or one */
    VALUE_DEVICE,     /* the variable */
    VALUE_DOMAINS,    /* device.attributes, or device.capacity if `number` is 1 */
    VALUE_PROPERTIES, /* one domain of those, named by `text` */
};

struct cel_value {
    enum value_type type;
    int64_t number;
    union {
        const char *text;
        const struct cel_value *items;
    };
};

#define UNKNOWN_VALUE ((struct cel_value){.type = VALUE_UNKNOWN})

static inline struct cel_value cel_bool(bool truth)
{
    return (struct cel_value){.type = VALUE_BOOL, .number = truth};
}

static inline struct cel_value cel_int(int64_t number)
{
    return (struct cel_value){.type = VALUE_INT, .number = number};
}

static inline struct cel_value cel_string(const char *text)
{
    return (struct cel_value){.type = VALUE_STRING, .text = text};
}

/* What one evaluation of a program works with. */
struct cel_run {
    const struct cel_device *device;
    struct arena arena;
    int64_t steps_left; /* once they run out, all that remains is unknown */
};

struct cel_function;

/* By its signature, in which each operand is a "_": "_==_", "_[?_]", "semver(_)", "_.contains(_)".
 * NULL for one that we do not evaluate. */
const struct cel_function *cel_function_find(const char *signature);

/* An error among the operands is the result. Operands of the wrong type give unknown, because what
 * Kubernetes makes of those varies with the function and the release. */
struct cel_value cel_function_call(const struct cel_function *function, struct cel_run *run,
                                   struct cel_value left, struct cel_value right);

#endif
