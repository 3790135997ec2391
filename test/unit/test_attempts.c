/* A pending pod's phases, in a store that a watch fills. */
#include <stdio.h>

#include "../../extender/cycle/reservations.h"
#include "fixtures.h"
#include "suite.h"

#define FAILED(why) "conditions: [{type: PodScheduled, message: " why "}]"
#define TURNED_DOWN(why)                                                                           \
    "conditions: [{type: PodScheduled, reason: Unschedulable, message: '" why "'}]"
#define VOLUME "volumes: [{persistentVolumeClaim: {claimName: data}}]"
#define P(...) POD(.name = "p", .gpus = 1, __VA_ARGS__)
#define PLAIN P(.spec = NULL)

static const int64_t second = 1000;
static const int64_t minute = 60000;

static struct store *watched_store(void)
{
    struct store *store = given_store("");

    attempts_of(store)->has_watch = true;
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
    attempts_expire(attempts_of(store), now_ms);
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

    attempts_of(store)->is_blind = true;
    ck_assert_str_eq(node_of_p_at(store, 90 * minute), "a");
    attempts_of(store)->is_blind = false;
    ck_assert_str_eq(node_of_p_at(store, 91 * minute), "a");
}

TEST(a_failure_ends_a_reservation)
{
    struct store *store = store_guessing_a(P(.status = FAILED("first")));

    attempts_expire(attempts_of(store), 2 * second);
    add_pod(store, P(.status = FAILED("second")));
    ck_assert_str_eq(node_of_p(store), "none");
    ck_assert_uint_eq(attempts_of(store)->counts.reservations.dropped, 1);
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
    attempts_expire(attempts_of(store), 2 * second);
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

/* The nodes that filter passes, as "a b". Valid until the next call. */
static const char *passed_for(struct store *store, const struct pod *pod, const char *nodes)
{
    static char names[256];
    struct decision *decision = offer(pod, nodes);
    int length = 0;

    begin_attempt(attempts_of(store), pod);
    decide_filter(attempts_of(store), decision);
    names[0] = names[1] = '\0';
    for (size_t i = 0; i < decision->count; i++) {
        if (decision->candidates[i].refusal == REFUSAL_NONE) {
            length += snprintf(names + length, sizeof names - (size_t)length, " %s",
                               decision->candidates[i].name);
        }
    }
    return names + 1;
}

TEST(a_pod_that_may_get_a_shared_gpu_is_left_one_node_so_no_limit_rests_on_a_guess)
{
    struct store *store = watched_store();
    const struct pod *loner = POD(.gpus = 1, .annotations = "slicewise/max-sharers: '1'");

    add_node(store, "w1", WHOLE(1));
    add_node(store, "w2", WHOLE(1));
    ck_assert_str_eq(passed_for(store, PLAIN, "b a"), "a");
    ck_assert_int_eq(refusal_on(store, loner, "a"), REFUSAL_TOO_MANY_SHARERS);
    ck_assert_int_eq(refusal_on(store, loner, "b"), REFUSAL_NONE);
    ck_assert_str_eq(passed_for(store, PLAIN, "a w2 w1"), "w1");
    ck_assert_str_eq(passed_for(store, PLAIN, "w2 w1"), "w2 w1");
    ck_assert_str_eq(passed_for(store, POD(.cpus = 1), "a b"), "a b");
}

TEST(a_node_that_was_turned_down_comes_last_until_all_have_been)
{
    struct store *store = watched_store();
    const struct pod *again = P(.status = TURNED_DOWN("slicewise: another node was chosen"));

    add_node(store, "c", SLICED_5);
    ck_assert_str_eq(passed_for(store, PLAIN, "a b c"), "a");
    ck_assert_str_eq(passed_for(store, again, "a b c"), "b");
    ck_assert_str_eq(passed_for(store, again, "a b c"), "c");
    ck_assert_str_eq(passed_for(store, again, "a b c"), "a");
    ck_assert_str_eq(passed_for(store, again, "a b c"), "a");
    attempts_expire(attempts_of(store), minute);
    ck_assert_str_eq(passed_for(store, again, "a b c"), "b");
}

static const struct {
    const char *labels;
    const char *status;
    const char *node;
} failures[] = {
    {NULL, NULL, "a"},
    {NULL, FAILED("context deadline exceeded"), "a"},
    {NULL, FAILED("running PreBind plugin VolumeBinding"), "b"},
    {NULL, TURNED_DOWN("rejected at Permit"), "b"},
    {"scheduling.x-k8s.io/pod-group: g", TURNED_DOWN("rejected at Permit"), "a"},
};

TEST_LOOP(only_a_failure_that_may_lie_with_the_node_turns_it_down, LENGTH(failures))
{
    struct store *store = watched_store();
    const char *labels = failures[_i].labels;

    ck_assert_str_eq(passed_for(store, P(.labels = labels), "a b"), "a");
    ck_assert_str_eq(passed_for(store, P(.labels = labels, .status = failures[_i].status), "a b"),
                     failures[_i].node);
}

static const char *add_whole_nodes(struct store *store, int count)
{
    static char names[512];
    int length = 0;

    for (int i = 0; i < count; i++) {
        const char *name = names + length + 1;

        length += snprintf(names + length, sizeof names - (size_t)length, " w%02d", i);
        add_node(store, name, WHOLE(8));
    }
    return names + 1;
}

TEST(among_many_nodes_filter_passes_a_short_list_and_prioritize_repeats_its_choice)
{
    struct store *store = watched_store();
    const char *all = add_whole_nodes(store, 40);

    add_pod(store, POD(.gpus = 7, .node = "w39"));
    ck_assert_str_eq(passed_for(store, PLAIN, all),
                     "w00 w01 w02 w03 w04 w05 w06 w07 w08 w09 w10 w11 w12 w13 w14 w39");
    ck_assert_str_eq(scores_of(store, PLAIN, "w00 w39"), "0T");
    ck_assert_uint_eq(attempts_of(store)->counts.reservations.dropped, 0);

    /* A later extender has dropped the favourite. */
    ck_assert_str_eq(scores_of(store, PLAIN, "w01 w00"), "5T");

    /* It has dropped them all, so it gets all the rest. */
    const char *rest = passed_for(store, P(.status = TURNED_DOWN("slicewise: another")), all);
    ck_assert(text_starts_with(rest, "w15 w16") && text_ends_with(rest, "w37 w38"));
}

TEST(a_pod_whose_preferences_are_unread_keeps_every_unshared_node)
{
    struct store *store = watched_store();
    const char *all = add_whole_nodes(store, 40);
    const struct pod *pod =
        P(.spec = "affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: "
                  "[{weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {}, "
                  "namespaceSelector: {matchLabels: {team: a}}}}]}}");

    add_pod(store, POD(.namespace_name = "unknown", .node = "w00"));
    ck_assert_str_eq(passed_for(store, pod, all), all);
}

TEST(nobody_is_preempted_for_a_pod_that_was_kept_from_free_nodes)
{
    struct store *store = watched_store();
    const char *uid = "victim";
    struct decision *decision = offer(PLAIN, "full");

    add_node(store, "full", WHOLE(1));
    add_pod(store, POD(.name = uid, .gpus = 1, .node = "full"));
    decision->victims = &(struct victims){.uids = {&uid, 1}};
    ck_assert_str_eq(passed_for(store, PLAIN, "a b"), "a");
    decide_preempt(attempts_of(store), decision, false);
    ck_assert_uint_eq(decision->passed, 0);

    ck_assert_str_eq(passed_for(store, PLAIN, "a b"), "b");
    decision->candidates->refusal = REFUSAL_NONE;
    decide_preempt(attempts_of(store), decision, false);
    ck_assert_uint_eq(decision->passed, 1);
}

/* kube-scheduler is about to nominate the pod to the node a. */
static struct store *store_preempting_on_a(const struct pod *pod)
{
    struct store *store = watched_store();
    const char *uid = "victim";
    struct decision *decision = offer(pod, "a");

    add_pod(store, POD(.name = uid, .gpus = 1, .node = "a"));
    decision->victims = &(struct victims){.uids = {&uid, 1}};
    decide_preempt(attempts_of(store), decision, false);
    ck_assert_uint_eq(decision->passed, 1);
    return store;
}

TEST(a_preemptor_keeps_its_room_while_the_watch_catches_up)
{
    struct store *store = store_preempting_on_a(P(.status = FAILED("first")));

    add_pod(store, PLAIN);
    ck_assert_str_eq(node_of_p(store), "a");
    add_pod(store, P(.labels = "edited: 'yes'"));
    ck_assert_str_eq(node_of_p(store), "a");
    add_pod(store, P(.status = FAILED("first")));
    ck_assert_str_eq(node_of_p(store), "a");
    add_pod(store, P(.status = FAILED("first") ", nominatedNodeName: a"));
    ck_assert_str_eq(node_of_p(store), "a");
    add_pod(store, P(.status = FAILED("first")));
    ck_assert_str_eq(node_of_p(store), "none");
}

TEST(a_preemptor_loses_its_room_if_it_is_nominated_elsewhere_or_not_at_all)
{
    struct store *elsewhere = store_preempting_on_a(PLAIN);
    struct store *nowhere = store_preempting_on_a(PLAIN);
    struct store *unreported = store_preempting_on_a(PLAIN);

    add_pod(elsewhere, P(.status = FAILED("full") ", nominatedNodeName: b"));
    add_pod(nowhere, P(.status = FAILED("full")));
    add_pod(unreported, PLAIN);
    ck_assert_str_eq(node_of_p(elsewhere), "b");
    ck_assert_str_eq(node_of_p(nowhere), "none");
    ck_assert_str_eq(node_of_p_at(unreported, 29 * second), "a");
    ck_assert_str_eq(node_of_p_at(unreported, 30 * second), "none");
}

static const struct {
    const char *owner_kind;
    int gpus;
    bool waits;
} unwatched_pods[] = {
    {"ReplicaSet", 1, true}, {"StatefulSet", 0, true}, {"Job", 1, true},
    {"Job", 0, false},       {"DaemonSet", 1, false},
};

TEST_LOOP(only_a_pod_that_is_placed_by_its_siblings_waits_for_the_watch, LENGTH(unwatched_pods))
{
    const struct pod *pod = POD(.owner_kind = unwatched_pods[_i].owner_kind, .owner = "chat",
                                .gpus = unwatched_pods[_i].gpus);

    ck_assert_int_eq(is_ahead_of_watch(watched_store(), pod), unwatched_pods[_i].waits);
}

TEST(nor_does_it_wait_once_the_watch_has_shown_it_waiting_bound_or_gone)
{
    struct store *store = watched_store();
    const struct pod *replica = POD(.name = "p", .owner_kind = "ReplicaSet", .owner = "chat");

    store->keeps_summaries = true;
    add_pod(store, replica);
    ck_assert(!is_ahead_of_watch(store, replica));
    add_pod(store, POD(.name = "p", .node = "a"));
    ck_assert(!is_ahead_of_watch(store, replica));
    store_remove_pod(store, "p");
    ck_assert(!is_ahead_of_watch(store, replica));
}

TEST(a_deleted_pod_stays_deleted)
{
    struct store *store = watched_store();

    add_pod(store, PLAIN);
    store_remove_pod(store, "p");
    ck_assert_str_eq(passed_for(store, PLAIN, "a"), "a");
    ck_assert_str_eq(favourite_of(store, PLAIN, "a b"), "a");
    ck_assert_uint_eq(store_pod_count(store), 0);
    ck_assert_ptr_null(attempt_find(attempts_of(store), "p"));
}

TEST(a_pod_that_is_being_deleted_holds_no_room)
{
    struct store *store = store_guessing_a(PLAIN);

    add_pod(store, P(.metadata = "deletionTimestamp: '2026-01-01T00:00:00Z'"));
    ck_assert_str_eq(node_of_p(store), "none");
    ck_assert_str_eq(passed_for(store, PLAIN, "a"), "a");
    ck_assert_str_eq(node_of_p(store), "none");
}

TEST(only_a_pod_that_the_api_server_lacks_loses_its_reservation)
{
    for (int exists = 0; exists <= 1; exists++) {
        struct store *store = watched_store();

        favourite_of(store, PLAIN, "a b");
        ck_assert_ptr_null(find_unwatched(attempts_of(store)));
        attempts_expire(attempts_of(store), 4 * second);
        ck_assert_ptr_nonnull(find_unwatched(attempts_of(store)));
        note_lookup(attempts_of(store), "p", exists);
        ck_assert_ptr_null(find_unwatched(attempts_of(store)));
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
        decide_filter(attempts_of(store), decision);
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
