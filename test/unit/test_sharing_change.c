/* Nodes whose GPUs change between whole and shared. */
#include "fixtures.h"
#include "suite.h"

#define CARDS "gpu.count=4 gpu.memory=15360 "
#define AS_WHOLE CARDS "gpu.replicas=1 => gpu:4"
#define AS_SHARED CARDS "gpu.replicas=4 => gpu:16"
#define AS_RENAMED CARDS "gpu.replicas=4 gpu.product=Tesla-T4 => gpu:4/0 gpu.shared:16"

#define WANTS_WHOLE POD(.gpus = 1, .annotations = "slicewise/accept: whole")
#define WANTS_MEMORY POD(.gpus = 1, .annotations = "slicewise/gpu-memory: 4Gi")

static const struct {
    const char *node;
    enum refusal refusal;
} surpluses[] = {
    {CARDS "gpu.replicas=1 => gpu:16", REFUSAL_MODE_UNKNOWN},
    {"gpu.count=1 gpu.replicas=1 => gpu:4", REFUSAL_MODE_UNKNOWN},
    {"gpu.count=1 gpu.replicas=1 device-plugin.config=two => gpu:2", REFUSAL_MODE_UNKNOWN},
    {"gpu.count=1 gpu.replicas=1 => gpu:3", REFUSAL_NONE}, /* cards of several models */
    {"gpu.count=4 gpu.replicas=1 => gpu:6", REFUSAL_NONE},
};

TEST_LOOP(a_need_waits_while_labels_may_lag_capacity, LENGTH(surpluses))
{
    struct store *store = given_store("");

    add_node(store, "n", surpluses[_i].node);
    ck_assert_int_eq(refusal_on(store, WANTS_WHOLE, "n"), surpluses[_i].refusal);
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1), "n"), REFUSAL_NONE);
}

static struct store *changed_under(const struct pod *pod, const char *before, const char *after)
{
    struct store *store = given_store("");

    add_pod(store, pod);
    add_node(store, "n", before);
    add_node(store, "n", after);
    return store;
}

#define OLD(...) POD(.name = "old", .gpus = 1, .node = "n", __VA_ARGS__)

TEST_LOOP(a_need_waits_until_the_pods_from_before_have_ended, 2)
{
    struct store *store = _i ? changed_under(OLD(.cpus = 1), AS_WHOLE, AS_SHARED)
                             : changed_under(OLD(.cpus = 1), AS_SHARED, AS_WHOLE);
    const struct pod *pod = _i ? WANTS_MEMORY : WANTS_WHOLE;

    add_pod(store, OLD(.cpus = 1, .status = "phase: Running"));
    add_pod(store, POD(.name = "new", .gpus = 1, .node = "n"));
    ck_assert_int_eq(refusal_on(store, pod, "n"), REFUSAL_SHARING_CHANGED);
    store_remove_pod(store, "old");
    ck_assert_int_eq(refusal_on(store, pod, "n"), REFUSAL_NONE);
}

TEST(other_pods_go_there_last_and_never_beside_an_earlier_pod_with_a_need)
{
    struct store *plain = changed_under(OLD(.cpus = 1), AS_SHARED, AS_WHOLE);
    struct store *needy =
        changed_under(OLD(.annotations = "slicewise/accept: whole"), AS_WHOLE, AS_SHARED);

    add_node(plain, "other", AS_WHOLE);
    ck_assert_int_eq(refusal_on(plain, POD(.gpus = 1), "n"), REFUSAL_NONE);
    ck_assert_str_eq(scores_of(plain, POD(.gpus = 1), "n other"), "0T");
    ck_assert_int_eq(refusal_on(needy, POD(.gpus = 1), "n"), REFUSAL_SHARING_CHANGED);
}

TEST(more_replicas_are_no_such_change)
{
    struct store *store =
        changed_under(OLD(.cpus = 1), AS_SHARED, CARDS "gpu.replicas=8 => gpu:32");

    ck_assert_int_eq(refusal_on(store, WANTS_MEMORY, "n"), REFUSAL_NONE);
}

TEST(a_pods_annotation_tells_a_new_process_but_not_on_a_copy)
{
    struct buffer annotation = {0};

    buffer_printf(&annotation, ANNOTATION_NODE_CAPACITY ": '%s'",
                  start_capacity_text(OLD(.cpus = 1), 16).text);
    const struct pod *copy = POD(.gpus = 1, .node = "n", .annotations = annotation.data);
    struct store *noted = changed_under(OLD(.annotations = annotation.data), AS_WHOLE, AS_WHOLE);

    ck_assert_int_eq(refusal_on(noted, WANTS_WHOLE, "n"), REFUSAL_SHARING_CHANGED);
    ck_assert_int_eq(refusal_on(changed_under(copy, AS_WHOLE, AS_WHOLE), WANTS_WHOLE, "n"),
                     REFUSAL_NONE);
    buffer_free(&annotation);
}

TEST(a_renamed_resource_leaves_no_hardware_behind_but_its_pods_hold_cards)
{
    struct store *store = changed_under(OLD(.cpus = 1), AS_RENAMED, AS_RENAMED);
    const struct pod *pod = POD(.gpus = 1, .resource = "nvidia.com/gpu.shared",
                                .annotations = "slicewise/max-sharers: '2'");

    ck_assert_int_eq(store_node_named(store, "n")->pool_count, 1);
    ck_assert_int_eq(store_node_named(store, "n")->cards, 4);
    ck_assert_int_eq(refusal_on(store, pod, "n"), REFUSAL_SHARING_CHANGED);
}
