/* Stated preferences outrank cost. test/e2e/test_preferences.py checks the scores themselves
 * against kube-scheduler's. */
#include "fixtures.h"
#include "suite.h"

#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"
#define PREFER_POOL(pool)                                                                          \
    "affinity: {nodeAffinity: {" PREFERRED ": [{weight: 1, preference: {matchExpressions: "        \
    "[{key: a.io/pool, operator: In, values: [" pool "]}]}}]}}"
#define BY_ZONE(kind, more)                                                                        \
    "affinity: {" kind ": {" PREFERRED ": [{weight: 1, podAffinityTerm: {topologyKey: " ZONE_LABEL \
    ", labelSelector: {matchLabels: {app: db}}, " more "}}]}}"

/* By cost alone, a 1-GPU pod goes to a. */
static struct store *given_zones(void)
{
    struct store *store = given_store("");

    store->keeps_summaries = true;
    add_node(store, "a", ZONE(1) WHOLE(8));
    add_node(store, "b", ZONE(2) "a.io/pool=t4 " WHOLE(8));
    add_node(store, "c", ZONE(2) "a.io/pool=t4 " WHOLE(8));
    add_pod(store, POD(.gpus = 7, .node = "a"));
    add_pod(store, POD(.gpus = 2, .node = "c"));
    return store;
}

TEST(the_least_preference_wins_and_packing_goes_on_among_the_preferred)
{
    struct store *store = given_zones();

    ck_assert_str_eq(choice_for(store, POD(.gpus = 1, .spec = PREFER_POOL("none")), "a b c"), "a");
    ck_assert_str_eq(scores_of(store, POD(.gpus = 1, .spec = PREFER_POOL("t4")), "a b c"), "01T");
}

TEST(a_soft_taint_repels_only_pods_that_do_not_tolerate_it)
{
    struct store *store = given_zones();
    const char *tolerant = "tolerations: [{key: scale-down, operator: Exists}]";

    add_node(store, "a", "taint:scale-down:PreferNoSchedule " WHOLE(8));
    ck_assert_str_eq(choice_for(store, POD(.gpus = 1), "a b c"), "c");
    ck_assert_str_eq(choice_for(store, POD(.gpus = 1, .spec = tolerant), "a b c"), "a");
}

TEST(pods_without_gpus_draw_and_repel_even_from_the_background)
{
    struct store *store = given_zones();

    add_pod(store, POD(.name = "db", .labels = "app: db", .node = "b"));
    ck_assert_ptr_null(store_find_pod(store, "db"));
    ck_assert_str_eq(choice_for(store, POD(.gpus = 1, .spec = BY_ZONE("podAffinity", "")), "a b c"),
                     "c");

    add_pod(store, POD(.node = "a", .spec = BY_ZONE("podAntiAffinity", "")));
    ck_assert_str_eq(choice_for(store, POD(.gpus = 1, .labels = "app: db"), "a b c"), "c");
    ck_assert_str_eq(choice_for(store, POD(.gpus = 1), "a b c"), "a");
}

TEST(a_relabelled_pod_stops_drawing)
{
    struct store *store = given_zones();

    add_pod(store, POD(.name = "db", .labels = "app: db", .node = "b"));
    add_pod(store, POD(.name = "db", .labels = "app: other", .node = "b"));
    ck_assert_str_eq(choice_for(store, POD(.gpus = 1, .spec = BY_ZONE("podAffinity", "")), "a b c"),
                     "a");
}

static void add_namespace(struct store *store, const char *name, const char *labels)
{
    add_object(store, KIND_NAMESPACE,
               given_json("{metadata: {name: %s, labels: {%s}}}", name, labels));
}

TEST(kube_scheduler_decides_until_the_labels_of_namespaces_are_known)
{
    struct store *store = given_zones();
    const struct pod *pod =
        POD(.gpus = 1,
            .spec = BY_ZONE("podAffinity", "namespaceSelector: {matchLabels: {team: x}}"));

    add_pod(store, POD(.namespace_name = "data", .labels = "app: db", .node = "b"));
    ck_assert_str_eq(scores_of(store, pod, "a b c"), "T99");

    add_namespace(store, "default", "");
    add_namespace(store, "data", "team: x");
    ck_assert_str_eq(scores_of(store, pod, "a b c"), "01T");

    store_remove_unlisted_objects(store, KIND_NAMESPACE, 2);
    ck_assert_str_eq(scores_of(store, pod, "a b c"), "T99");
}

TEST(a_preference_too_long_to_keep_is_left_to_kube_scheduler)
{
    struct buffer hosts = {0};
    struct error error;

    for (int i = 0; i < 2000; i++) {
        buffer_printf(&hosts, "a-long-host-name-%d, ", i);
    }
    const struct pod *pod =
        pod_decode(given_json("{metadata: {name: p}, spec: {" PREFER_POOL(
                                  "%s t4") ", containers: "
                                           "[{resources: {requests: {nvidia.com/gpu: 1}}}]}}",
                              buffer_text(&hosts)),
                   DETAIL_PLACEMENT, &error);
    struct store *store = given_zones();

    ck_assert_str_eq(scores_of(store, pod, "a b c"), "T99");
    pod_release(pod);
    buffer_free(&hosts);
}

TEST(a_pod_without_gpus_gets_a_gpu_node_only_if_it_prefers_one)
{
    struct store *store = given_zones();

    add_node(store, "x", NO_GPUS);
    add_node(store, "y", "a.io/pool=web " NO_GPUS);
    ck_assert_str_eq(choice_for(store, POD(.spec = PREFER_POOL("t4")), "a b x y"), "b");

    /* Among nodes without GPUs, kube-scheduler applies the preference itself. */
    ck_assert_str_eq(scores_of(store, POD(.spec = PREFER_POOL("web")), "a x y"), "0TT");
}
