/* The part of CEL that people write in DRA's device selectors. */
#ifndef SLICEWISE_POLICY_MODEL_CEL_H
#define SLICEWISE_POLICY_MODEL_CEL_H

#include <stdint.h>

#include "policy/model/arena.h"

enum property_type {
    PROPERTY_STRING,
    PROPERTY_VERSION, /* as text */
    PROPERTY_INT,
    PROPERTY_BOOL,
    PROPERTY_CAPACITY, /* a quantity, rounded up to whole units */
    PROPERTY_UNREAD,   /* an attribute of another type, such as a list */
};

/* An attribute or a capacity of a device. */
struct property {
    const char *domain; /* the driver's, if the slice names none */
    const char *name;
    union {
        const char *text;
        int64_t number;
        const struct property *elements; /* of a list */
    };
    enum property_type type;
    uint32_t element_count;
};

/* The variable `device`. */
struct cel_device {
    const char *driver;
    bool allows_multiple_allocations;

    /* Among the capacities, or else the attributes. NULL if the device has none of that name.
     * Without this function, all but the driver is unknown. */
    const struct property *(*find)(void *context, bool is_capacity, const char *domain,
                                   const char *name);
    void *context;
};

enum cel_result {
    CEL_FALSE,
    CEL_TRUE,
    CEL_ERROR,   /* as for a missing attribute; kube-scheduler then gives up on the pod */
    CEL_UNKNOWN, /* it hangs on something that we do not evaluate */
};

struct cel_program;

/* Never NULL: text that is too long, too deep or not understood gives a program whose result is
 * unknown. The arena must have no limit. */
const struct cel_program *cel_compile(struct arena *arena, const char *text);

/* Thread-safe, and bounded in time. */
enum cel_result cel_evaluate(const struct cel_program *program, const struct cel_device *device);

#endif
