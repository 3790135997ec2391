#include "cel_values.h"

#include <string.h>

#include "cel_regex.h"
#include "policy/model/quantity.h"

#define DIGITS "0123456789"

enum {
    SEMVER_PART_BITS = 21,
    SEMVER_PART_MAX = (1 << SEMVER_PART_BITS) - 1,
    BYTES_IN_A_STEP = 16,
};

/* The outcomes of a comparison. */
enum {
    LESS = 1,
    EQUAL = 2,
    GREATER = 4
};

struct call {
    struct cel_run *run;
    struct cel_value left;  /* or the receiver, or the only operand */
    struct cel_value right; /* or a method's argument */
    int variant;
};

struct cel_function {
    const char *signature;
    struct cel_value (*apply)(const struct call *call);
    unsigned left_types;  /* a bit for each value_type */
    unsigned right_types; /* none if there is one operand */
    int variant;
};

/* Quantities and versions */

static struct cel_value quantity_of(int64_t thousandths)
{
    bool is_exact = thousandths > -INT64_MAX && thousandths < INT64_MAX;

    return is_exact ? (struct cel_value){.type = VALUE_QUANTITY, .number = thousandths}
                    : UNKNOWN_VALUE;
}

static struct cel_value quantity(const struct call *call)
{
    const char *text = call->left.text;
    const char *point = strchr(text, '.');
    bool may_round = point ? strspn(point + 1, DIGITS) > 3 || strpbrk(point, "num-")
                           : *text && strpbrk(text + 1, "nu-");
    int64_t thousandths = 0;

    return !may_round && quantity_parse_milli(text, &thousandths) ? quantity_of(thousandths)
                                                                  : UNKNOWN_VALUE;
}

/* Only the plain MAJOR.MINOR.PATCH. */
static struct cel_value semver_of(const char *text)
{
    struct cel_value version = {.type = VALUE_SEMVER};

    for (int part = 0; part < 3; part++) {
        size_t length = strspn(text, DIGITS);
        int64_t number = 0;

        if (length == 0 || (length > 1 && *text == '0') || text[length] != (part < 2 ? '.' : 0)) {
            return UNKNOWN_VALUE;
        }
        for (size_t i = 0; i < length; i++) {
            number = number * 10 + (text[i] - '0');
            if (number > SEMVER_PART_MAX) {
                return UNKNOWN_VALUE;
            }
        }
        version.number = version.number << SEMVER_PART_BITS | number;
        text += length + 1;
    }
    return version;
}

static struct cel_value semver(const struct call *call)
{
    return semver_of(call->left.text);
}

static struct cel_value semver_part(const struct call *call)
{
    return cel_int(call->left.number >> (call->variant * SEMVER_PART_BITS) & SEMVER_PART_MAX);
}

/* The device */

static struct cel_value value_of(const struct property *property)
{
    switch (property->type) {
    case PROPERTY_STRING:
        return cel_string(property->text);
    case PROPERTY_VERSION:
        return semver_of(property->text);
    case PROPERTY_INT:
        return cel_int(property->number);
    case PROPERTY_BOOL:
        return cel_bool(property->number != 0);
    case PROPERTY_CAPACITY:
        return property->number < 0 ? UNKNOWN_VALUE
                                    : quantity_of(saturating_multiply(property->number, 1000));
    default:
        return UNKNOWN_VALUE;
    }
}

static const struct property *find(const struct cel_run *run, struct cel_value properties,
                                   const char *name)
{
    return run->device->find(run->device->context, properties.number != 0, properties.text, name);
}

static struct cel_value device_field(const struct cel_device *device, const char *name)
{
    bool is_capacity = strcmp(name, "capacity") == 0;

    if (strcmp(name, "driver") == 0) {
        return cel_string(device->driver);
    }
    if (!device->find) {
        return UNKNOWN_VALUE;
    }
    if (is_capacity || strcmp(name, "attributes") == 0) {
        return (struct cel_value){.type = VALUE_DOMAINS, .number = is_capacity};
    }
    if (strcmp(name, "allowMultipleAllocations") == 0) {
        return cel_bool(device->allows_multiple_allocations);
    }
    return UNKNOWN_VALUE;
}

static struct cel_value member(const struct call *call)
{
    const char *name = call->right.text;

    if (call->left.type == VALUE_DEVICE) {
        return device_field(call->run->device, name);
    }
    if (call->left.type == VALUE_DOMAINS) {
        return (struct cel_value){VALUE_PROPERTIES, call->left.number, .text = name};
    }
    const struct property *property = find(call->run, call->left, name);
    return property ? value_of(property) : (struct cel_value){.type = VALUE_ERROR};
}

static struct cel_value optional_member(const struct call *call)
{
    struct cel_value *item = ARENA_NEW(&call->run->arena, struct cel_value, 1);

    *item = member(call);
    return (struct cel_value){VALUE_OPTIONAL, item->type != VALUE_ERROR, .items = item};
}

static struct cel_value has(const struct call *call)
{
    return cel_bool(find(call->run, call->left, call->right.text) != NULL);
}

static struct cel_value has_value(const struct call *call)
{
    return cel_bool(call->left.number != 0);
}

/* Comparisons */

static int order_of(struct cel_value left, struct cel_value right)
{
    int64_t a = left.type == VALUE_STRING ? strcmp(left.text, right.text) : left.number;
    int64_t b = left.type == VALUE_STRING ? 0 : right.number;

    return (a > b) - (a < b);
}

static struct cel_value compare_to(const struct call *call)
{
    return call->left.type == call->right.type ? cel_int(order_of(call->left, call->right))
                                               : UNKNOWN_VALUE;
}

static struct cel_value compare(const struct call *call)
{
    struct cel_value order = compare_to(call);

    return order.type == VALUE_INT ? cel_bool((call->variant & 1 << (order.number + 1)) != 0)
                                   : order;
}

static bool is_primitive(struct cel_value value)
{
    return value.type == VALUE_BOOL || value.type == VALUE_INT || value.type == VALUE_STRING;
}

static struct cel_value equality(const struct call *call)
{
    if (call->left.type != call->right.type && is_primitive(call->left) &&
        is_primitive(call->right)) {
        return cel_bool(call->variant != EQUAL);
    }
    return compare(call);
}

static struct cel_value is_in(const struct call *call)
{
    struct cel_value result = cel_bool(false);

    if (call->right.type == VALUE_PROPERTIES) {
        return call->left.type == VALUE_STRING
                   ? cel_bool(find(call->run, call->right, call->left.text) != NULL)
                   : UNKNOWN_VALUE;
    }
    call->run->steps_left -= call->right.number;
    for (int64_t i = 0; i < call->right.number; i++) {
        struct cel_value same =
            equality(&(struct call){call->run, call->left, call->right.items[i], EQUAL});

        if (same.type == VALUE_UNKNOWN) {
            result = same;
        } else if (same.number) {
            return same;
        }
    }
    return result;
}

static struct cel_value logical_not(const struct call *call)
{
    return cel_bool(!call->left.number);
}

static struct cel_value negate(const struct call *call)
{
    return call->left.number == INT64_MIN ? UNKNOWN_VALUE : cel_int(-call->left.number);
}

/* Strings */

static struct cel_value contains(const struct call *call)
{
    return cel_bool(strstr(call->left.text, call->right.text) != NULL);
}

static struct cel_value starts_with(const struct call *call)
{
    return cel_bool(strncmp(call->left.text, call->right.text, strlen(call->right.text)) == 0);
}

static struct cel_value ends_with(const struct call *call)
{
    size_t length = strlen(call->left.text);
    size_t suffix = strlen(call->right.text);

    return cel_bool(suffix <= length &&
                    strcmp(call->left.text + length - suffix, call->right.text) == 0);
}

static struct cel_value matches(const struct call *call)
{
    enum cel_result result =
        cel_regex_search(call->right.text, call->left.text, &call->run->steps_left);

    return result == CEL_UNKNOWN ? UNKNOWN_VALUE : cel_bool(result == CEL_TRUE);
}

/* The variant is the first letter of the alphabet that changes. */
static struct cel_value change_case(const struct call *call)
{
    char *copy = arena_strdup(&call->run->arena, call->left.text);

    for (char *at = copy; *at; at++) {
        if (*at >= call->variant && *at <= call->variant + ('z' - 'a')) {
            *at ^= 'a' ^ 'A';
        }
    }
    return cel_string(copy);
}

/* The table */

enum {
    BOOL = 1 << VALUE_BOOL,
    INT = 1 << VALUE_INT,
    STRING = 1 << VALUE_STRING,
    SEMVER = 1 << VALUE_SEMVER,
    LIST = 1 << VALUE_LIST,
    OPTIONAL = 1 << VALUE_OPTIONAL,
    PROPERTIES = 1 << VALUE_PROPERTIES,
    MAP = 1 << VALUE_DEVICE | 1 << VALUE_DOMAINS | PROPERTIES,
    PRIMITIVE = BOOL | INT | STRING,
    COMPARABLE = 1 << VALUE_QUANTITY | SEMVER,
    SCALAR = PRIMITIVE | COMPARABLE,
};

static const struct cel_function functions[] = {
    {"_[_]", member, MAP, STRING, 0},
    {"_[?_]", optional_member, PROPERTIES, STRING, 0},
    {"has(_[_])", has, PROPERTIES, STRING, 0},
    {"_.hasValue()", has_value, OPTIONAL, 0, 0},
    {"!_", logical_not, BOOL, 0, 0},
    {"-_", negate, INT, 0, 0},
    {"_==_", equality, SCALAR, SCALAR, EQUAL},
    {"_!=_", equality, SCALAR, SCALAR, LESS | GREATER},
    {"_<_", compare, PRIMITIVE, PRIMITIVE, LESS},
    {"_<=_", compare, PRIMITIVE, PRIMITIVE, LESS | EQUAL},
    {"_>_", compare, PRIMITIVE, PRIMITIVE, GREATER},
    {"_>=_", compare, PRIMITIVE, PRIMITIVE, GREATER | EQUAL},
    {"_in_", is_in, SCALAR, LIST | PROPERTIES, 0},
    {"quantity(_)", quantity, STRING, 0, 0},
    {"semver(_)", semver, STRING, 0, 0},
    {"_.compareTo(_)", compare_to, COMPARABLE, COMPARABLE, 0},
    {"_.isLessThan(_)", compare, COMPARABLE, COMPARABLE, LESS},
    {"_.isGreaterThan(_)", compare, COMPARABLE, COMPARABLE, GREATER},
    {"_.major()", semver_part, SEMVER, 0, 2},
    {"_.minor()", semver_part, SEMVER, 0, 1},
    {"_.patch()", semver_part, SEMVER, 0, 0},
    {"_.contains(_)", contains, STRING, STRING, 0},
    {"_.startsWith(_)", starts_with, STRING, STRING, 0},
    {"_.endsWith(_)", ends_with, STRING, STRING, 0},
    {"_.matches(_)", matches, STRING, STRING, 0},
    {"matches(_,_)", matches, STRING, STRING, 0},
    {"_.lowerAscii()", change_case, STRING, 0, 'A'},
    {"_.upperAscii()", change_case, STRING, 0, 'a'},
};

const struct cel_function *cel_function_find(const char *signature)
{
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (strcmp(functions[i].signature, signature) == 0) {
            return &functions[i];
        }
    }
    return NULL;
}

static int64_t steps_to_read(struct cel_value value)
{
    return value.type == VALUE_STRING ? (int64_t)strlen(value.text) / BYTES_IN_A_STEP : 0;
}

struct cel_value cel_function_call(const struct cel_function *function, struct cel_run *run,
                                   struct cel_value left, struct cel_value right)
{
    if (function->right_types && right.type == VALUE_UNKNOWN) {
        return right; /* even after an error, for the sake of `x in []` */
    }
    if (left.type == VALUE_ERROR || right.type == VALUE_ERROR) {
        return (struct cel_value){.type = VALUE_ERROR};
    }
    run->steps_left -= steps_to_read(left) + steps_to_read(right);
    if (!(function->left_types & 1U << left.type) ||
        (function->right_types && !(function->right_types & 1U << right.type))) {
        return UNKNOWN_VALUE;
    }
    return function->apply(&(struct call){run, left, right, function->variant});
}
