/* What the default settings prefer. */
#include "fixtures.h"
#include "suite.h"

#define SMALL "slicewise/accept: 'whole,mig,time-sliced'"

static void add_pods(struct store *store, int count, struct pod_sketch sketch)
{
    for (int i = 0; i < count; i++) {
        add_pod(store, given_pod(sketch));
    }
}

TEST(a_small_pod_fills_a_hole_of_its_own_size)
{
    struct store *store = given_store("");

    add_node(store, "a", WHOLE(8));
    add_node(store, "b", WHOLE(8));
    add_node(store, "c", WHOLE(8));
    add_pod(store, POD(.gpus = 6, .node = "b"));
    add_pod(store, POD(.gpus = 7, .node = "c"));
    ck_assert_str_eq(favourite_of(store, POD(.gpus = 1), "a b c"), "c");
    ck_assert_str_eq(favourite_of(store, POD(.gpus = 1), "a b c"), "b");
}

TEST(a_pod_joins_one_that_has_run_for_a_day_and_lets_younger_ones_drain)
{
    static const struct {
        const char *on_a; /* when its one pod started */
        const char *on_b; /* when its two did */
        const char *node;
    } cases[] = {
        {"startTime: '2026-03-09T00:00:01Z'", "startTime: '2026-03-10T00:00:00Z'", "b"},
        {"startTime: '2026-03-09T00:00:00Z'", "startTime: '2026-03-10T00:00:00Z'", "a"},
        {"startTime: '2025-01-01T00:00:00Z'", "startTime: '2026-03-01T00:00:00Z'", "b"},
        {NULL, "startTime: '2026-03-10T00:00:00Z'", "b"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct store *store = given_store("");

        add_node(store, "a", WHOLE(8));
        add_node(store, "b", WHOLE(8));
        add_node(store, "empty", WHOLE(8));
        add_pod(store, POD(.gpus = 1, .node = "a", .status = cases[i].on_a));
        add_pods(store, 2, (struct pod_sketch){.gpus = 1, .node = "b", .status = cases[i].on_b});
        add_pod(store, POD(.gpus = 1, .status = "startTime: '2026-03-10T00:00:00Z'"));
        ck_assert_str_eq(favourite_of(store, POD(.gpus = 1), "a b empty"), cases[i].node);
    }
}

TEST(a_pod_that_would_block_a_shared_card_takes_a_slice)
{
    static const struct {
        const char *annotations;
        const char *node;
    } cases[] = {
        {SMALL, "shared"},
        {SMALL ", slicewise/max-sharers: '1'", "mig"},
        {SMALL ", slicewise/gpu-memory: 9Gi", "mig"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct store *store = given_store("weights: {fragmentation: 0}");
        const struct pod *pod = POD(.gpus = 1, .annotations = cases[i].annotations);

        add_node(store, "shared", "gpu.count=1 gpu.replicas=10 gpu.memory=15360 => gpu:10");
        add_node(store, "mig", "gpu.product=NVIDIA-H100-80GB-HBM3-MIG-1g.10gb " MIG_7);
        ck_assert_str_eq(favourite_of(store, pod, "shared mig"), cases[i].node);
    }
}

TEST(the_example_in_the_manual_holds)
{
    struct store *store = given_store("");
    struct decision *decision = offer(POD(.gpus = 1), "A B");

    add_node(store, "A", WHOLE(2));
    add_node(store, "B", WHOLE(2));
    add_pod(store, POD(.gpus = 1, .node = "B"));
    decide_prioritize(attempts_of(store), decision);
    ck_assert_double_eq_tol(decision->candidates[0].cost, -0.02, 0.005);
    ck_assert_double_eq_tol(decision->candidates[1].cost, -0.42, 0.005);
}

TEST_LOOP(single_gpu_pods_open_no_node_while_another_has_room, 7)
{
    struct store *store = given_store("");
    const int cpus = _i;

    for (char name[] = "a"; *name <= 'f'; (*name)++) {
        add_node(store, name, WHOLE(8));
    }
    for (int i = 0; i < 40; i++) {
        const struct pod *pod = POD(.gpus = 1, .cpus = cpus, .owner = "web");
        ck_assert_int_eq(*favourite_of(store, pod, "a b c d e f"), 'a' + i / 8);
    }
}

TEST(a_scarce_model_is_kept_for_the_pods_pinned_to_it)
{
    struct store *store = given_store("");

    add_node(store, "a-rare", "a.io/model=rare " WHOLE(4));
    add_node(store, "b", WHOLE(4));
    add_pod(store, POD(.gpus = 1, .node = "b"));
    add_pod(store, POD(.gpus = 1, .node = "a-rare", .spec = "nodeSelector: {a.io/model: rare}"));
    ck_assert_str_eq(favourite_of(store, POD(.gpus = 1), "a-rare b"), "b");
}

TEST(pods_that_can_never_run_change_no_cost)
{
    struct store *store = given_store("");
    struct decision *before = offer(POD(.name = "p", .gpus = 1), "a");
    struct decision *after = offer(before->pod, "a");

    add_node(store, "a", WHOLE(8));
    decide_prioritize(attempts_of(store), before);
    for (int i = 0; i < 100; i++) {
        add_pod(store, POD(.gpus = 3, .cpus = 100 + i));
    }
    decide_prioritize(attempts_of(store), after);
    ck_assert_double_eq(after->candidates->cost, before->candidates->cost);
}

TEST(a_pod_does_not_take_the_cpu_that_free_gpus_need)
{
    struct store *store = given_store("");

    add_node(store, "a", WHOLE(4));
    add_node(store, "b", WHOLE(4));
    add_pod(store, POD(.gpus = 1, .cpus = 16, .node = "a"));
    add_pod(store, POD(.gpus = 4, .cpus = 16, .node = "b"));
    ck_assert_str_eq(favourite_of(store, POD(.cpus = 40), "a b"), "b");
}

TEST(mig_nodes_are_packed)
{
    struct store *store = given_store("");
    const char *slice = "nvidia.com/mig-1g.10gb";

    add_node(store, "a", "=> mig-1g.10gb:7");
    add_node(store, "b", "=> mig-1g.10gb:7");
    add_pod(store, POD(.gpus = 1, .resource = slice, .node = "b"));
    for (int i = 0; i < 6; i++) {
        ck_assert_str_eq(favourite_of(store, POD(.gpus = 1, .resource = slice), "a b"), "b");
    }
}

TEST(only_a_pod_that_accepts_a_part_is_steered_to_one)
{
    struct store *store = given_store("");

    add_node(store, "shared", SLICED_5);
    add_node(store, "whole", WHOLE(8));
    ck_assert_str_eq(favourite_of(store, POD(.gpus = 1, .annotations = SMALL), "shared whole"),
                     "shared");
    ck_assert_str_eq(favourite_of(store, POD(.gpus = 1), "shared whole"), "whole");
}

TEST(pressure_rises_until_an_idle_gpu_is_cheaper)
{
    struct store *store = given_store("");

    add_node(store, "shared", "gpu.count=1 gpu.replicas=20 => gpu:20");
    add_node(store, "whole", WHOLE(1));
    add_pods(store, 10, (struct pod_sketch){.gpus = 1, .annotations = SMALL, .node = "shared"});
    ck_assert_str_eq(favourite_of(store, POD(.gpus = 1, .annotations = SMALL), "shared whole"),
                     "whole");
}

TEST(spread_evens_the_load_and_pack_fills)
{
    struct store *store = given_store("");

    add_node(store, "busy", SLICED_5);
    add_node(store, "idle", SLICED_5);
    add_pods(store, 2, (struct pod_sketch){.gpus = 1, .node = "busy"});
    ck_assert_str_eq(favourite_of(store, POD(.gpus = 1), "busy idle"), "idle");
    ck_assert_str_eq(favourite_of(store,
                                  POD(.gpus = 1, .annotations = "slicewise/sharing-policy: pack"),
                                  "busy idle"),
                     "busy");
}

TEST(replicas_avoid_each_others_card)
{
    struct store *store = given_store("");

    add_node(store, "a", SLICED_5);
    add_node(store, "b", SLICED_5);
    add_pod(store, POD(.gpus = 1, .owner = "web", .node = "a"));
    add_pod(store, POD(.gpus = 1, .owner = "other", .node = "b"));
    ck_assert_str_eq(favourite_of(store, POD(.gpus = 1, .owner = "web"), "a b"), "b");
}

TEST(a_card_with_an_unhealthy_replica_comes_last)
{
    struct store *store = given_store("");

    add_node(store, "ailing", "gpu.count=1 gpu.replicas=5 => gpu:5/4");
    add_node(store, "crowded", SLICED_5);
    add_pods(store, 4, (struct pod_sketch){.gpus = 1, .node = "crowded"});
    ck_assert_str_eq(favourite_of(store, POD(.gpus = 1), "ailing crowded"), "crowded");
}

TEST(one_node_is_top_and_its_equals_and_unknown_ones_are_runners_up)
{
    struct store *store = given_store("");

    add_node(store, "a", WHOLE(2));
    add_node(store, "b", WHOLE(2));
    add_node(store, "undescribed", "gpu.present=true => gpu:2");
    ck_assert_str_eq(scores_of(store, POD(.gpus = 1), "b a undescribed new"), "5T55");
}

TEST(nodes_without_gpus_tie_at_the_top_for_pods_without)
{
    struct store *store = given_store("");

    add_node(store, "a", NO_GPUS);
    add_node(store, "b", NO_GPUS);
    add_node(store, "gpu", WHOLE(2));
    ck_assert_str_eq(scores_of(store, POD(.cpus = 1), "a gpu b"), "T5T");
    ck_assert_str_eq(scores_of(store, POD(.spec = "resourceClaims: [{name: gpu}]"), "a gpu b"), "");
}
