/* What test/e2e/test_fit.py cannot ask of kube-scheduler: changed nodes, and pods in batches. */
#include "fixtures.h"
#include "policy/schedule/scheduler.h"
#include "policy/schedule/unevaluated.h"
#include "suite.h"

#define WEB "labelSelector: {matchLabels: {app: web}}"
#define REQUIRED(kind)                                                                             \
    "affinity: {" kind                                                                             \
    ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " ZONE_LABEL ", " WEB       \
    "}]}}"
#define SPREAD                                                                                     \
    "topologySpreadConstraints: [{maxSkew: 1, topologyKey: " ZONE_LABEL                            \
    ", whenUnsatisfiable: DoNotSchedule, " WEB "}]"
#define CLAIM "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"

/* Zone 1 has two nodes, and zone 2 has one. */
static struct store *given_zones(void)
{
    struct store *store = given_store("");

    add_node(store, "a", ZONE(1) WHOLE(8));
    add_node(store, "b", ZONE(1) WHOLE(8));
    add_node(store, "c", ZONE(2) WHOLE(2));
    return store;
}

static const struct {
    const char *resident; /* the spec of a pod of the app, on node a */
    const char *newcomer;
    unsigned with;
    unsigned without;
} rules[] = {
    {"", REQUIRED("podAntiAffinity"), BIT(OBSTACLE_POD_ANTI_AFFINITY), 0},
    {REQUIRED("podAntiAffinity"), "", BIT(OBSTACLE_OTHERS_ANTI_AFFINITY), 0},
    {"", SPREAD, BIT(OBSTACLE_TOPOLOGY_SPREAD), 0},
    {"", REQUIRED("podAffinity"), 0, 0}, /* then it is the first of its group */
};

TEST_LOOP(a_changed_copy_of_a_node_is_judged_as_if_the_cluster_had_changed, LENGTH(rules))
{
    struct store *store = given_zones();
    const struct pod *pod = POD(.labels = "app: web", .spec = rules[_i].newcomer);

    add_pod(store, POD(.labels = "app: web", .spec = rules[_i].resident, .node = "a"));
    const struct snapshot *snapshot = given_snapshot(store);
    struct fit fit = fit_begin(snapshot, given_info(snapshot, pod));
    struct node_info *copy = node_copy(snapshot_find_node(snapshot, "a"));

    ck_assert_uint_eq(fit_check(&fit, copy).obstacles, rules[_i].with);
    node_remove_pods(copy, NULL, NULL);
    ck_assert_uint_eq(fit_check(&fit, copy).obstacles, rules[_i].without);
    ck_assert_uint_eq(fit_check(&fit, snapshot_find_node(snapshot, "b")).obstacles, rules[_i].with);
    node_free(copy);
    fit_end(&fit);
}

static const struct {
    const char *spec;
    size_t placed;
} batches[] = {
    {"", 18},
    {REQUIRED("podAntiAffinity"), 2},
    {SPREAD, 5}, /* two in the small zone, and one more in the other */
};

TEST_LOOP(a_batch_places_as_many_as_pods_placed_one_by_one, 2 * LENGTH(batches))
{
    const struct snapshot *snapshot = given_snapshot(given_zones());
    const struct pod_info *info =
        given_info(snapshot, POD(.gpus = 1, .labels = "app: web", .spec = batches[_i / 2].spec));
    enum {
        REPLICAS = 20
    };
    const struct pod_info *pods[REPLICAS];
    struct overlay overlay;
    struct scheduler scheduler = {&overlay, (uint32_t[]){0, 1, 2}, .position_count = 3};
    size_t placed = 0;

    overlay_init(&overlay, snapshot);
    for (size_t i = 0; i < REPLICAS; i++) {
        pods[i] = info;
        placed += _i % 2 ? scheduler_place(&scheduler, pods, 1) : 0;
    }
    placed += _i % 2 ? 0 : scheduler_place(&scheduler, pods, REPLICAS);
    ck_assert_uint_eq(placed, batches[_i / 2].placed);
    overlay_free(&overlay);
}

static bool is_in_doubt(const struct store *store, const struct pod *pod)
{
    return fit_is_in_doubt(store_view(store), pod, &(struct pod_request){0});
}

TEST(a_claim_is_unevaluated_until_its_volume_is_known)
{
    struct store *store = given_zones();
    const struct pod *pod = POD(.spec = CLAIM);

    add_object(store, KIND_VOLUME_CLAIM,
               given_json("{metadata: {name: data}, spec: {volumeName: pv}}"));
    ck_assert(is_in_doubt(store, pod));
    ck_assert_uint_eq(fit_on(store, pod, "a").obstacles, 0);

    add_object(store, KIND_VOLUME,
               given_json("{metadata: {name: pv}, spec: {nodeAffinity: {required: "
                          "{nodeSelectorTerms: [{matchExpressions: [{key: " ZONE_LABEL
                          ", operator: In, values: ['2']}]}]}}}}"));
    ck_assert(!is_in_doubt(store, pod));
    ck_assert_uint_eq(fit_on(store, pod, "a").obstacles, BIT(OBSTACLE_VOLUME));
    ck_assert_uint_eq(fit_on(store, pod, "c").obstacles, 0);
    ck_assert(is_in_doubt(store, POD(.namespace_name = "other", .spec = CLAIM)));
}
