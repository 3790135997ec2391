#include "fixtures.h"
#include "suite.h"

#define ACCEPT(modes) "slicewise/accept: '" modes "'"
#define MEMORY(size) "slicewise/gpu-memory: '" size "'"
#define SHARERS(count) "slicewise/max-sharers: '" #count "'"

static const struct {
    const char *node;
    const char *annotations;
    enum refusal refusal;
} needs[] = {
    {SLICED_5, "", REFUSAL_NONE},
    {SLICED_5, ACCEPT("whole,mig"), REFUSAL_MODE_TIME_SLICED},
    {SLICED_5, ACCEPT(" Whole , time-slicing "), REFUSAL_NONE},
    {WHOLE(1), ACCEPT("mig"), REFUSAL_MODE_WHOLE},
    {MIG_7, ACCEPT("whole"), REFUSAL_MODE_MIG},
    {MPS_4, ACCEPT("time-sliced"), REFUSAL_MODE_MPS},
    {"gpu.present=true => gpu:1", "", REFUSAL_NONE},
    {"gpu.present=true => gpu:1", ACCEPT("whole"), REFUSAL_MODE_UNKNOWN},
    {"gpu.present=true => gpu:1", SHARERS(1), REFUSAL_MODE_UNKNOWN},
    {"gpu.count=1 gpu.replicas=0 => gpu:1", "", REFUSAL_PHANTOM_DEVICES},
    {SLICED_5, MEMORY("15Gi"), REFUSAL_NONE},
    {SLICED_5, MEMORY("15361Mi"), REFUSAL_DEVICE_TOO_SMALL},
    {MPS_4, MEMORY("4Gi"), REFUSAL_NONE},
    {MPS_4, MEMORY("5Gi"), REFUSAL_DEVICE_TOO_SMALL},
    {"=> gpu:1", MEMORY("1Gi"), REFUSAL_MEMORY_UNKNOWN},
    {WHOLE(1), "slicewise/accepts: whole", REFUSAL_MISSPELT_ANNOTATION},
    {WHOLE(1), "slicewise/gpuMemory: 1Gi", REFUSAL_MISSPELT_ANNOTATION},
    {WHOLE(1), "slicewise/something-new: x", REFUSAL_NONE},
    {WHOLE(1), ACCEPT("hole"), REFUSAL_BAD_ACCEPT},
    {WHOLE(1), ACCEPT(""), REFUSAL_BAD_ACCEPT},
    {WHOLE(1), MEMORY("12"), REFUSAL_BAD_GPU_MEMORY},
    {WHOLE(1), MEMORY("12GB"), REFUSAL_BAD_GPU_MEMORY},
    {WHOLE(1), SHARERS(0), REFUSAL_BAD_MAX_SHARERS},
    {WHOLE(1), SHARERS(1.5), REFUSAL_BAD_MAX_SHARERS},
    {WHOLE(1), "slicewise/sharing-policy: tight", REFUSAL_BAD_SHARING_POLICY},
};

TEST_LOOP(stated_needs_are_checked, LENGTH(needs))
{
    struct store *store = given_store("");

    add_node(store, "n", needs[_i].node);
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1, .annotations = needs[_i].annotations), "n"),
                     needs[_i].refusal);
}

static const struct {
    const char *node;
    const char *residents[4];
    const char *newcomer;
    enum refusal refusal;
} loads[] = {
    {SLICED_5, {""}, SHARERS(2), REFUSAL_NONE},
    {SLICED_5, {"", ""}, SHARERS(2), REFUSAL_TOO_MANY_SHARERS},
    {SLICED_5, {SHARERS(2), ""}, "", REFUSAL_NEIGHBOUR_LIMIT},
    /* Two cards hold 2 x 2 pods. */
    {SLICED_2X4, {SHARERS(2), "", ""}, SHARERS(2), REFUSAL_NONE},
    {SLICED_2X4, {SHARERS(2), "", "", ""}, "", REFUSAL_NEIGHBOUR_LIMIT},
    {SLICED_2X4 "/7", {""}, SHARERS(1), REFUSAL_TOO_MANY_SHARERS},
    /* Of 15Gi, a pod that declares nothing counts as 3Gi. */
    {SLICED_5, {""}, MEMORY("12Gi"), REFUSAL_NONE},
    {SLICED_5, {"", ""}, MEMORY("12Gi"), REFUSAL_MEMORY_TAKEN},
    {SLICED_5, {MEMORY("13Gi")}, "", REFUSAL_MEMORY_TAKEN},
    /* The second pod gets the idle card; the third may join either. */
    {SLICED_2X4, {MEMORY("14Gi")}, MEMORY("14Gi"), REFUSAL_NONE},
    {SLICED_2X4, {MEMORY("14Gi"), MEMORY("1Gi")}, MEMORY("2Gi"), REFUSAL_MEMORY_TAKEN},
    {MPS_4, {MEMORY("4Gi"), MEMORY("4Gi"), MEMORY("4Gi")}, MEMORY("4Gi"), REFUSAL_NONE},
    {WHOLE(4), {SHARERS(1), "", ""}, SHARERS(1), REFUSAL_NONE},
};

TEST_LOOP(limits_count_the_neighbours, LENGTH(loads))
{
    struct store *store = given_store("");

    add_node(store, "n", loads[_i].node);
    for (int i = 0; i < LENGTH(loads[_i].residents) && loads[_i].residents[i]; i++) {
        add_pod(store, POD(.gpus = 1, .node = "n", .annotations = loads[_i].residents[i]));
    }
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1, .annotations = loads[_i].newcomer), "n"),
                     loads[_i].refusal);
}

TEST(a_packing_plugin_may_put_the_newcomer_beside_everyone)
{
    struct store *store = given_store("nodeRules: [{allocationPolicy: packed}]");

    add_node(store, "n", SLICED_2X4);
    add_pod(store, POD(.gpus = 1, .node = "n"));
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1, .annotations = SHARERS(1)), "n"),
                     REFUSAL_TOO_MANY_SHARERS);
}

TEST(a_sharer_limit_does_not_hold_back_higher_priority)
{
    struct store *store = given_store("");

    add_node(store, "n", SLICED_5);
    add_pod(store, POD(.gpus = 1, .node = "n", .priority = 5, .annotations = SHARERS(1)));
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1, .priority = 5), "n"),
                     REFUSAL_NEIGHBOUR_LIMIT);
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1, .priority = 6), "n"), REFUSAL_NONE);
}

TEST(several_replicas_are_refused_only_where_there_is_better)
{
    struct store *store = given_store("");

    add_node(store, "shared", SLICED_2X4);
    add_node(store, "mps", MPS_4);
    add_node(store, "small", WHOLE(1));
    add_node(store, "broken", "gpu-driver-upgrade-state=upgrade-failed " WHOLE(2));
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 2), "shared"), REFUSAL_NONE);
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 2), "mps"), REFUSAL_SEVERAL_REPLICAS_FAIL);

    add_node(store, "large", WHOLE(2));
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 2), "shared"), REFUSAL_SEVERAL_REPLICAS);
    ck_assert_int_eq(
        refusal_on(store, POD(.gpus = 2, .annotations = ACCEPT("time-sliced")), "shared"),
        REFUSAL_NONE);

    store_set_config(store, given_config("severalReplicas: allow"));
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 2), "shared"), REFUSAL_NONE);
    store_set_config(store, given_config("severalReplicas: refuse"));
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 3), "shared"), REFUSAL_SEVERAL_REPLICAS);
}

TEST(an_unknown_node_suits_only_pods_without_needs)
{
    struct store *store = given_store("");

    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1), "new"), REFUSAL_NONE);
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1, .annotations = ACCEPT("whole")), "new"),
                     REFUSAL_MODE_UNKNOWN);
}

static const char rules[] =
    "podRules:\n"
    "- match: {namespaces: [default], labels: {team: vision}}\n"
    "  defaults: {accept: whole, gpuMemory: 1Gi, sharingPolicy: pack}\n"
    "  bounds: {accept: [whole, mig], maxGpuMemory: 8Gi, minSharers: 2, maxSharers: 4}\n"
    "- {match: {priorityClasses: [high]}, defaults: {accept: mig, maxSharers: 3}}\n";

static struct pod_request ruled(struct pod_sketch sketch)
{
    sketch.gpus = 1;
    sketch.labels = sketch.labels ? sketch.labels : "team: vision";
    return pod_request_of(&given_config(rules)->settings, given_pod(sketch));
}

TEST(rules_give_defaults_to_the_pods_that_they_match)
{
    struct pod_request both = ruled((struct pod_sketch){.spec = "priorityClassName: high"});
    struct pod_request neither = ruled((struct pod_sketch){.labels = "team: speech"});

    ck_assert_int_eq(both.accept, MODE_BIT(MODE_WHOLE));
    ck_assert_int_eq(both.gpu_memory, 1 << 30);
    ck_assert_int_eq(both.max_sharers, 3);
    ck_assert(both.packs);
    ck_assert_int_eq(neither.accept, MODES_ALL);
    ck_assert(!neither.wants_part);
}

TEST(bounds_narrow_a_pod_or_refuse_it)
{
    struct pod_request narrowed =
        ruled((struct pod_sketch){.annotations = ACCEPT("mig,mps") "," SHARERS(9)});

    ck_assert_int_eq(narrowed.accept, MODE_BIT(MODE_MIG));
    ck_assert_int_eq(narrowed.max_sharers, 4);
    ck_assert_int_eq(narrowed.fault, REFUSAL_NONE);
    ck_assert_int_eq(ruled((struct pod_sketch){.annotations = ACCEPT("mps")}).fault,
                     REFUSAL_ACCEPT_OUT_OF_BOUNDS);
    ck_assert_int_eq(ruled((struct pod_sketch){.annotations = MEMORY("9Gi")}).fault,
                     REFUSAL_GPU_MEMORY_OUT_OF_BOUNDS);
    ck_assert_int_eq(ruled((struct pod_sketch){.annotations = SHARERS(1)}).fault,
                     REFUSAL_MAX_SHARERS_OUT_OF_BOUNDS);
}

TEST_LOOP(refusal_texts_suit_kube_scheduler, REFUSAL_COUNT - 1)
{
    const char *text = refusal_text((enum refusal)(_i + 1));

    ck_assert(text_starts_with(text, "slicewise: "));
    ck_assert_ptr_null(strpbrk(text, "%,\"\\"));
    ck_assert_uint_le(strlen(text), 90);
}

static const struct {
    const char *config;
    const char *other_node;
    struct pod_sketch pod;
    enum refusal refusal;
} instances[] = {
    {"", WHOLE(2), {.gpus = 2}, REFUSAL_SEVERAL_INSTANCES},
    {"", WHOLE(2), {.gpus = 1}, REFUSAL_NONE},
    {"", WHOLE(2), {.gpus = 3}, REFUSAL_NONE},
    {"", "cpus:8 " WHOLE(2), {.gpus = 2, .cpus = 9}, REFUSAL_NONE},
    {"", MIG_7, {.gpus = 2}, REFUSAL_NONE},
    {"", WHOLE(2), {.gpus = 2, .annotations = "slicewise/accept: 'whole,mig'"}, REFUSAL_NONE},
    {"severalReplicas: allow", WHOLE(2), {.gpus = 2}, REFUSAL_NONE},
    {"severalReplicas: refuse", MIG_7, {.gpus = 2}, REFUSAL_SEVERAL_INSTANCES},
};

TEST_LOOP(several_mig_instances_are_treated_like_several_replicas, LENGTH(instances))
{
    struct store *store = given_store(instances[_i].config);

    add_node(store, "mig", MIG_7);
    add_node(store, "other", instances[_i].other_node);
    add_pod(store, POD(.gpus = 2, .node = "other"));
    ck_assert_int_eq(refusal_on(store, given_pod(instances[_i].pod), "mig"), instances[_i].refusal);
}

TEST(a_pod_that_names_a_mig_profile_may_have_several)
{
    struct store *store = given_store("severalReplicas: refuse");

    add_node(store, "mig", "=> mig-1g.10gb:7");
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 2, .resource = "nvidia.com/mig-1g.10gb"), "mig"),
                     REFUSAL_NONE);
}
