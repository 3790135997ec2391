/* When a reservation ends, in a store that a watch fills. */
#include "fixtures.h"
#include "suite.h"

#define FAILED(why) "conditions: [{type: PodScheduled, message: " why "}]"
#define VOLUME "volumes: [{persistentVolumeClaim: {claimName: data}}]"
#define P(...) POD(.name = "p", .gpus = 1, __VA_ARGS__)
#define PLAIN P(.spec = NULL)

static const int64_t second = 1000;
static const int64_t minute = 60000;

static struct store *watched_store(void)
{
    struct store *store = given_store("");

    store->has_watch = true;
    add_node(store, "a", SLICED_5);
    add_node(store, "b", SLICED_5);
    return store;
}

static struct store *store_guessing_a(const struct pod *pod)
{
    struct store *store = watched_store();

    add_pod(store, pod);
    ck_assert_str_eq(favourite_of(store, pod, "a b"), "a");
    return store;
}

static const char *node_of_p(const struct store *store)
{
    const struct pod_entry *entry = store_find_pod(store, "p");

    return entry && entry->home ? entry->home->name : "none";
}

static const char *node_of_p_at(struct store *store, int64_t now_ms)
{
    store_expire(store, now_ms);
    return node_of_p(store);
}

TEST(a_reservation_outlasts_the_longest_binding)
{
    struct store *store = store_guessing_a(PLAIN);

    ck_assert_str_eq(node_of_p_at(store, 25 * minute), "a");
    ck_assert_str_eq(node_of_p_at(store, 30 * minute), "none");
}

TEST(time_without_a_watch_does_not_count)
{
    struct store *store = store_guessing_a(PLAIN);

    store->is_blind = true;
    ck_assert_str_eq(node_of_p_at(store, 90 * minute), "a");
    store->is_blind = false;
    ck_assert_str_eq(node_of_p_at(store, 91 * minute), "a");
}

TEST(a_failure_ends_a_reservation)
{
    struct store *store = store_guessing_a(P(.status = FAILED("first")));

    store_expire(store, 2 * second);
    add_pod(store, P(.status = FAILED("second")));
    ck_assert_str_eq(node_of_p(store), "none");
    ck_assert_uint_eq(store->reservations.dropped, 1);
}

TEST(so_does_a_cleared_nomination_though_the_message_is_the_same)
{
    struct store *store = store_guessing_a(P(.status = FAILED("timeout")));

    add_pod(store, P(.status = FAILED("timeout") ", nominatedNodeName: b"));
    ck_assert_str_eq(node_of_p_at(store, minute), "b");
    add_pod(store, P(.status = FAILED("timeout")));
    ck_assert_str_eq(node_of_p(store), "none");
}

TEST(a_lagging_watch_reports_only_earlier_attempts)
{
    struct store *store = watched_store();

    favourite_of(store, P(.status = FAILED("second")), "a b");
    store_expire(store, 2 * second);
    add_pod(store, P(.status = FAILED("first") ", nominatedNodeName: b"));
    add_pod(store, P(.status = FAILED("second")));
    ck_assert_str_eq(node_of_p(store), "a");
    add_pod(store, P(.status = FAILED("third")));
    ck_assert_str_eq(node_of_p(store), "none");
}

TEST(a_prompt_failure_may_be_that_of_the_attempt_before)
{
    struct store *plain = store_guessing_a(PLAIN);
    struct store *slow = store_guessing_a(P(.spec = VOLUME));

    add_pod(plain, P(.status = FAILED("first")));
    add_pod(slow, P(.spec = VOLUME, .status = FAILED("first")));
    ck_assert_str_eq(node_of_p_at(plain, 29 * second), "a");
    ck_assert_str_eq(node_of_p_at(plain, 30 * second), "none");
    ck_assert_str_eq(node_of_p_at(slow, 10 * minute), "a");
}

TEST(a_pod_that_was_slow_to_bind_is_left_one_node_the_next_time)
{
    for (size_t age = 0; age <= 1; age++) {
        struct store *store = store_guessing_a(PLAIN);
        struct decision *decision = offer(PLAIN, "a b");

        decide_filter(store, decision, (int64_t)age * second);
        ck_assert_uint_eq(decision->passed, 2 - age);
    }
}

TEST(only_a_pod_that_the_api_server_lacks_loses_its_reservation)
{
    for (int exists = 0; exists <= 1; exists++) {
        struct store *store = watched_store();

        favourite_of(store, PLAIN, "a b");
        ck_assert_ptr_null(store_find_unwatched(store));
        store_expire(store, 4 * second);
        ck_assert_ptr_nonnull(store_find_unwatched(store));
        store_note_lookup(store, "p", exists);
        ck_assert_ptr_null(store_find_unwatched(store));
        ck_assert_str_eq(node_of_p_at(store, minute), exists ? "a" : "none");
    }
}

TEST(a_nomination_is_lost_unless_the_victims_leaving_would_do)
{
    const struct pod *pod =
        P(.annotations = "slicewise/max-sharers: '1'", .status = "nominatedNodeName: a");
    const char *metadata[] = {"deletionTimestamp: '2026-01-01T00:00:00Z'", NULL};

    for (size_t i = 0; i < 2; i++) {
        struct store *store = watched_store();
        struct decision *decision = offer(pod, "a");

        add_pod(store, POD(.gpus = 1, .node = "a", .metadata = metadata[0]));
        add_pod(store, POD(.gpus = 1, .node = "a", .metadata = metadata[i]));
        decide_filter(store, decision, 0);
        ck_assert_int_eq(decision->candidates[0].refusal, REFUSAL_TOO_MANY_SHARERS);
        ck_assert_int_eq(decision->lost_nomination != NULL, i == 1);
        ck_assert_str_eq(node_of_p(store), i == 0 ? "a" : "none");
    }
}

TEST(a_late_call_for_a_bound_pod_without_gpus_reserves_nothing)
{
    struct store *store = watched_store();

    store->keeps_summaries = true;
    add_pod(store, POD(.name = "p", .cpus = 8, .node = "b"));
    ck_assert_ptr_nonnull(favourite_of(store, POD(.name = "p", .cpus = 8), "a b"));
    ck_assert_str_eq(node_of_p(store), "none");
    ck_assert_uint_eq(store_pod_count(store), 1);
}
