#include "fixtures.h"
#include "policy/gpu/stranded.h"
#include "policy/model/quantity.h"
#include "suite.h"

#define GPU "nvidia.com/gpu"

static const struct {
    const char *node;
    int gpus_used;
    int cpus_used;
    struct shape shape; /* weighs 3, beside a one-GPU shape that weighs 1 */
    enum stranding cause;
    double cards;
} cases[] = {
    /* 7 are free, and three quarters of the request needs 8. */
    {WHOLE(8), 1, 0, {GPU, .units = 8}, STRANDING_SCATTERED, 7 * 0.75},
    {WHOLE(8), 0, 0, {GPU, .units = 8}, STRANDING_SCATTERED, 0},

    /* Not even the empty node could hold 8. */
    {WHOLE(4), 1, 0, {GPU, .units = 8}, STRANDING_SCATTERED, 0},
    {WHOLE(4), 0, 60, {GPU, .units = 1, .cpu_milli = 4001}, STRANDING_CPU, 4 * 0.75},
    {WHOLE(4), 0, 60, {GPU, .units = 1, .cpu_milli = 4000}, STRANDING_CPU, 0},

    /* 3 of 5 replicas are free. */
    {SLICED_5, 2, 64, {GPU, .units = 1, .cpu_milli = 1}, STRANDING_CPU, 0.6 * 0.75},
    {"gpu.count=4 gpu.replicas=1 => gpu:4/3", 0, 0, {GPU, .units = 1}, STRANDING_UNHEALTHY, 1},

    /* The device plugin is down, or devices have failed under their pods. */
    {"gpu.count=4 gpu.replicas=1 => gpu:4/0", 2, 0, {GPU, .units = 1}, STRANDING_UNHEALTHY, 2},
    {"gpu.count=4 gpu.replicas=1 => gpu:4/3", 4, 0, {GPU, .units = 1}, STRANDING_UNHEALTHY, 0},
    {"gpu.count=4 gpu.replicas=1 => gpu:4/3", 3, 0, {GPU, .units = 1}, STRANDING_UNHEALTHY, 1},

    {"=> mig-1g.10gb:7", 0, 0, {GPU, .units = 1}, STRANDING_MIG_PROFILE, 1},
    {"=> mig-1g.10gb:7", 0, 0, {"nvidia.com/mig-1g.10gb", .units = 1}, STRANDING_MIG_PROFILE, 0},
};

static struct stranded stranded_on(const struct node_info *node, struct shape shape)
{
    struct weighted_shape items[] = {{shape, 3}, {{GPU, .units = 1, .accept = MODES_ALL}, 1}};
    struct stranded stranded = {0};

    items[0].shape.accept = MODES_ALL;
    stranded_add_pool(&stranded, node, node->pools,
                      &(struct gpu_demand){.usual = {items, LENGTH(items)}});
    return stranded;
}

TEST_LOOP(stranded_cards_have_one_cause, LENGTH(cases))
{
    struct store *store = given_store("");

    add_node(store, "a", cases[_i].node);
    add_pod(store, POD(.gpus = cases[_i].gpus_used, .cpus = cases[_i].cpus_used, .node = "a"));
    struct stranded stranded = stranded_on(store_find_node(store, "a")->node, cases[_i].shape);

    ck_assert_double_eq_tol(stranded.by_cause[cases[_i].cause], cases[_i].cards, 1e-9);
    ck_assert_double_eq_tol(stranded.total, cases[_i].cards, 1e-9);
}

TEST(a_lack_of_memory_strands_cards)
{
    struct store *store = given_store("");

    add_node(store, "a", WHOLE(4));
    add_pod(store, POD(.node = "a", .spec = "overhead: {memory: 524287Mi}"));
    struct stranded stranded =
        stranded_on(store_find_node(store, "a")->node,
                    (struct shape){GPU, .units = 1, .memory_bytes = GIBIBYTE});

    ck_assert_double_eq_tol(stranded.by_cause[STRANDING_MEMORY], 4 * 0.75, 1e-9);
}

TEST(no_profile_is_unwanted_before_any_pod_is_known)
{
    struct store *store = given_store("");
    struct stranded stranded = {0};

    add_node(store, "a", MIG_7);
    const struct node_info *node = store_find_node(store, "a")->node;
    stranded_add_pool(&stranded, node, node->pools, &(struct gpu_demand){0});

    ck_assert_double_eq(stranded.total, 0);
}
