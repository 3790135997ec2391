#include "fixtures.h"
#include "suite.h"

static int used_on(const struct store *store, const char *node)
{
    return store_find_node(store, node)->node->pools[0].used;
}

static struct store *two_nodes(const char *config)
{
    struct store *store = given_store(config);

    add_node(store, "a", SLICED_5);
    add_node(store, "b", SLICED_5);
    return store;
}

TEST(a_binding_settles_its_reservation)
{
    struct store *store = two_nodes("");

    favourite_of(store, POD(.name = "p", .gpus = 1), "a b");
    add_pod(store, POD(.name = "p", .gpus = 1, .labels = "still: pending"));
    ck_assert_int_eq(used_on(store, "a"), 1);

    add_pod(store, POD(.name = "p", .gpus = 1, .node = "b"));
    ck_assert_int_eq(used_on(store, "a"), 0);
    ck_assert_int_eq(used_on(store, "b"), 1);
    ck_assert_uint_eq(attempts_of(store)->counts.reservations.wrong, 1);
    ck_assert_uint_eq(attempts_of(store)->lengths[QUEUE_IN_FLIGHT], 0);
}

TEST(a_retry_or_a_deletion_drops_the_reservation)
{
    struct store *store = two_nodes("");
    const struct pod *pod = POD(.name = "p", .gpus = 1);

    ck_assert_str_eq(favourite_of(store, pod, "a b"), "a");
    ck_assert_str_eq(favourite_of(store, pod, "a b"), "a");
    ck_assert_int_eq(used_on(store, "a"), 1);
    store_remove_pod(store, "p");
    ck_assert_int_eq(used_on(store, "a"), 0);
    ck_assert_uint_eq(attempts_of(store)->counts.reservations.dropped, 2);
}

TEST(a_reservation_times_out_and_an_unwatched_pod_is_forgotten)
{
    struct store *store = two_nodes("timeouts: {reservation: 1s}");

    add_pod(store, POD(.name = "watched", .gpus = 1));
    favourite_of(store, POD(.name = "watched", .gpus = 1), "a");
    favourite_of(store, POD(.name = "unwatched", .gpus = 1), "a");
    attempts_expire(attempts_of(store), 999);
    ck_assert_int_eq(used_on(store, "a"), 2);
    attempts_expire(attempts_of(store), 1000);
    ck_assert_int_eq(used_on(store, "a"), 0);
    ck_assert_ptr_nonnull(store_find_pod(store, "watched"));
    ck_assert_ptr_null(store_find_pod(store, "unwatched"));
}

TEST(the_oldest_reservation_gives_way_at_the_limit)
{
    struct store *store = two_nodes("limits: {reservations: 1}");

    favourite_of(store, POD(.gpus = 1), "a");
    favourite_of(store, POD(.gpus = 1), "b");
    attempts_expire(attempts_of(store), 0);
    ck_assert_int_eq(used_on(store, "a"), 0);
    ck_assert_int_eq(used_on(store, "b"), 1);
}

TEST(filter_reserves_when_it_leaves_one_node)
{
    struct store *store = two_nodes("");

    decide_filter(attempts_of(store), offer(POD(.gpus = 1), "a b"));
    ck_assert_int_eq(used_on(store, "a") + used_on(store, "b"), 0);
    decide_filter(attempts_of(store), offer(POD(.name = "p", .gpus = 1), "b"));
    ck_assert_int_eq(used_on(store, "b"), 1);
    ck_assert_int_eq(store_find_pod(store, "p")->info->state, BINDING_ASSUMED);
}

TEST(a_nominated_pod_holds_room_against_all_but_itself_and_its_betters)
{
    struct store *store = two_nodes("");
    const struct pod *nominee = POD(.gpus = 1, .annotations = "slicewise/gpu-memory: 15Gi",
                                    .status = "nominatedNodeName: a");

    add_pod(store, nominee);
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1), "a"), REFUSAL_MEMORY_TAKEN);
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1, .priority = 1), "a"), REFUSAL_NONE);
    ck_assert_int_eq(refusal_on(store, nominee, "a"), REFUSAL_NONE);
}

TEST(a_request_that_the_watch_has_overtaken_changes_nothing)
{
    struct store *store = two_nodes("");

    add_pod(store, POD(.name = "p", .gpus = 1, .node = "b"));
    favourite_of(store, POD(.name = "p", .gpus = 1), "a");
    ck_assert_int_eq(used_on(store, "a"), 0);
    ck_assert_int_eq(used_on(store, "b"), 1);
}

TEST(a_pod_counts_until_it_has_finished)
{
    struct store *store = two_nodes("");

    add_pod(store, POD(.name = "p", .gpus = 1, .node = "a", .status = "phase: Running"));
    ck_assert_int_eq(used_on(store, "a"), 1);
    add_pod(store, POD(.name = "p", .gpus = 1, .node = "a", .status = "phase: Failed"));
    ck_assert_int_eq(used_on(store, "a"), 0);
}

TEST(pods_may_come_before_their_node_and_outlast_it)
{
    struct store *store = given_store("");

    add_pod(store, POD(.gpus = 2, .node = "n"));
    ck_assert_ptr_null(store_find_node(store, "n"));
    add_node(store, "n", WHOLE(4));
    ck_assert_int_eq(used_on(store, "n"), 2);
    store_remove_node(store, "n");
    add_node(store, "n", SLICED_5);
    ck_assert_int_eq(used_on(store, "n"), 2);
}

TEST(preemption_is_judged_with_the_victims_gone)
{
    struct store *store = two_nodes("");
    const char *uids[] = {"a1", "b1", "w1"};
    struct victims victims[] = {
        {.uids = {&uids[0], 1}}, {.uids = {&uids[1], 1}}, {.uids = {&uids[2], 1}}};
    struct decision *decision = offer(
        POD(.gpus = 1, .annotations = "slicewise/max-sharers: 1, slicewise/accept: time-sliced"),
        "a b w");

    add_node(store, "w", WHOLE(1));
    add_pod(store, POD(.name = "a1", .gpus = 1, .node = "a"));
    add_pod(store, POD(.name = "b1", .gpus = 1, .node = "b"));
    add_pod(store, POD(.name = "b2", .gpus = 1, .node = "b"));
    add_pod(store, POD(.name = "w1", .gpus = 1, .node = "w"));
    decision->victims = victims;
    decide_preempt(attempts_of(store), decision, false);
    ck_assert_int_eq(decision->candidates[0].refusal, REFUSAL_NONE);
    ck_assert_int_eq(decision->candidates[1].refusal, REFUSAL_TOO_MANY_SHARERS);
    ck_assert_int_eq(decision->candidates[2].refusal, REFUSAL_MODE_WHOLE);
    ck_assert_int_eq(used_on(store, "a"), 2); /* the victim, and the nomination */
    ck_assert_int_eq(used_on(store, "b"), 2);
}

TEST(a_preemptor_evicts_on_no_second_node)
{
    struct store *store = two_nodes("");
    const char *uids[] = {"a1", "b1"};
    struct victims victims[] = {{.uids = {&uids[0], 1}}, {.uids = {&uids[1], 1}}};
    struct decision *decision = offer(POD(.gpus = 1, .status = "nominatedNodeName: b"), "a b");

    decision->victims = victims;
    decide_preempt(attempts_of(store), decision, false);
    ck_assert_int_eq(decision->candidates[0].refusal, REFUSAL_NOT_CHOSEN);
    ck_assert_int_eq(decision->candidates[1].refusal, REFUSAL_NONE);
}

static const struct node_info *node_named(const struct store *store, const char *name)
{
    return store_find_node(store, name)->node;
}

TEST(pods_in_the_background_load_their_node_like_any_other)
{
    struct store *store = given_store("");

    store->keeps_summaries = true;
    add_pod(store, POD(.name = "early", .cpus = 1, .node = "a"));
    add_node(store, "a", WHOLE(2));
    favourite_of(store, POD(.name = "p", .cpus = 2), "a");
    add_pod(store, POD(.name = "p", .cpus = 2, .node = "a"));
    add_pod(store, POD(.name = "p", .cpus = 4, .node = "a"));
    add_pod(store, POD(.gpus = 1, .cpus = 8, .node = "a"));
    ck_assert_int_eq(node_named(store, "a")->cpu_used, 13000);
    ck_assert_uint_eq(HASH_COUNT(store->pods), 1);
    ck_assert_uint_eq(store_pod_count(store), 3);
    ck_assert_uint_eq(attempts_of(store)->counts.reservations.right, 1);

    store_remove_node(store, "a");
    add_node(store, "a", WHOLE(4));
    store_remove_pod(store, "early");
    ck_assert_int_eq(node_named(store, "a")->cpu_used, 12000);
    ck_assert_uint_eq(node_named(store, "a")->pods.count, 2);
}

TEST(a_relist_removes_only_the_watched_pods_that_it_lacks)
{
    struct store *store = given_store("");
    const struct pod *plain = POD(.cpus = 1, .node = "a");
    const struct pod *with_gpu = POD(.gpus = 1, .cpus = 2, .node = "a");

    store->keeps_summaries = true;
    add_node(store, "a", WHOLE(4));
    add_pod(store, POD(.name = "gone", .cpus = 4, .node = "a"));
    add_pod(store, POD(.gpus = 1, .cpus = 8, .node = "a"));
    favourite_of(store, POD(.gpus = 1, .cpus = 16), "a");
    add_pod(store, plain);
    add_pod(store, with_gpu);
    ck_assert(store_confirm_pod(store, plain, 1) && store_confirm_pod(store, with_gpu, 1));
    ck_assert(!store_confirm_pod(store, POD(.name = "gone", .cpus = 5, .node = "a"), 1));
    store_remove_unlisted_pods(store, 1, INT64_MIN);
    ck_assert_int_eq(node_named(store, "a")->cpu_used, 19000);

    /* The offered pod goes too, if it was offered before the list began. */
    store_remove_unlisted_pods(store, 1, INT64_MAX);
    ck_assert_int_eq(node_named(store, "a")->cpu_used, 3000);
}

TEST(requests_follow_nodes_that_come_and_go)
{
    struct store *store = two_nodes("");
    const struct pod *pod = POD(.gpus = 1, .annotations = "slicewise/accept: whole");

    ck_assert_int_eq(refusal_on(store, pod, "c"), REFUSAL_MODE_UNKNOWN);
    add_node(store, "c", WHOLE(1));
    ck_assert_int_eq(refusal_on(store, pod, "c"), REFUSAL_NONE);
    store_remove_node(store, "c");
    ck_assert_int_eq(refusal_on(store, pod, "c"), REFUSAL_MODE_UNKNOWN);
}
