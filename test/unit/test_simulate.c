#include "../../extender/simulate/run.h"
#include "base/file.h"
#include "base/json.h"
#include "fixtures.h"
#include "policy/model/quantity.h"
#include "policy/schedule/resource_scores.h"
#include "policy/schedule/sampling.h"
#include "suite.h"

#define ACCEPTS(modes) .annotations = "slicewise/accept: '" modes "'"

/* Two nodes, or one if `second` is NULL. */
static struct workload on_nodes(const char *first, const char *second)
{
    struct store *cluster = given_store("");

    add_node(cluster, "a", first);
    if (second) {
        add_node(cluster, "b", second);
    }
    return (struct workload){.cluster = given_snapshot(cluster)};
}

static void add_timed(struct workload *workload, const struct pod *pod, double arrival, double end)
{
    struct error error;

    ck_assert(workload_add(workload, pod, arrival, end, &error));
}

static void add(struct workload *workload, int copies, const struct pod *pod)
{
    for (int i = 0; i < copies; i++) {
        add_timed(workload, pod, 0, INFINITY);
    }
}

/* Frees the workload. */
static struct outcome outcome_of(struct workload *workload, struct policy policy, double warm_up)
{
    struct testbed testbed = {.cluster = workload->cluster, .warm_up = warm_up};

    policy.config = policy.config ? policy.config : snapshot_config(workload->cluster);
    policy.sample_percent = 100;
    policy.extender_weight = SHIPPED_EXTENDER_WEIGHT;
    testbed.shapes = workload_shapes(workload);
    const struct outcome outcome = replay(&testbed, workload, &policy, 1);
    free(testbed.shapes.items);
    workload_free(workload);
    return outcome;
}

#define ck_assert_metric(outcome, metric, value)                                                   \
    ck_assert_double_eq_tol((outcome).metrics[METRIC_##metric], value, 1e-9)

TEST(kube_scheduler_samples_fewer_nodes_of_a_larger_cluster)
{
    ck_assert_uint_eq(nodes_to_find(99, 0), 99);
    ck_assert_uint_eq(nodes_to_find(150, 0), 100);
    ck_assert_uint_eq(nodes_to_find(304, 0), 145);  /* 48% */
    ck_assert_uint_eq(nodes_to_find(5000, 0), 500); /* 10% */
    ck_assert_uint_eq(nodes_to_find(8000, 0), 400); /* 5% */
    ck_assert_uint_eq(nodes_to_find(1000, 30), 300);
    ck_assert_uint_eq(nodes_to_find(1000, 100), 1000);
}

TEST(the_default_weight_is_the_shipped_one)
{
    struct buffer text = {0};
    struct error error;

    ck_assert(file_read_text("config/kube-scheduler.yaml", &text, &error));
    const cJSON *extenders = json_array(given_json("%s", buffer_text(&text)), "extenders");
    ck_assert_int_eq(json_integer(extenders->child, "weight", 0), SHIPPED_EXTENDER_WEIGHT);
    buffer_free(&text);
}

TEST(stock_scores_round_as_kube_scheduler_does)
{
    struct node_info node = {.cpu_milli = 4000, .memory_bytes = 1000 * MEBIBYTE};
    struct pod_request sized = {.cpu_milli = 3000, .memory_bytes = 500 * MEBIBYTE};

    /* Free: (25 + 50) / 2. Balance: 100 x (1 - 0.25 / 2). */
    ck_assert_int_eq(least_allocated_score(&node, &sized), 37 + 87);

    /* It counts as 100m and 200Mi, (97 + 80) / 2, and has no balance. */
    ck_assert_int_eq(least_allocated_score(&node, &(struct pod_request){0}), 88);
}

TEST_LOOP(only_stock_scatters_small_pods_in_the_way_of_a_large_one, POLICY_COUNT)
{
    struct workload workload = on_nodes(WHOLE(8), WHOLE(8));
    bool scatters = _i == POLICY_STOCK;

    add(&workload, 2, POD(.gpus = 1, .cpus = 4));
    add(&workload, 1, POD(.gpus = 8, .cpus = 4));
    struct outcome outcome =
        outcome_of(&workload, (struct policy){.kind = (enum policy_kind)_i}, 0);

    ck_assert_metric(outcome, REFUSED, scatters ? 80 : 0);
    ck_assert_metric(outcome, LARGE_PODS_REFUSED, scatters);
    if (scatters) {
        ck_assert_metric(outcome, STRANDED, 14);
    }
}

/* On "a" the CPU pod would leave the least, and too little for the GPU pod. */
TEST_LOOP(fgd_foresees_what_best_fit_strands, 2)
{
    struct workload workload = on_nodes(WHOLE(2), WHOLE(8));

    add(&workload, 1, POD(.gpus = 8));
    add(&workload, 1, POD(.gpus = 1, .cpus = 30));
    add(&workload, 1, POD(.cpus = 30));
    add(&workload, 1, POD(.gpus = 1, .cpus = 30));
    struct policy policy = {.kind = _i ? POLICY_FGD : POLICY_BEST_FIT};

    ck_assert_metric(outcome_of(&workload, policy, 0), REFUSED, _i ? 0 : 10);
}

/* Fragments would grow by 0.75 on "a" and 2 on "b" for the first pod, and by 0.5 and 0 for the
 * second. If "b" kept its first figure, the second pod would take the last one's place. */
TEST(fgd_judges_an_unchanged_node_anew_for_a_pod_of_another_size)
{
    struct workload workload = on_nodes(WHOLE(3), WHOLE(8));

    add(&workload, 1, POD(.cpus = 60));
    add(&workload, 1, POD(.gpus = 1, .cpus = 3));
    add(&workload, 1, POD(.gpus = 6, .cpus = 1));
    add(&workload, 1, POD(.gpus = 1, .cpus = 30));
    add(&workload, 1, POD(.gpus = 3, .cpus = 4));

    ck_assert_metric(outcome_of(&workload, (struct policy){.kind = POLICY_FGD}, 0), REFUSED, 0);
}

TEST(the_pool_joins_leftovers_but_takes_no_pod_too_large_for_every_node)
{
    struct workload workload = on_nodes(WHOLE(3), WHOLE(3));

    add(&workload, 1, POD(.gpus = 4));
    add(&workload, 3, POD(.gpus = 2));

    ck_assert_metric(outcome_of(&workload, (struct policy){.kind = POLICY_POOLED}, 0), REFUSED, 40);
}

TEST_LOOP(baselines_heed_accept_only_when_pinned, 2 * POLICY_COUNT)
{
    struct workload workload = on_nodes(WHOLE(1), SLICED_5);
    struct policy policy = {.kind = (enum policy_kind)(_i / 2), .pins_modes = _i % 2};
    bool heeds = policy.pins_modes || policy.kind == POLICY_SLICEWISE;

    add(&workload, 6, POD(.gpus = 1, ACCEPTS("whole")));
    struct outcome outcome = outcome_of(&workload, policy, 0);

    ck_assert_metric(outcome, WRONG_MODE, heeds ? 0 : 5);
    ck_assert_metric(outcome, UNUSABLE, heeds ? 0 : 5);
    ck_assert_metric(outcome, WHOLE_REFUSED, 500.0 / 6);
    ck_assert_metric(outcome, HELD_BACK, policy.kind == POLICY_SLICEWISE ? 5 : 0);
}

TEST_LOOP(pinned_tuned_sends_small_pods_to_shared_nodes, 2)
{
    struct workload workload = on_nodes(WHOLE(4), SLICED_2X4);

    add(&workload, 3, POD(.gpus = 1, ACCEPTS("whole,time-sliced")));
    struct policy policy = {.kind = POLICY_TUNED, .pins_modes = _i};

    ck_assert_metric(outcome_of(&workload, policy, 0), SHARERS, _i ? 1.5 : 0);
}

TEST_LOOP(a_pod_that_ends_makes_room_and_the_warm_up_is_not_counted, POLICY_COUNT)
{
    struct workload workload = on_nodes(WHOLE(1), NULL);
    const struct pod *pod = POD(.gpus = 1);

    add_timed(&workload, pod, 0, 10);
    add_timed(&workload, pod, 1, 2);   /* refused, uncounted, and frees nothing */
    add_timed(&workload, pod, 5, 20);  /* refused */
    add_timed(&workload, pod, 10, 10); /* placed, like the next */
    add_timed(&workload, pod, 10, 30);
    add_timed(&workload, pod, 25, 26); /* refused */

    ck_assert_metric(outcome_of(&workload, (struct policy){.kind = (enum policy_kind)_i}, 5),
                     REFUSED, 50);
}

TEST(a_mig_request_counts_as_its_fraction_of_a_card)
{
    struct workload workload = on_nodes(WHOLE(1), "=> mig-1g.10gb:7");

    add(&workload, 1, POD(.gpus = 1));
    add(&workload, 14, POD(.gpus = 1, .resource = "nvidia.com/mig-1g.10gb"));

    ck_assert_metric(outcome_of(&workload, (struct policy){.kind = POLICY_STOCK}, 0), REFUSED,
                     100.0 / 3);
}

TEST(churn_offers_the_load_asked_for)
{
    struct workload source = on_nodes(WHOLE(8), NULL);
    struct workload drawn = {.cluster = source.cluster};
    struct error error;
    double gpu_seconds = 0;

    add(&source, 1, POD(.gpus = 4));
    add(&source, 1, POD(.cpus = 1));
    ck_assert(workload_draw_churn(&drawn, &source, 4000, 1, &error));
    for (size_t i = 0; i < drawn.count; i++) {
        gpu_seconds += drawn.jobs[i].gpus * (drawn.jobs[i].end - drawn.jobs[i].arrival);
    }
    /* 6,000 GPU pods give a standard error of 2%. */
    ck_assert_double_eq_tol(gpu_seconds / (2 * CHURN_WARM_UP_SECONDS), 4000, 400);
    workload_free(&drawn);
    workload_free(&source);
}

TEST(countless_shapes_are_thinned_without_bias)
{
    struct workload workload = on_nodes(WHOLE(8), NULL);
    struct weighted_shapes shapes;
    double weights[2] = {0};

    for (int cpus = 1; cpus <= 1200; cpus++) {
        add(&workload, 1, POD(.gpus = 1 + cpus % 2, .cpus = cpus));
    }
    shapes = workload_shapes(&workload);
    for (size_t i = 0; i < shapes.count; i++) {
        weights[shapes.items[i].shape.units - 1] += shapes.items[i].weight;
    }
    ck_assert_uint_le(shapes.count, 512);
    ck_assert_double_eq_tol(weights[1] / weights[0], 2, 0.05);
    free(shapes.items);
    workload_free(&workload);
}
