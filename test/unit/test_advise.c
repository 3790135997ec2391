#include "advise.h"
#include "decode/budgets.h"
#include "fixtures.h"
#include "suite.h"

#define MIG(profile) "nvidia.com/mig-" profile
#define RTX "gpu.product=NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition gpu.memory=97887 "
#define MIXED(cards) "mig.strategy=mixed mig.capable=true gpu.replicas=0 gpu.count=" #cards " "
#define QCS07 "=> gpu:0 mig-1g.24gb:4 mig-4g.96gb:1"
#define ONE_4G RTX MIXED(1) "=> mig-4g.96gb:1"
#define H100 "gpu.product=NVIDIA-H100-80GB-HBM3 mig.capable=true mig.strategy=single "

#define NOON 43200 /* of 1970-01-01 */
#define SINCE(time) "startTime: '1970-01-01T" time ":00Z'"
#define READY "conditions: [{type: Ready, status: 'True'}]"
#define REPLICA .owner = "web", .owner_kind = "ReplicaSet", .status = READY
#define DO_NOT_DISRUPT "karpenter.sh/do-not-disrupt: 'true'"

static struct advice advice;
static struct budgets budgets;

/* Returns the advice as text. */
static const char *run(struct store *store)
{
    const struct advice_options options = {.most_moves = ADVISE_DEFAULT_MOVES, .now = NOON};
    static const struct usage_advice no_usage;
    static struct buffer text;

    advice_free(&advice);
    buffer_clear(&text);
    advise(given_snapshot(store), &budgets, &options, &advice);
    advice_write_text(&(struct advice_report){&advice, .config = store->config, .usage = &no_usage},
                      false, &text);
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
        add_pod(store,
                POD(.gpus = 1, .node = "shared", .annotations = "slicewise/accept: time-sliced"));
    }
    ck_assert_contains(run(store), _i ? "80% taken, and this node is idle. They would be 40%"
                                      : "Nothing to change");
}

TEST_LOOP(no_pod_is_moved_to_give_an_unmarked_pod_part_of_a_card, 2)
{
    struct store *store = given_store("");

    add_node(store, "a", "device-plugin.config=five " SLICED_5);
    add_node(store, "b", "device-plugin.config=five " SLICED_5);
    for (int i = 0; i < 2; i++) {
        add_pod(store, POD(.gpus = 1, .node = i ? "a" : "b", REPLICA,
                           .annotations = "slicewise/accept: time-sliced"));
    }
    add_pod(store,
            POD(.gpus = 1,
                .annotations = _i ? "slicewise/max-sharers: '1', slicewise/accept: time-sliced"
                                  : "slicewise/max-sharers: '1'"));

    run(store);
    ck_assert_uint_eq(advice.proposal_count, 1);
    ck_assert_int_eq(advice.proposals[0].kind, _i ? PROPOSAL_MOVES : PROPOSAL_STOP_SHARING);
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
    budgets_add(&budgets, given_json("{metadata: {name: %s}, spec: {selector: %s}, %s}", name,
                                     selector, rest));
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

static void add_job(struct store *store, const char *name, int backoff_limit)
{
    add_object(store, KIND_JOB,
               given_json("{metadata: {name: %s}, spec: {backoffLimit: %d}}", name, backoff_limit));
}

static void expect_protected(const char *name, enum protection protection)
{
    size_t count = 0;

    ck_assert_uint_eq(advice.proposal_count, 0);
    for (size_t i = 0; i < advice.in_the_way.count; i++) {
        if (advice.in_the_way.items[i].stays == STAY_PROTECTED) {
            ck_assert_str_eq(advice.in_the_way.items[i].pod->name, name);
            ck_assert_int_eq(advice.in_the_way.items[i].eviction.protection, protection);
            count++;
        }
    }
    ck_assert_uint_eq(count, 1);
}

/* Emptying a would serve the waiting pod, and its pod could run on b, where a bare pod stays. */
static const struct {
    const char *node;
    const char *resource;
    struct pod_sketch waiting;
    enum proposal_kind kind;
} changes[] = {
    {WHOLE(2), NULL, {.gpus = 2}, PROPOSAL_MOVES},
    {SLICED_5, NULL, {.gpus = 1, .annotations = "slicewise/accept: whole"}, PROPOSAL_STOP_SHARING},
    {WHOLE(2), NULL, {.gpus = 1, .annotations = "slicewise/accept: time-sliced"}, PROPOSAL_SHARE},
    {RTX MIXED(1) "=> mig-1g.24gb:4",
     MIG("1g.24gb"),
     {.gpus = 1, .resource = MIG("4g.96gb")},
     PROPOSAL_MIG_LAYOUT},
};

static const struct {
    struct pod_sketch pod;
    enum protection protection;
} occupants[] = {
    {{.owner = "patient"}, PROTECTION_NONE},
    {{.owner = "fragile"}, PROTECTION_BACKOFF_LIMIT},
    {{.owner = "patient", .priority = 1}, PROTECTION_PRIORITY},
    {{.owner = "patient", .annotations = DO_NOT_DISRUPT}, PROTECTION_OPT_OUT},
    {{.owner = "ray", .owner_kind = "RayCluster", .labels = "ray.io/cluster: a"}, PROTECTION_GANG},
};

TEST_LOOP(no_kind_of_change_evicts_a_protected_pod, LENGTH(changes) * LENGTH(occupants))
{
    struct store *store = given_store("");
    int change = _i % LENGTH(changes);
    struct pod_sketch occupant = occupants[_i / LENGTH(changes)].pod;
    enum protection protection = occupants[_i / LENGTH(changes)].protection;

    occupant.name = "occupant";
    occupant.node = "a";
    occupant.gpus = 1;
    occupant.resource = changes[change].resource;
    add_node(store, "a", changes[change].node);
    add_node(store, "b", changes[change].node);
    add_job(store, "patient", 6);
    add_job(store, "fragile", 0);
    add_pod(store, given_pod(occupant));
    add_pod(store, POD(.gpus = 1, .resource = occupant.resource, .node = "b"));
    add_pod(store, given_pod(changes[change].waiting));
    const char *text = run(store);

    if (protection == PROTECTION_NONE) {
        expect_only(changes[change].kind, "a", 1, 1);
        ck_assert_contains(text, "Cost: Evicting default/occupant loses its work so far; uses up");
    } else if (changes[change].kind == PROPOSAL_MIG_LAYOUT) {
        expect_only(PROPOSAL_MIG_LAYOUT, "b", 1, 1); /* only a layout may take a bare pod */
        ck_assert_contains(text, "deletes it for good");
    } else {
        expect_protected("occupant", protection);
    }
}

TEST(a_layout_does_not_borrow_the_priority_of_a_pod_that_it_does_not_serve)
{
    struct store *store = given_store("");

    add_node(store, "a", RTX MIXED(2) QCS07);
    add_pod(store, POD(.name = "mid", .gpus = 1, .resource = MIG("1g.24gb"), .node = "a",
                       .owner = "job", .priority = 5));
    add_pod(store, POD(.gpus = 64, .priority = 9));
    add_pod(store, POD(.gpus = 1, .resource = MIG("2g.48gb")));

    run(store);
    expect_protected("mid", PROTECTION_PRIORITY);
}

/* Two pods of the workload fill half of a, and b has room for them beside a bare pod. */
static struct store *given_two_to_move(struct pod_sketch sketch)
{
    struct store *store = given_store("");

    add_node(store, "a", WHOLE(4));
    add_node(store, "b", WHOLE(4));
    sketch.gpus = 1;
    sketch.node = "a";
    for (int i = 0; i < 2; i++) {
        sketch.name = i ? "second" : "first";
        add_pod(store, given_pod(sketch));
    }
    add_pod(store, POD(.gpus = 1, .node = "b"));
    add_pod(store, POD(.gpus = 4));
    return store;
}

TEST_LOOP(evictions_share_their_jobs_retries, 2)
{
    struct store *store = given_two_to_move((struct pod_sketch){.owner = "job"});

    add_job(store, "job", 1 + _i);
    run(store);
    if (_i) {
        expect_only(PROPOSAL_MOVES, "a", 1, 2);
    } else {
        expect_protected("second", PROTECTION_BACKOFF_LIMIT);
    }
}

TEST_LOOP(proposals_share_their_jobs_retries, 2)
{
    struct store *store = given_scattered_pods(4);

    add_pod(store, POD(.gpus = 2));
    add_job(store, "web", 1 + _i);
    run(store);
    ck_assert_uint_eq(advice.proposal_count, _i ? 2 : 1);
}

TEST_LOOP(evicting_all_ready_replicas_is_an_outage, 2)
{
    struct store *store = given_two_to_move((struct pod_sketch){REPLICA});

    if (_i) {
        add_pod(store, POD(REPLICA, .gpus = 1, .node = "b"));
    }
    const char *text = run(store);
    expect_only(PROPOSAL_MOVES, "a", 1, 2);
    ck_assert_int_eq(strstr(text, "default/second causes an outage") != NULL, !_i);
    ck_assert_int_eq(strstr(text, "puts all of its service on one node") != NULL, _i);
}

TEST(two_safe_moves_come_before_one_costly_move)
{
    struct store *store = given_store("");

    add_node(store, "a", WHOLE(4));
    add_node(store, "b", WHOLE(4));
    add_pod(store, POD(.gpus = 1, .node = "a", .owner = "job"));
    for (int i = 0; i < 2; i++) {
        add_pod(store,
                POD(REPLICA, .gpus = 1, .node = "b", .annotations = "slicewise/movable: true"));
    }
    add_pod(store, POD(.gpus = 4));

    ck_assert_contains(run(store), "Proposal 1: Move 2 pods off b");
}

TEST_LOOP(the_costly_change_that_loses_least_work_is_taken, LENGTH(changes))
{
    struct store *store = given_store("");

    add_job(store, "job", 6);
    for (int i = 0; i < 2; i++) {
        add_node(store, i ? "b" : "a", changes[_i].node);
        add_pod(store, POD(.gpus = 1, .resource = changes[_i].resource, .node = i ? "b" : "a",
                           .owner = "job", .status = i ? SINCE("09:30") : SINCE("01:00")));
    }
    add_pod(store, given_pod(changes[_i].waiting));

    ck_assert_contains(run(store), "loses up to 2.5 hours of work");
    expect_only(changes[_i].kind, "b", 1, 1);
}

#define H100_MIXED "gpu.product=NVIDIA-H100-80GB-HBM3 gpu.memory=81559 " MIXED(2)
#define A100_MIXED "gpu.product=NVIDIA-A100-SXM4-40GB gpu.memory=40960 " MIXED(1)
#define BALANCED H100_MIXED "mig.config=all-balanced => mig-1g.10gb:4 mig-2g.20gb:2 mig-3g.40gb:2"

static const struct {
    const char *nodes[2];
    const char *expected;
} other_layouts[] = {
    {{H100_MIXED "mig.config=all-1g.10gb => mig-1g.10gb:14", NO_GPUS},
     "  all-1g.10gb:\n           - devices: all\n             mig-enabled: true\n"
     "             mig-devices:\n               \"1g.10gb\": 7\n"},
    {{BALANCED, BALANCED}, "\"1g.10gb\": 2\n               \"2g.20gb\": 1\n"},
    {{BALANCED, A100_MIXED "mig.config=all-balanced => mig-1g.5gb:2 mig-2g.10gb:1 mig-3g.20gb:1"},
     "grep -F ' all-balanced:' &&"},
    {{H100_MIXED "mig.config=all-1g.10gb.me => mig-1g.10gb:2", NO_GPUS},
     "grep -F ' all-1g.10gb.me:' &&"},
    {{H100_MIXED "mig.config=ours => mig-1g.10gb:14", NO_GPUS}, "and keep the others"},
    {{H100_MIXED "mig.config=typo mig.config.state=failed => mig-1g.10gb:14", NO_GPUS},
     "create configmap"},
};

TEST_LOOP(a_new_mig_config_keeps_the_layouts_of_other_nodes, LENGTH(other_layouts))
{
    struct store *store = given_store("");

    add_node(store, "a", ONE_4G);
    add_node(store, "b", other_layouts[_i].nodes[0]);
    add_node(store, "c", other_layouts[_i].nodes[1]);
    add_pod(store, POD(.gpus = 1, .resource = MIG("2g.48gb")));

    ck_assert_contains(run(store), other_layouts[_i].expected);
}
