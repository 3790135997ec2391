/* A service's replicas are not all in one place, and otherwise they pack. */
#include "fixtures.h"
#include "suite.h"

#define ALL "a1 a2 b1 b2 c1"
#define REPLICA(revision, ...)                                                                     \
    POD(.owner_kind = "ReplicaSet", .owner = "chat-" revision,                                     \
        .labels = "pod-template-hash: " revision, __VA_ARGS__)

/* By cost alone a1 is best, and then b2. */
static struct store *given_zones(const char *config)
{
    struct store *store = given_store(config);

    add_node(store, "a1", ZONE(a) WHOLE(8));
    add_node(store, "a2", ZONE(a) WHOLE(8));
    add_node(store, "b1", ZONE(b) WHOLE(8));
    add_node(store, "b2", ZONE(b) WHOLE(8));
    add_node(store, "c1", ZONE(c) WHOLE(8));
    add_pod(store, POD(.gpus = 1, .node = "a1"));
    add_pod(store, POD(.gpus = 1, .node = "a1"));
    add_pod(store, POD(.gpus = 1, .node = "b2"));
    return store;
}

TEST(the_second_replica_takes_a_used_node_in_another_zone_and_the_rest_pack)
{
    struct store *store = given_zones("");
    const char *expected[] = {"a1", "b2", "a1", "a1"};

    for (int i = 0; i < LENGTH(expected); i++) {
        ck_assert_str_eq(favourite_of(store, REPLICA("v1", .gpus = 1), ALL), expected[i]);
    }
}

TEST(with_one_zone_on_offer_it_takes_another_node)
{
    struct store *store = given_zones("");

    add_pod(store, REPLICA("v1", .gpus = 1, .node = "a1"));
    ck_assert_str_eq(favourite_of(store, REPLICA("v1", .gpus = 1), "a1 a2"), "a2");
}

TEST(nodes_without_a_zone_are_one_zone)
{
    struct store *store = given_store("");
    const char *expected[] = {"a", "b", "a"};

    add_node(store, "a", WHOLE(8));
    add_node(store, "b", WHOLE(8));
    add_node(store, "c", WHOLE(8));
    for (int i = 0; i < LENGTH(expected); i++) {
        const struct pod *pod = POD(.gpus = 1, .owner_kind = "StatefulSet", .owner = "db");
        ck_assert_str_eq(favourite_of(store, pod, "a b c"), expected[i]);
    }
}

static const struct {
    const char *config;
    struct pod_sketch pod;
} packers[] = {
    {"", {.owner_kind = "Job"}},
    {"", {.owner_kind = "StatefulSet", .annotations = "slicewise/sharing-policy: pack"}},
    {"", {.owner_kind = "StatefulSet", .labels = "leaderworkerset.sigs.k8s.io/group-key: g"}},
    {"spreadServices: false", {.owner_kind = "StatefulSet"}},
    {"podRules: [{defaults: {sharingPolicy: pack}}]", {.owner_kind = "StatefulSet"}},
};

TEST_LOOP(jobs_and_those_that_opt_out_pack, LENGTH(packers))
{
    struct store *store = given_zones(packers[_i].config);
    struct pod_sketch sketch = packers[_i].pod;

    sketch.gpus = 1;
    sketch.owner = "x";
    ck_assert_str_eq(favourite_of(store, given_pod(sketch), ALL), "a1");
    ck_assert_str_eq(favourite_of(store, given_pod(sketch), ALL), "a1");
}

TEST(replicas_that_are_leaving_do_not_count)
{
    struct store *store = given_zones("");
    const struct pod *next = REPLICA("v1", .gpus = 1);

    add_pod(store, REPLICA("v1", .gpus = 1, .node = "a1"));
    add_pod(store, REPLICA("v1", .name = "b", .gpus = 1, .node = "b1"));
    ck_assert_str_eq(favourite_of(store, next, "a1 b2"), "a1");

    add_node(store, "b1", "cordoned " ZONE(b) WHOLE(8));
    ck_assert_str_eq(favourite_of(store, next, "a1 b2"), "b2");

    add_node(store, "b1", ZONE(b) WHOLE(8));
    add_pod(store, REPLICA("v1", .name = "b", .gpus = 1, .node = "b1",
                           .metadata = "deletionTimestamp: '2026-01-01T00:00:00Z'"));
    ck_assert_str_eq(favourite_of(store, next, "a1 b2"), "b2");
}

TEST(a_new_revision_is_spread_on_its_own)
{
    struct store *store = given_zones("");

    add_pod(store, REPLICA("v1", .gpus = 1, .node = "a1"));
    add_pod(store, REPLICA("v1", .gpus = 1, .node = "b2"));
    ck_assert_str_eq(favourite_of(store, REPLICA("v2", .gpus = 1), ALL), "a1");
    ck_assert_str_eq(favourite_of(store, REPLICA("v2", .gpus = 1), ALL), "b2");
}

TEST(the_first_new_replica_does_not_put_the_only_one_elsewhere_at_risk)
{
    struct store *store = given_zones("");

    add_pod(store, REPLICA("v1", .gpus = 1, .node = "a2"));
    add_pod(store, REPLICA("v1", .gpus = 1, .node = "b1"));
    ck_assert_str_eq(favourite_of(store, REPLICA("v2", .gpus = 1), "a1 b2 c1"), "c1");
}

#define ORDINAL(index, ...)                                                                        \
    POD(.gpus = 1, .owner_kind = "StatefulSet", .owner = "db",                                     \
        .labels = "apps.kubernetes.io/pod-index: " #index, __VA_ARGS__)

TEST(the_two_pods_that_a_stateful_set_keeps_longest_are_apart)
{
    struct store *store = given_zones("");

    add_pod(store, ORDINAL(0, .node = "a1"));
    add_pod(store, ORDINAL(2, .node = "b2"));
    ck_assert_str_eq(choice_for(store, ORDINAL(3, .cpus = 0), ALL), "a1");
    ck_assert_str_eq(choice_for(store, ORDINAL(1, .cpus = 0), ALL), "b2");
}

TEST(a_lone_replica_rolls_without_opening_a_node)
{
    struct store *store = given_zones("");

    add_pod(store, REPLICA("v1", .gpus = 1, .node = "a1"));
    ck_assert_str_eq(favourite_of(store, REPLICA("v2", .gpus = 1), ALL), "a1");
}

TEST(a_service_without_gpus_is_spread_and_kube_scheduler_picks_the_node)
{
    struct store *store = given_store("");
    struct decision *second = offer(REPLICA("v1", .cpus = 1), "a b c");

    store->keeps_summaries = true;
    add_node(store, "a", ZONE(a) NO_GPUS);
    add_node(store, "b", ZONE(b) NO_GPUS);
    add_node(store, "c", ZONE(c) NO_GPUS);
    ck_assert_str_eq(scores_of(store, REPLICA("v1", .name = "first", .cpus = 1), "a b c"), "TTT");

    ck_assert_int_eq(decide_prioritize(attempts_of(store), second), DOUBT_BINDING);
    add_pod(store, REPLICA("v1", .name = "first", .cpus = 1, .node = "b"));
    ck_assert_str_eq(scores_of(store, second->pod, "a b c"), "T0T");
}

/* The replica on b2 may have ended. */
static struct store *given_a_watch_that_is_behind(void)
{
    struct store *store = given_zones("");

    attempts_of(store)->has_watch = true;
    add_pod(store, REPLICA("v1", .gpus = 1, .node = "a1"));
    add_pod(store, REPLICA("v1", .gpus = 1, .node = "b2"));
    return store;
}

TEST(a_replica_that_the_watch_has_not_shown_avoids_the_fullest_zone)
{
    struct store *store = given_a_watch_that_is_behind();
    const struct pod *replacement = REPLICA("v1", .gpus = 1);

    add_pod(store, REPLICA("v1", .gpus = 1, .node = "a1"));
    ck_assert_str_eq(favourite_of(store, replacement, "a1 a2 b1"), "b1");
    ck_assert_str_eq(favourite_of(store, replacement, "a1 a2"), "a2");
    add_pod(store, replacement);
    ck_assert_str_eq(favourite_of(store, replacement, "a1 a2 b1"), "a1");
}

TEST(it_counts_the_replicas_of_every_revision)
{
    struct store *store = given_a_watch_that_is_behind();

    ck_assert_str_eq(favourite_of(store, REPLICA("v2", .gpus = 1), ALL), "c1");
}
