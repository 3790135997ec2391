/* A node whose kubelet rejects pods comes last, for a while. */
#include "fixtures.h"
#include "policy/schedule/rejections.h"
#include "suite.h"

#define AT(time) "startTime: '1970-01-01T" time "Z'"
#define REJECTED(time) "phase: Failed, reason: UnexpectedAdmissionError, " AT(time)
#define RUNNING(time) "phase: Running, " AT(time)

enum {
    HOUR = 3600,
};

/* By cost alone, lost is best. */
static struct store *given_nodes(void)
{
    struct store *store = given_store("");

    add_node(store, "good", WHOLE(8));
    add_node(store, "lost", "a.io/pool=x " WHOLE(8));
    add_pod(store, POD(.gpus = 2, .node = "lost", .status = RUNNING("00:00:01")));
    return store;
}

static const char *choice_at(struct store *store, int64_t now, const struct pod *pod)
{
    store->view.now = now;
    return choice_for(store, pod, "good lost");
}

static const struct {
    const char *status;
    const char *choice;
} endings[] = {
    {"phase: Failed, reason: UnexpectedAdmissionError", "good"},
    {"phase: Failed, reason: SomePluginsOwnReason", "good"},
    {"phase: Failed, reason: Evicted, message: 'Pod was rejected: DiskPressure'", "good"},
    {"phase: Failed, reason: Evicted, message: The node was low on memory", "lost"},
    {"phase: Failed, reason: DeadlineExceeded", "lost"},
    {"phase: Failed, containerStatuses: [{state: {terminated: {reason: OOMKilled}}}]", "lost"},
    {"phase: Succeeded", "lost"},
};

TEST_LOOP(any_rejection_counts_and_no_other_ending_does, LENGTH(endings))
{
    struct store *store = given_nodes();

    add_pod(store, POD(.gpus = 1, .node = "lost", .status = endings[_i].status,
                       .metadata = "creationTimestamp: '1970-01-01T01:00:00Z'"));
    ck_assert_str_eq(choice_at(store, HOUR, POD(.gpus = 1)), endings[_i].choice);
}

TEST(it_outranks_a_preference_and_is_no_refusal)
{
    struct store *store = given_nodes();
    const struct pod *pod =
        POD(.gpus = 1,
            .spec = "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: "
                    "[{weight: 1, preference: {matchExpressions: [{key: a.io/pool, operator: "
                    "Exists}]}}]}}");

    add_pod(store, POD(.gpus = 1, .node = "lost", .status = REJECTED("01:00:00")));
    ck_assert_str_eq(scores_of(store, pod, "good lost"), "T0");
    ck_assert_int_eq(refusal_on(store, pod, "lost"), REFUSAL_NONE);
}

TEST(the_time_doubles_with_each_pod_but_not_with_each_event)
{
    struct store *store = given_nodes();

    for (int count = 1; count <= MAX_REJECTIONS + 2; count++) {
        const struct pod *pod = POD(.gpus = 1, .node = "lost", .status = REJECTED("01:00:00"));
        int64_t seconds = 60 << (count < MAX_REJECTIONS ? count - 1 : MAX_REJECTIONS - 1);

        add_pod(store, pod);
        add_pod(store, pod);
        store_remove_pod(store, pod->uid);
        ck_assert_str_eq(choice_at(store, HOUR + seconds - 1, POD(.gpus = 1)), "good");
        ck_assert_str_eq(choice_at(store, HOUR + seconds, POD(.gpus = 1)), "lost");
    }
}

TEST_LOOP(a_later_success_ends_it_in_whichever_order_they_are_seen, 2)
{
    struct store *store = given_nodes();
    const struct pod *pods[] = {
        POD(.gpus = 1, .node = "lost", .status = REJECTED("01:00:00")),
        POD(.gpus = 1, .node = "lost", .status = RUNNING("01:00:01")),
    };

    add_pod(store, pods[_i]);
    add_pod(store, pods[1 - _i]);
    ck_assert_str_eq(choice_at(store, HOUR + 2, POD(.gpus = 1)), "lost");

    /* A relist shows the failed pod again, after the other has ended. */
    store_remove_pod(store, pods[1]->uid);
    add_pod(store, pods[0]);
    ck_assert_str_eq(choice_at(store, HOUR + 3, POD(.gpus = 1)), "lost");
}

TEST(a_dump_may_show_a_success_that_has_ended)
{
    struct store *store = given_nodes();

    add_pod(store, POD(.gpus = 1, .node = "lost", .status = "phase: Succeeded, " AT("01:00:01")));
    add_pod(store, POD(.gpus = 1, .node = "lost", .status = REJECTED("01:00:00")));
    ck_assert_str_eq(choice_at(store, HOUR + 2, POD(.gpus = 1)), "lost");
}

TEST(within_a_second_only_a_pod_bound_afterwards_is_a_success)
{
    struct store *store = given_nodes();

    add_pod(store, POD(.name = "before", .gpus = 1, .node = "lost"));
    add_pod(store, POD(.gpus = 1, .node = "lost", .status = REJECTED("01:00:00")));
    add_pod(store, POD(.name = "after", .gpus = 1, .node = "lost"));

    add_pod(store, POD(.name = "before", .gpus = 1, .node = "lost", .status = RUNNING("01:00:00")));
    ck_assert_str_eq(choice_at(store, HOUR, POD(.gpus = 1)), "good");
    add_pod(store, POD(.name = "after", .gpus = 1, .node = "lost", .status = RUNNING("01:00:00")));
    ck_assert_str_eq(choice_at(store, HOUR, POD(.gpus = 1)), "lost");
}

TEST(smaller_pods_are_neither_kept_off_nor_a_success)
{
    struct store *store = given_nodes();

    add_pod(store, POD(.gpus = 2, .node = "lost", .status = REJECTED("01:00:00")));
    add_pod(store, POD(.gpus = 1, .node = "lost", .status = RUNNING("01:00:01")));
    add_pod(store, POD(.node = "lost", .status = RUNNING("01:00:01")));
    ck_assert_str_eq(choice_at(store, HOUR + 2, POD(.gpus = 1)), "lost");
    ck_assert_str_eq(choice_at(store, HOUR + 2, POD(.gpus = 4)), "good");
}

#define FAILED(reason, time) "phase: Failed, " AT(time) ", reason: " reason
#define UNEXPECTED(text) FAILED("UnexpectedAdmissionError, message: '" text "'", "01:00:00")

static int32_t pods_blamed_on_lost(const struct store *store, int64_t now)
{
    return rejections_of_any_pods(store_find_node(store, "lost")->node, now).count;
}

/* Anyone can get these from a sound node, with spec.nodeName. */
static const char *const self_inflicted[] = {
    FAILED("SysctlForbidden", "01:00:00"),
    FAILED("NodeAffinity", "01:00:00"),
    FAILED("TaintToleration", "01:00:00"),
    FAILED("OutOfcpu", "01:00:00"),
    FAILED("OutOfmemory", "01:00:00"),
    FAILED("OutOfpods", "01:00:00"),
    FAILED("OutOfnvidia.com/gpu", "01:00:00"),
    UNEXPECTED("Pod was rejected: Allocate failed due to requested number of devices unavailable "
               "for nvidia.com/gpu. Requested: 1, Available: 0, which is unexpected"),
    UNEXPECTED("Pod was rejected: Allocate failed due to not enough cpus available to satisfy "
               "request: requested=8, available=2, which is unexpected"),
};

TEST_LOOP(a_fault_of_one_workload_leaves_the_node_to_others, LENGTH(self_inflicted))
{
    struct store *store = given_nodes();

    for (int i = 0; i < 2; i++) {
        add_pod(store,
                POD(.gpus = 1, .owner = "odd", .node = "lost", .status = self_inflicted[_i]));
    }
    ck_assert_str_eq(choice_at(store, HOUR, POD(.gpus = 1, .owner = "odd")), "good");
    ck_assert_str_eq(choice_at(store, HOUR, POD(.gpus = 1, .owner = "other")), "lost");
    ck_assert_str_eq(choice_at(store, HOUR, POD(.gpus = 1)), "lost");
    ck_assert_int_eq(pods_blamed_on_lost(store, HOUR), 0);
}

TEST(a_bare_pod_that_is_too_large_speaks_only_for_its_like_in_its_namespace)
{
    struct store *store = given_nodes();

    add_pod(store,
            POD(.gpus = 1, .cpus = 8, .node = "lost", .status = FAILED("OutOfcpu", "01:00:00")));
    ck_assert_str_eq(choice_at(store, HOUR, POD(.gpus = 1, .cpus = 8)), "good");
    ck_assert_str_eq(choice_at(store, HOUR, POD(.gpus = 1, .cpus = 7)), "lost");
    ck_assert_str_eq(choice_at(store, HOUR, POD(.gpus = 1, .cpus = 8, .namespace_name = "other")),
                     "lost");
}

static const struct {
    const char *first;
    int32_t blamed;
} earlier_rejections[] = {
    {FAILED("OutOfcpu", "00:59:00"), 2},
    {FAILED("OutOfmemory", "00:59:00"), 0},
    {FAILED("OutOfcpu", "00:49:00"), 0},
};

TEST_LOOP(a_node_that_is_full_for_two_namespaces_is_so_for_all, LENGTH(earlier_rejections))
{
    struct store *store = given_nodes();
    int32_t blamed = earlier_rejections[_i].blamed;

    add_pod(store, POD(.gpus = 1, .namespace_name = "one", .node = "lost",
                       .status = earlier_rejections[_i].first));
    add_pod(store, POD(.gpus = 1, .namespace_name = "two", .node = "lost",
                       .status = FAILED("OutOfcpu", "01:00:00")));
    ck_assert_int_eq(pods_blamed_on_lost(store, HOUR), blamed);
    ck_assert_str_eq(choice_at(store, HOUR, POD(.gpus = 1)), blamed ? "good" : "lost");
}

TEST(a_failed_alignment_keeps_off_only_pods_that_are_as_large)
{
    struct store *store = given_nodes();

    add_pod(store, POD(.gpus = 1, .cpus = 8, .namespace_name = "one", .node = "lost",
                       .status = FAILED("TopologyAffinityError", "01:00:00")));
    ck_assert_str_eq(choice_at(store, HOUR, POD(.gpus = 1, .cpus = 8)), "good");
    ck_assert_str_eq(choice_at(store, HOUR, POD(.gpus = 1, .cpus = 7)), "lost");
}

TEST(a_workload_that_keeps_failing_neither_hides_nor_prolongs_a_fault_of_the_node)
{
    struct store *store = given_nodes();

    add_pod(store, POD(.gpus = 1, .node = "lost", .status = REJECTED("01:00:00")));
    for (int i = 0; i < 2 * MAX_REJECTIONS; i++) {
        add_pod(store, POD(.gpus = 1, .owner = "odd", .node = "lost",
                           .status = FAILED("OutOfcpu", "01:00:30")));
    }
    ck_assert_str_eq(choice_at(store, HOUR + 59, POD(.gpus = 1)), "good");
    ck_assert_str_eq(choice_at(store, HOUR + 60, POD(.gpus = 1)), "lost");
}

TEST(pods_without_gpus_avoid_a_node_that_rejects_their_like)
{
    struct store *store = given_store("");

    store->keeps_summaries = true;
    add_pod(store, POD(.node = "a", .status = REJECTED("01:00:00")));
    add_node(store, "a", NO_GPUS);
    add_node(store, "b", NO_GPUS);
    ck_assert_str_eq(scores_of(store, POD(.cpus = 1), "a b"), "0T");
    add_pod(store, POD(.node = "a", .status = RUNNING("01:00:01")));
    ck_assert_str_eq(scores_of(store, POD(.cpus = 1), "a b"), "TT");
}

TEST(a_relist_does_not_take_a_failed_pod_for_the_running_one_it_was)
{
    struct store *store = given_store("");

    store->keeps_summaries = true;
    add_pod(store, POD(.name = "p", .node = "a"));
    ck_assert(
        !store_confirm_pod(store, POD(.name = "p", .node = "a", .status = "phase: Failed"), 2));
}

TEST(a_node_takes_its_rejections_with_it)
{
    struct store *store = given_store("");

    add_pod(store, POD(.gpus = 1, .node = "never-seen", .status = REJECTED("01:00:00")));
    ck_assert_ptr_nonnull(store->nodes);
    store_remove_node(store, "never-seen");
    ck_assert_ptr_null(store->nodes);
}
