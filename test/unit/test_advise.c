#include "advise.h"
#include "fixtures.h"
#include "suite.h"

#define MIG(profile) "nvidia.com/mig-" profile
#define RTX "gpu.product=NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition gpu.memory=97887 "
#define MIXED(cards) "mig.strategy=mixed mig.capable=true gpu.replicas=0 gpu.count=" #cards " "
#define QCS07 "=> gpu:0 mig-1g.24gb:4 mig-4g.96gb:1"
#define ONE_4G RTX MIXED(1) "=> mig-4g.96gb:1"
#define H100 "gpu.product=NVIDIA-H100-80GB-HBM3 mig.capable=true mig.strategy=single "

static struct advice advice;
static struct budgets budgets;

/* Returns the advice as text. */
static const char *run(struct store *store)
{
    static const struct advice_request request = {.most_moves = ADVISE_DEFAULT_MOVES};
    static struct buffer text;

    advice_free(&advice);
    buffer_clear(&text);
    ck_assert(advise(store, &budgets, &request, &advice));
    advice_write_text(&advice, false, &text);
    budgets_free(&budgets);
    return buffer_text(&text);
}

static void expect_only(enum proposal_kind kind, const char *node, size_t served, size_t evicted)
{
    ck_assert_uint_eq(advice.proposal_count, 1);
    ck_assert_int_eq(advice.proposals[0].kind, kind);
    ck_assert_str_eq(advice.proposals[0].node, node);
    ck_assert_uint_eq(advice.proposals[0].served.count, served);
    ck_assert_uint_eq(advice.proposals[0].evicted.count, evicted);
}

TEST_LOOP(qcs07_splits_its_free_card_with_or_without_labels, 2)
{
    struct store *store = given_store("");

    add_node(store, "qcs07", _i ? "device-plugin.config=mig-mixed " QCS07 : RTX MIXED(2) QCS07);
    for (int i = 0; i < 3; i++) {
        add_pod(store, POD(.gpus = 1, .resource = MIG("1g.24gb"), .node = "qcs07"));
    }
    add_pod(store, POD(.gpus = 1, .resource = MIG("2g.48gb")));

    ck_assert_contains(run(store), "Repartition qcs07 into 4 x 1g.24gb, 2 x 2g.48gb\n");
    expect_only(PROPOSAL_MIG_LAYOUT, "qcs07", 1, 3);
    ck_assert_int_eq(advice.proposals[0].mig.is_inferred, _i);
}

TEST(an_idle_node_is_repartitioned_before_a_busy_one)
{
    struct store *store = given_store("");

    add_node(store, "busy", RTX MIXED(2) QCS07);
    add_node(store, "idle", ONE_4G);
    add_pod(store, POD(.gpus = 1, .resource = MIG("1g.24gb"), .node = "busy", .owner = "job"));
    add_pod(store, POD(.gpus = 1, .resource = MIG("2g.48gb.gfx")));

    ck_assert_contains(run(store), "\"2g.48gb+gfx\": 2");
    expect_only(PROPOSAL_MIG_LAYOUT, "idle", 1, 0);
}

TEST(a_layout_never_costs_a_running_pod_its_place)
{
    struct store *store = given_store("");

    add_node(store, "a", ONE_4G);
    add_pod(store, POD(.gpus = 1, .resource = MIG("4g.96gb"), .node = "a", .owner = "job"));
    add_pod(store, POD(.name = "late", .gpus = 1, .resource = MIG("2g.48gb")));

    ck_assert_contains(run(store), "Found no change that would place default/late");
    ck_assert_uint_eq(advice.proposal_count, 0);
}

TEST(a_card_is_freed_by_moving_its_pod_to_another_node)
{
    struct store *store = given_store("");

    add_node(store, "a", RTX MIXED(1) "=> mig-1g.24gb:4");
    add_node(store, "b", RTX MIXED(1) "=> mig-1g.24gb:4");
    add_pod(store, POD(.gpus = 1, .resource = MIG("1g.24gb"), .node = "a", .owner = "job"));
    add_pod(store, POD(.gpus = 1, .resource = MIG("1g.24gb"), .node = "b", .owner = "job"));
    add_pod(store, POD(.gpus = 1, .resource = MIG("4g.96gb")));

    run(store);
    expect_only(PROPOSAL_MIG_LAYOUT, "a", 1, 1);
    ck_assert_str_eq(advice.proposals[0].evicted.items[0].node, "b");
}

TEST(an_unknown_or_ambiguous_card_is_named_and_left_alone)
{
    struct store *store = given_store("");

    add_node(store, "new", "gpu.product=NVIDIA-X900 " MIXED(1) "=> mig-1g.10gb:7");
    add_node(store, "vague", "=> mig-1g.10gb:4"); /* an A100 of either size */
    add_pod(store, POD(.gpus = 1, .resource = MIG("2g.20gb")));

    ck_assert_contains(run(store), "Passed over new, vague: slicewise does not know the card");
    ck_assert_uint_eq(advice.proposal_count, 0);
}

TEST(the_single_strategy_gets_the_smallest_profile_that_is_large_enough)
{
    struct store *store = given_store("");

    add_node(store, "a", H100 WHOLE(2));
    add_pod(store,
            POD(.gpus = 1, .annotations = "slicewise/accept: mig, slicewise/gpu-memory: 30Gi"));

    ck_assert_contains(run(store), "Repartition a into 4 x 3g.40gb\n");
}

TEST(a_card_is_not_divided_for_a_pod_that_may_be_a_training_job)
{
    struct store *store = given_store("");

    add_node(store, "a", H100 WHOLE(1));
    add_pod(store, POD(.gpus = 2));

    run(store);
    ck_assert_uint_eq(advice.proposal_count, 0);
}

TEST(one_idle_node_is_shared_for_all_the_pods_that_it_can_serve)
{
    struct store *store = given_store("");

    add_node(store, "a", WHOLE(1));
    add_node(store, "b", WHOLE(1));
    for (int i = 0; i < 3; i++) {
        add_pod(store, POD(.gpus = 1, .annotations = "slicewise/accept: time-sliced"));
    }
    ck_assert_contains(run(store), "replicas: 4");
    expect_only(PROPOSAL_SHARE, "a", 3, 0);
}

TEST(sharing_stops_for_a_pod_that_needs_a_whole_card)
{
    struct store *store = given_store("");

    add_node(store, "a", SLICED_5);
    add_node(store, "b", SLICED_5);
    add_pod(store, POD(.gpus = 1, .node = "a"));
    add_pod(store, POD(.gpus = 1, .node = "b", .owner = "job"));
    add_pod(store, POD(.gpus = 1, .annotations = "slicewise/accept: whole"));

    run(store);
    expect_only(PROPOSAL_STOP_SHARING, "b", 1, 1);
}

TEST_LOOP(crowding_takes_an_idle_node_unless_it_is_the_last, 2)
{
    struct store *store = given_store("");

    add_node(store, "shared", "device-plugin.config=five " SLICED_5);
    add_node(store, "a", WHOLE(1));
    if (_i) {
        add_node(store, "b", WHOLE(1));
    }
    for (int i = 0; i < 4; i++) {
        add_pod(store, POD(.gpus = 1, .node = "shared"));
    }
    ck_assert_contains(run(store), _i ? "80% taken, and this node is idle. They would be 40%"
                                      : "Nothing to change");
}

static const struct {
    const char *selector;
    const char *rest;
    bool allows;
} budget_cases[] = {
    {"{matchLabels: {app: web}}", "status: {disruptionsAllowed: 1}", true},
    {"{matchLabels: {app: web}}", "status: {disruptionsAllowed: 0}", false},
    {"{matchLabels: {app: web}}", "status: {observedGeneration: -1, disruptionsAllowed: 1}", false},
    {"{matchLabels: {app: db}}", "", true},
    {"{matchExpressions: [{key: app, operator: Exists}]}", "", false},
    {"{matchExpressions: [{key: app, operator: Misspelt}]}", "", false},
    {"{}", "", false},
    {"null", "", true},
};

static struct store *given_scattered_pods(int nodes)
{
    struct store *store = given_store("");

    for (int i = 0; i < nodes; i++) {
        const char name[] = {(char)('a' + i), '\0'};

        add_node(store, name, WHOLE(2));
        add_pod(store, POD(.gpus = 1, .node = name, .owner = "web", .labels = "app: web"));
    }
    add_pod(store, POD(.gpus = 2));
    return store;
}

static void add_budget(const char *name, const char *selector, const char *rest)
{
    ck_assert(budgets_add(&budgets, given_json("{metadata: {name: %s}, spec: {selector: %s}, %s}",
                                               name, selector, rest)));
}

TEST_LOOP(moves_respect_a_budget, LENGTH(budget_cases))
{
    add_budget("web", budget_cases[_i].selector, budget_cases[_i].rest);
    ck_assert_contains(run(given_scattered_pods(2)), budget_cases[_i].allows
                                                         ? "Move 1 pod off a"
                                                         : "PodDisruptionBudget forbids");
}

TEST(a_pod_under_two_budgets_cannot_be_evicted)
{
    add_budget("one", "{}", "status: {disruptionsAllowed: 5}");
    add_budget("two", "{}", "status: {disruptionsAllowed: 5}");
    run(given_scattered_pods(2));
    ck_assert_uint_eq(advice.proposal_count, 0);
}

TEST_LOOP(proposals_share_one_budget, 2)
{
    struct store *store = given_scattered_pods(4);

    add_pod(store, POD(.gpus = 2));
    add_budget("web", "{}",
               _i ? "status: {disruptionsAllowed: 2}" : "status: {disruptionsAllowed: 1}");
    run(store);
    ck_assert_uint_eq(advice.proposal_count, _i ? 2 : 1);
}

TEST(a_move_does_not_put_a_whole_card_pod_on_a_share)
{
    struct store *store = given_store("");

    add_node(store, "whole", WHOLE(2));
    add_node(store, "shared", SLICED_5);
    add_pod(store, POD(.gpus = 1, .node = "shared"));
    add_pod(store, POD(.gpus = 1, .node = "whole", .owner = "training"));
    add_pod(store, POD(.gpus = 2, .annotations = "slicewise/accept: whole"));

    run(store);
    ck_assert_uint_eq(advice.proposal_count, 0);
}

static const struct {
    const char *other_node;
    const char *annotations;
    size_t proposals;
} destinations[] = {
    {"gpu.count=1 gpu.memory=15360 => gpu:1", "", 0},
    {"gpu.count=1 gpu.memory=15360 => gpu:1", "slicewise/gpu-memory: 10Gi", 1},
    {"gpu.count=1 gpu.memory=81000 => gpu:1", "", 1},
};

TEST_LOOP(a_move_does_not_put_a_pod_on_a_card_that_may_be_too_small, LENGTH(destinations))
{
    struct store *store = given_store("");
    const char *annotations = destinations[_i].annotations;

    add_node(store, "large", WHOLE(2));
    add_node(store, "other", destinations[_i].other_node);
    add_pod(store, POD(.gpus = 1, .node = "large", .owner = "web", .annotations = annotations));
    add_pod(store, POD(.gpus = 2));

    run(store);
    ck_assert_uint_eq(advice.proposal_count, destinations[_i].proposals);
}

TEST_LOOP(the_smallest_node_that_helps_is_changed, 2)
{
    struct store *store = given_store("");
    const char *accept = _i ? "slicewise/accept: mig" : "slicewise/accept: time-sliced";

    add_node(store, "large", H100 WHOLE(8));
    add_node(store, "small", H100 WHOLE(1));
    add_pod(store, POD(.gpus = 1, .annotations = accept));

    run(store);
    expect_only(_i ? PROPOSAL_MIG_LAYOUT : PROPOSAL_SHARE, "small", 1, 0);
}

TEST(gated_pods_are_counted_and_left_out)
{
    struct store *store = given_store("");

    add_node(store, "a", SLICED_5);
    add_pod(store, POD(.gpus = 1, .annotations = "slicewise/accept: whole",
                       .spec = "schedulingGates: [{name: quota}]"));

    ck_assert_contains(run(store), "Left out: 1 GPU pod held by scheduling gates.");
    ck_assert_uint_eq(advice.proposal_count, 0);
}

TEST(a_pod_without_gpus_moves_when_cpu_is_short)
{
    struct store *store = given_store("");

    add_node(store, "gpu", WHOLE(1));
    add_node(store, "plain", NO_GPUS);
    add_pod(store, POD(.cpus = 60, .node = "gpu", .owner = "batch"));
    add_pod(store, POD(.gpus = 1, .cpus = 8));

    run(store);
    expect_only(PROPOSAL_MOVES, "gpu", 1, 1);
}
