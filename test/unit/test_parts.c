/* Who gets a whole GPU, and who part of one. */
#include "fixtures.h"
#include "policy/schedule/scale_down.h"
#include "suite.h"

#define SMALL "slicewise/accept: 'whole,mig,time-sliced'"
#define MIG(slices, mebibytes)                                                                     \
    "gpu.count=2 gpu.replicas=1 gpu.memory=" #mebibytes " gpu.slices.gi=" #slices " => gpu:2"
#define REPLICA(...) POD(.gpus = 1, .owner = "chat", .owner_kind = "ReplicaSet", __VA_ARGS__)

static const struct pod_sketch others[] = {
    {.gpus = 1},
    {.gpus = 2},
    {.gpus = 4},
    {.gpus = 1, .spec = "nodeSelector: {a.io/model: large}"},
    {.gpus = 1, .annotations = "slicewise/accept: whole"},
};

TEST_LOOP(an_unmarked_pod_gets_a_whole_gpu_whatever_other_pods_want, LENGTH(others))
{
    struct store *store = given_store("");
    struct pod_sketch other = others[_i];

    other.node = "whole";
    add_node(store, "mig", MIG_7);
    add_node(store, "shared", SLICED_5);
    add_node(store, "whole", "a.io/model=large " WHOLE(8));
    add_pod(store, given_pod(other));
    ck_assert_str_eq(scores_of(store, POD(.gpus = 1), "mig shared whole"), "00T");
}

TEST(a_whole_gpu_outranks_a_second_zone_but_not_a_stated_preference)
{
    struct store *store = given_store("");
    const char *prefers_b =
        "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, "
        "preference: {matchExpressions: [{key: " ZONE_LABEL ", operator: In, values: [b]}]}}]}}";

    add_node(store, "whole", ZONE(a) WHOLE(8));
    add_node(store, "shared", ZONE(b) SLICED_5);
    add_pod(store, REPLICA(.node = "whole"));
    ck_assert_str_eq(choice_for(store, REPLICA(.cpus = 1), "shared whole"), "whole");
    ck_assert_str_eq(choice_for(store, REPLICA(.spec = prefers_b), "shared whole"), "shared");
}

TEST(an_idle_part_that_a_pod_accepts_beats_a_hole_among_whole_gpus)
{
    struct store *store = given_store("");
    const struct pod *small = POD(.gpus = 1, .annotations = SMALL);

    add_node(store, "mig", MIG(3, 40192));
    add_node(store, "shared", SLICED_5);
    add_node(store, "whole", WHOLE(8));
    add_pod(store, POD(.gpus = 7, .node = "whole"));
    add_pod(store, POD(.gpus = 8));
    ck_assert_str_eq(choice_for(store, small, "mig whole"), "mig");
    ck_assert_str_eq(choice_for(store, small, "shared whole"), "shared");
}

TEST(an_idle_part_does_not_keep_a_service_on_one_node)
{
    struct store *store = given_store("");

    add_node(store, "mig", MIG_7);
    add_node(store, "whole", WHOLE(8));
    add_pod(store, REPLICA(.annotations = SMALL, .node = "mig"));
    ck_assert_str_eq(choice_for(store, REPLICA(.annotations = SMALL), "mig whole"), "whole");
}

static const struct {
    const char *nodes;
    const char *best;
} parts[] = {
    {"5gb 10gb 40gb idle-t4 busy-t4", "40gb"},
    {"5gb 10gb idle-t4", "10gb"}, /* another pod may join it on the T4, which leaves 7.5Gi */
    {"5gb idle-t4 busy-t4", "idle-t4"},
    {"5gb busy-t4", "5gb"}, /* 15Gi among four */
};

TEST_LOOP(without_a_whole_gpu_it_gets_the_most_memory_to_itself, LENGTH(parts))
{
    struct store *store = given_store("");

    add_node(store, "5gb", MIG(1, 4864));
    add_node(store, "10gb", MIG(1, 9984));
    add_node(store, "40gb", MIG(3, 40192));
    add_node(store, "idle-t4", SLICED_5);
    add_node(store, "busy-t4", SLICED_5);
    for (int i = 0; i < 3; i++) {
        add_pod(store, POD(.gpus = 1, .node = "busy-t4"));
    }
    ck_assert_str_eq(choice_for(store, POD(.gpus = 1), parts[_i].nodes), parts[_i].best);
}

TEST(a_service_on_like_shared_cards_still_takes_a_second_node)
{
    struct store *store = given_store("");

    add_node(store, "a", SLICED_5);
    add_node(store, "b", SLICED_5);
    add_pod(store, REPLICA(.node = "a"));
    for (int i = 0; i < 3; i++) {
        add_pod(store, POD(.gpus = 1, .node = "b"));
    }
    ck_assert_str_eq(choice_for(store, REPLICA(.cpus = 1), "a b"), "b");
}

/* Scaling down */

static void write_cost(void *text, const struct pod *pod, enum replica_cost cost)
{
    buffer_printf(text, "%s=%d ", pod->name, cost);
}

static void assert_costs(struct store *store, const char *expected)
{
    struct buffer text = {0};

    choose_deletion_costs(given_snapshot(store), write_cost, &text);
    ck_assert_str_eq(buffer_text(&text), expected);
    buffer_free(&text);
}

#define UNHEALTHY                                                                                  \
    "containerStatuses: [{allocatedResourcesStatus: [{name: nvidia.com/gpu, resources: "           \
    "[{resourceID: GPU-1, health: Unhealthy}]}]}]"
#define COST(value) ANNOTATION_DELETION_COST ": '" #value "'"
#define OUR_COST(value) COST(value) ", " ANNOTATION_OWN_DELETION_COST ": '" #value "'"

static struct store *service_on_whole_gpus(void)
{
    struct store *store = given_store("");

    add_node(store, "h1", ZONE(a) WHOLE(8));
    add_node(store, "h2", ZONE(a) WHOLE(8));
    add_node(store, "t4", ZONE(b) SLICED_5);
    add_node(store, "ailing", ZONE(c) "gpu.count=1 gpu.replicas=5 => gpu:5/4");
    add_pod(store, REPLICA(.name = "a", .node = "h1"));
    add_pod(store, REPLICA(.name = "b", .node = "h2"));
    return store;
}

TEST(replicas_on_unhealthy_devices_go_first_and_then_those_on_unasked_parts)
{
    struct store *store = service_on_whole_gpus();

    add_pod(store, REPLICA(.name = "part", .node = "t4"));
    add_pod(store, REPLICA(.name = "sick", .node = "ailing"));
    add_pod(store, REPLICA(.name = "told", .node = "h1", .status = UNHEALTHY));
    assert_costs(store, "a=1 b=1 part=-1 sick=-2 told=-2 ");
}

TEST(we_change_our_own_deletion_costs_and_nobody_elses)
{
    struct store *store = service_on_whole_gpus();

    add_pod(store, REPLICA(.name = "ours", .node = "t4", .annotations = OUR_COST(1)));
    add_pod(store, REPLICA(.name = "theirs", .node = "t4", .annotations = COST(1)));
    add_pod(store, REPLICA(.name = "mended", .node = "h1", .annotations = OUR_COST(-2)));
    add_pod(store, REPLICA(.name = "right", .node = "t4", .annotations = OUR_COST(-1)));
    assert_costs(store, "a=1 b=1 mended=0 ours=-1 ");
}

TEST(a_service_that_has_only_parts_keeps_its_spread)
{
    struct store *store = given_store("");

    add_node(store, "x", ZONE(a) SLICED_5);
    add_node(store, "y", ZONE(b) SLICED_5);
    add_pod(store, REPLICA(.name = "a", .node = "x"));
    add_pod(store, REPLICA(.name = "b", .node = "x"));
    add_pod(store, REPLICA(.name = "c", .node = "y"));
    assert_costs(store, "a=1 c=1 ");
}
