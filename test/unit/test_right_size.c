#include <stdio.h>

#include "fixtures.h"
#include "policy/plan/right_size.h"
#include "suite.h"

#define GPU "nvidia.com/gpu"
#define SHARED "nvidia.com/gpu.shared"
#define MIG_1G "nvidia.com/mig-1g.24gb"
#define MIG_4G "nvidia.com/mig-4g.96gb"

#define SLICES(small, large)                                                                       \
    "mig.strategy=mixed gpu.count=2 gpu.memory=97887 mig-1g.24gb.memory=24192 "                    \
    "mig-4g.96gb.memory=97152 => mig-1g.24gb:" #small " mig-4g.96gb:" #large
#define RENAMED_4 "gpu.count=1 gpu.replicas=4 gpu.memory=49152 => gpu.shared:4"

#define OPT_IN "slicewise/right-size: 'true', "
#define NEEDS(memory, modes)                                                                       \
    OPT_IN "slicewise/gpu-memory: " memory ", slicewise/accept: '" modes "'"
#define USUAL NEEDS("20Gi", "mig,whole")
#define SIZED(...) POD(.gpus = 1, .annotations = USUAL, __VA_ARGS__)

static struct sizing sizing_of(struct store *store, const struct pod *pod)
{
    return right_size(given_snapshot(store), pod);
}

#define ck_assert_sizing(store, pod, name, why)                                                    \
    do {                                                                                           \
        struct sizing got = sizing_of(store, pod);                                                 \
        ck_assert_str_eq(sizing_text(got.reason), sizing_text(why));                               \
        ck_assert_str_eq(got.resource, name);                                                      \
    } while (0)

/* As the webhook does it. Returns the chosen name. */
static const char *admit(struct store *store, const struct pod *pod, int number, int64_t now_ms)
{
    const char *resource = sizing_of(store, pod).resource;
    char id[32];

    snprintf(id, sizeof id, "id-%d", number);
    const struct pod *renamed = pod_replicate_renamed(pod, id, GPU, resource);
    admitted_add(store, renamed, now_ms);
    pod_release(renamed);
    return resource;
}

static void add_pods(struct store *store, int count, const char *resource, const char *node)
{
    for (int i = 0; i < count; i++) {
        add_pod(store, POD(.gpus = 1, .resource = resource, .node = node));
    }
}

/* One 1g.24gb is free, and both whole cards. */
static struct store *reference_cluster(const char *config)
{
    struct store *store = given_store(config);

    add_node(store, "qcs04", NO_GPUS);
    add_node(store, "qcs05", "gpu.count=1 gpu.replicas=5 gpu.memory=97887 => gpu:5");
    add_node(store, "qcs06", "example.com/zone=a " WHOLE(2));
    add_node(store, "qcs07", "example.com/zone=b " SLICES(4, 1));
    add_pods(store, 3, MIG_1G, "qcs07");
    add_pods(store, 1, MIG_4G, "qcs07");
    return store;
}

TEST(a_pod_gets_the_free_slice_and_then_a_whole_card)
{
    struct store *store = reference_cluster("");

    ck_assert_sizing(store, SIZED(), MIG_1G, SIZING_CHEAPEST);
    add_pods(store, 1, MIG_1G, "qcs07");
    ck_assert_sizing(store, SIZED(), GPU, SIZING_CHEAPEST);
}

TEST(a_slice_must_be_accepted_and_large_enough)
{
    struct store *store = reference_cluster("");

    ck_assert_sizing(store, POD(.gpus = 1, .annotations = NEEDS("30Gi", "mig,whole")), GPU,
                     SIZING_CHEAPEST);
    ck_assert_sizing(store, POD(.gpus = 1, .annotations = NEEDS("20Gi", "whole")), GPU,
                     SIZING_CHEAPEST);
    ck_assert_sizing(store, POD(.gpus = 1, .annotations = NEEDS("200Gi", "mig,whole")), GPU,
                     SIZING_NO_POOL);
}

TEST(a_rule_can_opt_pods_in_and_a_pod_can_opt_out)
{
    struct store *store = reference_cluster(
        "podRules: [{defaults: {rightSize: true, gpuMemory: 20Gi, accept: [mig, whole]}}]");

    ck_assert_sizing(store, POD(.gpus = 1), MIG_1G, SIZING_CHEAPEST);
    ck_assert_sizing(store, POD(.gpus = 1, .annotations = "slicewise/right-size: 'false'"), GPU,
                     SIZING_NOT_ASKED);
}

TEST(a_shared_name_is_chosen_until_its_memory_is_taken)
{
    struct store *store = given_store("");
    const struct pod *pod = POD(.gpus = 1, .annotations = NEEDS("20Gi", "time-sliced,whole"));

    add_node(store, "shared", RENAMED_4);
    add_node(store, "whole", WHOLE(2));
    /* Two of 20Gi fit in 48Gi. A third would have a replica, but no memory. */
    ck_assert_str_eq(admit(store, pod, 0, 0), SHARED);
    ck_assert_str_eq(admit(store, pod, 1, 0), SHARED);
    ck_assert_str_eq(admit(store, pod, 2, 0), GPU);
}

TEST(selectors_rule_names_out)
{
    struct store *store = reference_cluster("");

    ck_assert_sizing(store, SIZED(.spec = "nodeSelector: {example.com/zone: a}"), GPU,
                     SIZING_CHEAPEST);
    add_pods(store, 1, MIG_1G, "qcs07");
    ck_assert_sizing(store, SIZED(.spec = "nodeSelector: {example.com/zone: b}"), MIG_1G,
                     SIZING_FREES_UP);
}

TEST(a_tainted_slice_is_only_for_pods_that_tolerate_it)
{
    struct store *store = given_store("");
    struct error error;
    const struct node *tainted = node_decode(
        given_json("{metadata: {name: mig}, spec: {taints: [{key: team, effect: NoSchedule}]}, "
                   "status: {capacity: {" MIG_1G ": '4'}, "
                   "allocatable: {cpu: '8', memory: 8Gi, pods: '9', " MIG_1G ": '4'}}}"),
        &error);

    store_put_node(store, tainted);
    node_release(tainted);
    add_node(store, "whole", WHOLE(2));
    ck_assert_sizing(store, SIZED(), GPU, SIZING_CHEAPEST);
    ck_assert_sizing(store, SIZED(.spec = "tolerations: [{key: team, operator: Exists}]"), MIG_1G,
                     SIZING_CHEAPEST);
}

TEST(of_fifty_nameless_replicas_one_gets_the_last_slice)
{
    struct store *store = reference_cluster("");
    struct error error;
    const struct pod *replica =
        pod_decode(given_json("{metadata: {generateName: web-, annotations: {" USUAL "}}, "
                              "spec: {containers: [{resources: {limits: {" GPU ": 1}}}]}}"),
                   DETAIL_PLACEMENT, &error);
    int slices = 0;

    ck_assert_msg(replica, "%s", error.text);
    add_node(store, "big", WHOLE(49));
    for (int i = 0; i < 50; i++) {
        slices += !same_text(admit(store, replica, i, 0), GPU);
    }
    ck_assert_int_eq(slices, 1);
    pod_release(replica);
}

TEST(without_room_the_queues_grow_in_step_with_the_holders)
{
    struct store *store = given_store("");
    int slices = 0;

    add_node(store, "mig", SLICES(8, 0));
    add_node(store, "whole", WHOLE(2));
    add_pods(store, 8, MIG_1G, "mig");
    add_pods(store, 2, GPU, "whole");
    ck_assert_sizing(store, SIZED(), MIG_1G, SIZING_FREES_UP);
    for (int i = 0; i < 20; i++) {
        slices += same_text(admit(store, SIZED(), i, 0), MIG_1G);
    }
    ck_assert_int_eq(slices, 16); /* 8 to 2 */
}

TEST(without_room_a_pod_gets_a_name_whose_holders_it_can_preempt)
{
    struct store *store = given_store("");

    add_node(store, "mig", SLICES(8, 0));
    add_node(store, "whole", WHOLE(1));
    for (int i = 0; i < 8; i++) {
        add_pod(store, POD(.gpus = 1, .resource = MIG_1G, .priority = 100, .node = "mig"));
    }
    add_pods(store, 1, GPU, "whole");
    add_pods(store, 3, GPU, NULL);
    ck_assert_sizing(store, SIZED(), MIG_1G, SIZING_FREES_UP);
    ck_assert_sizing(store, SIZED(.priority = 50), GPU, SIZING_FREES_UP);
}

TEST(pods_that_can_never_run_are_in_no_queue)
{
    struct store *store = reference_cluster("");

    add_pods(store, 1, MIG_1G, "qcs07");
    add_pods(store, 2, GPU, "qcs06");
    for (int i = 0; i < 9; i++) {
        add_pod(store, POD(.gpus = 1, .resource = MIG_1G, .annotations = "slicewise/accept: x"));
    }
    ck_assert_sizing(store, SIZED(), MIG_1G, SIZING_FREES_UP);
}

TEST(a_waiting_pod_holds_room_unless_it_is_gated)
{
    struct store *store = reference_cluster("");

    add_pod(store, POD(.gpus = 1, .resource = MIG_1G, .spec = "schedulingGates: [{name: later}]"));
    ck_assert_sizing(store, SIZED(), MIG_1G, SIZING_CHEAPEST);
    add_pods(store, 1, MIG_1G, NULL);
    ck_assert_sizing(store, SIZED(), GPU, SIZING_CHEAPEST);
}

TEST(some_pods_keep_their_request)
{
    struct store *store = reference_cluster("");

    add_node(store, "idle", SLICES(8, 0));
    ck_assert_sizing(store, POD(.gpus = 2, .annotations = USUAL), GPU, SIZING_MULTI_GPU);
    ck_assert_sizing(store, POD(.gpus = 1, .annotations = OPT_IN), GPU, SIZING_NO_STATED_NEED);
    ck_assert_sizing(store, POD(.gpus = 1, .annotations = NEEDS("20", "mig")), GPU,
                     SIZING_FAULTY_POD);
    ck_assert_sizing(store, SIZED(.node = "qcs06"), GPU, SIZING_HAS_NODE);
    ck_assert_sizing(store, SIZED(.labels = "kueue.x-k8s.io/queue-name: main"), GPU,
                     SIZING_UNDER_KUEUE);
    ck_assert_sizing(store, SIZED(.labels = "kueue.x-k8s.io/cluster-queue-name: main"), GPU,
                     SIZING_UNDER_KUEUE);
}

TEST(an_admitted_pod_counts_until_it_times_out)
{
    struct store *store = reference_cluster("timeouts: {admitted: 1s}");

    admit(store, SIZED(), 0, 0);
    admitted_expire(store, 999);
    ck_assert_sizing(store, SIZED(), GPU, SIZING_CHEAPEST);
    admitted_expire(store, 1000);
    ck_assert_sizing(store, SIZED(), MIG_1G, SIZING_CHEAPEST);
}

TEST(an_admitted_pod_counts_once_and_not_against_itself)
{
    struct store *store = reference_cluster("");
    const struct pod *created =
        POD(.gpus = 1, .resource = MIG_1G, .annotations = USUAL ", slicewise/admission-id: id-0");

    admit(store, SIZED(), 0, 0);
    ck_assert_sizing(store, created, MIG_1G, SIZING_CONFIRMED);
    add_pod(store, created);
    ck_assert_ptr_null(store->admitted);
    ck_assert_sizing(store, SIZED(), GPU, SIZING_CHEAPEST);
}

TEST(the_oldest_admitted_pod_gives_way_at_the_limit)
{
    struct store *store = reference_cluster("limits: {reservations: 2}");

    for (int i = 0; i < 3; i++) {
        admit(store, SIZED(), i, 0);
    }
    const struct pod_list admitted = given_snapshot(store)->admitted;
    ck_assert_uint_eq(admitted.count, 2);
    ck_assert_str_eq(admitted.items[0]->pod->uid, "id-1");
}

static struct store *many_nodes(int count, const char *description)
{
    struct store *store = given_store("");

    for (int i = 0; i < count; i++) {
        char name[16];

        snprintf(name, sizeof name, "n%d", i);
        add_node(store, name, description);
    }
    return store;
}

TEST(a_forecast_fills_every_node_and_no_more)
{
    struct store *store = many_nodes(25, SLICES(8, 0));

    add_node(store, "whole", WHOLE(2));
    for (int i = 0; i < 25 * 8 - 1; i++) {
        add_pod(store, POD(.gpus = 1, .resource = MIG_1G, .cpus = 1 + i % 3));
    }
    ck_assert_str_eq(admit(store, SIZED(), 0, 0), MIG_1G);
    ck_assert_str_eq(admit(store, SIZED(), 1, 0), GPU);
}

TEST(too_many_kinds_of_waiting_pod_matter_only_where_gpus_are_free)
{
    struct store *store = many_nodes(1100, WHOLE(1));

    for (int i = 0; i < 1100; i++) {
        add_pod(store, POD(.gpus = 1, .priority = i));
    }
    ck_assert_sizing(store, SIZED(), GPU, SIZING_TOO_MANY_WAITING);
    const struct snapshot *snapshot = given_snapshot(store);
    FOR_EACH_NODE(node, snapshot) {
        add_pods(store, 1, GPU, node->object->name);
    }
    ck_assert_sizing(store, SIZED(), GPU, SIZING_FREES_UP);
}
