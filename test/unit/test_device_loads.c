#include "base/buffer.h"
#include "policy/gpu/device_loads.h"
#include "suite.h"

/* On three cards of four replicas each. Crowds are written as "devices x units/pods". */
static const struct {
    enum allocation_policy allocation;
    int32_t used;
    int32_t pods;
    const char *loads;
} cases[] = {
    {ALLOCATION_DISTRIBUTED, 0, 0, "3x0/0 "},
    {ALLOCATION_DISTRIBUTED, 5, 5, "2x2/2 1x1/1 "},
    {ALLOCATION_DISTRIBUTED, 6, 1, "3x2/1 "},
    {ALLOCATION_PACKED, 2, 2, "1x2/2 2x0/0 "},
    {ALLOCATION_PACKED, 5, 5, "1x4/4 1x1/1 1x0/0 "},
    {ALLOCATION_PACKED, 4, 4, "1x4/4 2x0/0 "},
    {ALLOCATION_PACKED, 0, 0, "3x0/0 "},
    {ALLOCATION_PACKED, 12, 12, "3x4/4 "},

    /* The node has been given fewer replicas since its pods started. */
    {ALLOCATION_PACKED, 14, 14, "2x5/5 1x4/4 "},
};

TEST_LOOP(units_are_dealt_out_as_the_device_plugin_would, LENGTH(cases))
{
    const struct pool pool = {
        .allocation = cases[_i].allocation,
        .devices = 3,
        .replicas = 4,
        .used = cases[_i].used,
        .pods = cases[_i].pods,
    };
    struct device_loads loads = pool_device_loads(&pool);
    struct buffer text = {0};

    for (size_t i = 0; i < loads.count; i++) {
        const struct device_load *load = &loads.items[i];
        buffer_printf(&text, "%dx%d/%d ", load->devices, load->units, load->pods);
    }
    ck_assert_str_eq(buffer_text(&text), cases[_i].loads);
    buffer_free(&text);
}
