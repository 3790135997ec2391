/* A device for selectors, with a property of each type. */
#ifndef SLICEWISE_TEST_CEL_DEVICE_H
#define SLICEWISE_TEST_CEL_DEVICE_H

#include <string.h>

#include "policy/model/cel.h"

static inline const struct property *sample_find(void *context, bool is_capacity,
                                                 const char *domain, const char *name)
{
    static const struct property properties[] = {
        {"d", "productName", .text = "NVIDIA H100 80GB", PROPERTY_STRING},
        {"d", "driverVersion", .text = "580.65.6", PROPERTY_VERSION},
        {"d", "beta", .text = "1.0.0-beta", PROPERTY_VERSION},
        {"d", "index", .number = 3, PROPERTY_INT},
        {"d", "healthy", .number = 1, PROPERTY_BOOL},
        {"d", "links", .number = 0, PROPERTY_UNREAD},
        {"d", "memory", .number = INT64_C(80) << 30, PROPERTY_CAPACITY},
        {"d", "huge", .number = INT64_MAX, PROPERTY_CAPACITY},
    };

    (void)context;
    for (size_t i = 0; i < sizeof properties / sizeof *properties; i++) {
        const struct property *each = &properties[i];

        if ((each->type == PROPERTY_CAPACITY) == is_capacity && strcmp(each->domain, domain) == 0 &&
            strcmp(each->name, name) == 0) {
            return each;
        }
    }
    return NULL;
}

static inline enum cel_result evaluate_on_sample(const char *text)
{
    struct arena arena = {0};
    struct cel_device device = {.driver = "d", .find = sample_find};
    enum cel_result result = cel_evaluate(cel_compile(&arena, text), &device);

    arena_free(&arena);
    return result;
}

#endif
