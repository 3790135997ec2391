#include "base/buffer.h"
#include "decode/decode.h"
#include "fixtures.h"
#include "policy/gpu/device_loads.h"
#include "suite.h"

/* Loads are written as "devices x units/pods", after "~" if they are estimated. */
static void assert_loads(struct device_loads loads, const char *expected)
{
    struct buffer text = {0};

    buffer_puts(&text, loads.is_estimated ? "~" : "");
    for (size_t i = 0; i < loads.count; i++) {
        const struct device_load *load = &loads.items[i];
        buffer_printf(&text, "%dx%d/%d ", load->devices, load->units, load->pods);
    }
    ck_assert_str_eq(buffer_text(&text), expected);
    buffer_free(&text);
}

/* On three cards of four replicas each. */
static const struct {
    enum allocation_policy allocation;
    int32_t used;
    int32_t pods;
    const char *loads;
} cases[] = {
    {ALLOCATION_DISTRIBUTED, 0, 0, "3x0/0 "},
    {ALLOCATION_DISTRIBUTED, 5, 5, "~2x2/2 1x1/1 "},
    {ALLOCATION_DISTRIBUTED, 6, 1, "~3x2/1 "},
    {ALLOCATION_PACKED, 2, 2, "~1x2/2 2x0/0 "},
    {ALLOCATION_PACKED, 5, 5, "~1x4/4 1x1/1 1x0/0 "},
    {ALLOCATION_PACKED, 4, 4, "~1x4/4 2x0/0 "},
    {ALLOCATION_PACKED, 0, 0, "3x0/0 "},
    {ALLOCATION_PACKED, 12, 12, "~3x4/4 "},

    /* The node has been given fewer replicas since its pods started. */
    {ALLOCATION_PACKED, 14, 14, "~2x5/5 1x4/4 "},
};

TEST_LOOP(units_are_dealt_out_as_the_device_plugin_would, LENGTH(cases))
{
    const struct pool pool = {
        .mode = MODE_TIME_SLICED,
        .allocation = cases[_i].allocation,
        .devices = 3,
        .replicas = 4,
        .used = cases[_i].used,
        .pods = cases[_i].pods,
    };

    assert_loads(device_loads_of(&(struct node_info){0}, &pool), cases[_i].loads);
}

#define UNIT(id, health) "{resourceID: '" id "', health: " #health "},"
#define OK(id) UNIT(id, Healthy)
#define REPORT(units)                                                                              \
    "[{allocatedResourcesStatus: [{name: nvidia.com/gpu, resources: [" units "]}]}]"
#define HOLDS(units) "containerStatuses: " REPORT(units)
#define SLICED_3X4(allocatable) "gpu.count=3 gpu.replicas=4 => gpu:12/" #allocatable

/* Of two pods: one asks for two replicas, and the other for one. */
static const struct {
    const char *first;
    const char *second;
    const char *loads;
} reports[] = {
    {HOLDS(OK("a::0") OK("a::1")), HOLDS(OK("a::2")), "1x3/2 2x0/0 "},
    {HOLDS(OK("a::0") OK("b::0")), HOLDS(OK("c::0")), "3x1/1 "},
    {HOLDS(OK("nvidia0/vgpu0") OK("nvidia1/vgpu0")), HOLDS(OK("nvidia1/vgpu1")),
     "1x2/2 1x1/1 1x0/0 "},
    {HOLDS(OK("a::0") OK("a::1")), HOLDS(OK("a::2")) ", initContainerStatuses: " REPORT(OK("a::2")),
     "1x3/2 2x0/0 "},

    /* The second has not started, or got its card before that was shared. */
    {HOLDS(OK("a::0") OK("a::1")), "phase: Pending", "~3x1/1 "},
    {HOLDS(OK("a::0") OK("a::1")), HOLDS(OK("b")), "~3x1/1 "},
    {HOLDS(OK("a::0") OK("a::1")), HOLDS("7, {resourceID: 7}, {health: Unhealthy}"), "~3x1/1 "},
};

TEST_LOOP(the_kubelets_reports_replace_the_estimate_once_they_are_complete, LENGTH(reports))
{
    struct store *store = given_store("");

    add_node(store, "n", SLICED_3X4(12));
    add_pod(store, POD(.gpus = 2, .node = "n", .status = reports[_i].first));
    add_pod(store, POD(.name = "second", .gpus = 1, .node = "n"));
    add_pod(store, POD(.name = "second", .gpus = 1, .node = "n", .status = reports[_i].second));
    const struct node_info *node = store_find_node(store, "n")->node;

    assert_loads(device_loads_of(node, node->pools), reports[_i].loads);
}

TEST(dead_devices_are_left_out_whether_they_are_in_use_or_idle)
{
    struct store *store = given_store("");

    add_node(store, "n", SLICED_3X4(4));
    add_pod(store, POD(.gpus = 2, .node = "n",
                       .status = HOLDS(UNIT("a::0", Unhealthy) UNIT("a::1", Unhealthy))));
    add_pod(store, POD(.gpus = 1, .node = "n", .status = HOLDS(OK("b::0"))));
    const struct node_info *node = store_find_node(store, "n")->node;

    assert_loads(device_loads_of(node, node->pools), "1x2/1 1x1/1 1x0/0 ");
    assert_loads(healthy_device_loads_of(node, node->pools), "1x1/1 ");
}

TEST(a_whole_device_is_kept_only_while_it_is_unhealthy)
{
    const struct pod *well =
        POD(.name = "p", .gpus = 2, .node = "n", .status = HOLDS(OK("a") UNIT("b", Unknown)));
    const struct pod *sick =
        POD(.name = "p", .gpus = 2, .node = "n", .status = HOLDS(OK("a") UNIT("b", Unhealthy)));

    ck_assert(!well->has_unhealthy_device && !well->devices);
    ck_assert(sick->has_unhealthy_device && sick->device_count == 1);
    ck_assert_str_eq(sick->devices[0].id, "b");
    ck_assert(!pod_equal(well, sick));

    const struct pod *replacement = pod_replicate(sick, "next");
    ck_assert(!replacement->has_unhealthy_device && replacement->device_count == 0);
    pod_release(replacement);
}
