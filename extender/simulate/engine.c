/* The loop that every policy shares: find nodes with room, score them, take the best. */
#include <stdlib.h>

#include "policy/schedule/fit.h"
#include "policy/schedule/sampling.h"
#include "timeline.h"

enum {
    /* How often the cluster is measured during a run in which pods leave. */
    MEASUREMENTS = 25,
};

static const struct {
    const char *name;
    policy_start *start;
    policy_score *score;
} policies[POLICY_COUNT] = {
    [POLICY_STOCK] = {"stock", NULL, add_stock_scores},
    [POLICY_TUNED] = {"tuned", NULL, tuned_score},
    [POLICY_BEST_FIT] = {"best-fit", best_fit_start, best_fit_score},
    [POLICY_FGD] = {"fgd", fgd_start, fgd_score},
    [POLICY_POOLED] = {"pooled", pooled_start, NULL},
    [POLICY_SLICEWISE] = {"slicewise", NULL, extender_score},
};

const char *policy_kind_name(enum policy_kind kind)
{
    return policies[kind].name;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct sim_node *)left)->node->object->name,
                  ((const struct sim_node *)right)->node->object->name);
}

static void copy_nodes(struct run *run)
{
    const struct snapshot *cluster = run->testbed->cluster;

    run->nodes = ARENA_NEW(&run->arena, struct sim_node, cluster->positions);
    run->choices = ARENA_NEW(&run->arena, struct choice, cluster->positions);
    run->candidates = ARENA_NEW(&run->arena, struct candidate, cluster->positions);
    FOR_EACH_NODE(node, cluster) {
        run->nodes[run->node_count++] = (struct sim_node){node, .version = 1};
    }
    qsort(run->nodes, run->node_count, sizeof *run->nodes, by_name);
    for (size_t i = 0; i < run->node_count; i++) {
        uint32_t position = store_put_node(run->store, run->nodes[i].node->object);

        run->nodes[i].node = store_view(run->store)->nodes[position];
    }
}

static void copy_cluster(struct run *run)
{
    const struct snapshot *cluster = run->testbed->cluster;
    struct pod_list pods = snapshot_pods(cluster);

    run->store =
        store_new(run->policy->config ? run->policy->config : snapshot_config(cluster), false);
    store_set_plugins(run->store, cluster->plugins);
    copy_nodes(run);
    FOR_EACH_POD(info, pods) {
        if (testbed_keeps(run->testbed, info->pod)) {
            store_put_pod(run->store, info->pod);
        }
    }
    for (enum object_kind kind = 0; kind < KIND_COUNT; kind++) {
        for (size_t i = 0; i < cluster->objects[kind]->count; i++) {
            store_put_object(run->store, kind, cluster->objects[kind]->slots[i].object, 0);
        }
    }
    pod_list_free(&pods);
}

static size_t choices_wanted(const struct run *run)
{
    switch (run->policy->kind) {
    case POLICY_STOCK:
        return nodes_to_find(run->node_count, 0);
    case POLICY_SLICEWISE:
        return nodes_to_find(run->node_count, run->policy->sample_percent);
    case POLICY_POOLED:
        return 1; /* its nodes stay empty: this only asks whether the pod could ever run */
    default:
        return run->node_count;
    }
}

/* As in kube-scheduler, each search starts where the last one stopped. */
static void find_choices(struct run *run, const struct job *job, const struct sim_node *held)
{
    struct fit fit =
        fit_begin(store_view(run->store), &(struct pod_info){&job->request, .pod = job->pod});
    size_t wanted = choices_wanted(run);
    bool pins_modes = run->policy->pins_modes && run->policy->kind != POLICY_SLICEWISE;

    fit.skips_refusals = true;
    run->choice_count = 0;
    for (size_t seen = 0; seen < run->node_count && run->choice_count < wanted; seen++) {
        struct sim_node *target = &run->nodes[run->next_node];

        run->next_node = run->next_node + 1 < run->node_count ? run->next_node + 1 : 0;
        if ((!target->is_held || target == held) && fit_accepts(&fit, target->node) &&
            !(pins_modes && is_wrong_mode(target->node, &job->request))) {
            run->choices[run->choice_count++] = (struct choice){.target = target};
        }
    }
    fit_end(&fit);
}

/* Ties are broken at random. NULL if there is no choice. */
static struct sim_node *best_choice(struct run *run)
{
    struct choice *tied = run->choices;
    size_t tied_count = 0;

    for (size_t i = 0; i < run->choice_count; i++) {
        if (run->choices[i].score > tied[0].score) {
            tied_count = 0;
        }
        if (run->choices[i].score >= tied[0].score) {
            tied[tied_count++] = run->choices[i];
        }
    }
    return tied_count > 0 ? tied[random_below(&run->random, tied_count)].target : NULL;
}

bool schedule(struct run *run, struct stay *stay)
{
    const struct job *job = &stay->job;

    find_choices(run, job, stay->held_node);
    bool has_room = run->choice_count > 0;

    if (run->pooled) {
        bool is_taken = has_room && pooled_take(run, &job->request, &stay->claim);

        stay->wrong_mode = is_taken && stay->claim.wrong_mode;
        return is_taken;
    }
    if (has_room) {
        store_put_pod_on(run->store, job->pod, NULL);
        policies[run->policy->kind].score(run, job);
    }
    stay->target = best_choice(run);
    stay->held_back = has_room && !stay->target;
    if (!stay->target) {
        return false;
    }
    store_put_pod_on(run->store, job->pod, stay->target->node->object->name);
    stay->target->version++;
    stay->wrong_mode = is_wrong_mode(stay->target->node, &job->request);
    stay->too_small = is_too_small(stay->target->node, &job->request);
    return true;
}

/* Where no pod ever ends, those that were refused are still waiting. Else they have left. */
static void measure(const struct run *run, const struct timeline *timeline, double weight,
                    struct outcome *outcome)
{
    struct gpu_demand demand = {.usual = run->testbed->shapes};

    if (run->pooled) {
        measure_sharers(pooled_sharers(run), weight, outcome);
        return;
    }
    for (size_t i = 0; timeline->departure_count == 0 && i < timeline->workload->count; i++) {
        if (!timeline->stays[i].placed) {
            gpu_demand_add_waiting(&demand, &timeline->workload->jobs[i].request);
        }
    }
    gpu_demand_keep_blocked(&demand, store_view(run->store));
    measure_cluster(store_view(run->store), &demand, weight, outcome);
}

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

static void count_pods(const struct timeline *timeline, size_t first, double *metrics)
{
    double asked = 0;
    double asked_whole = 0;
    double refused = 0;
    double refused_whole = 0;

    for (size_t i = first; i < timeline->workload->count; i++) {
        const struct job *job = &timeline->workload->jobs[i];
        const struct stay *stay = &timeline->stays[i];
        double whole_gpus = job->request.wants_part ? 0 : job->gpus;

        asked += job->gpus;
        asked_whole += whole_gpus;
        metrics[METRIC_WRONG_MODE] += stay->wrong_mode;
        metrics[METRIC_HELD_BACK] += stay->held_back;
        metrics[METRIC_PODS_RENAMED] += stay->renamed;
        metrics[METRIC_PODS_SERVED] +=
            job->request.gpu_count > 0 && stay->placed && !stay->wrong_mode && !stay->too_small;
        if (!stay->placed) {
            refused += job->gpus;
            refused_whole += whole_gpus;
            metrics[METRIC_SMALL_PODS_REFUSED] += job->request.wants_part;
            metrics[METRIC_LARGE_PODS_REFUSED] += job->gpus > 1;
            metrics[METRIC_CPU_PODS_REFUSED] += job->request.gpu_count == 0;
        }
    }
    metrics[METRIC_REFUSED] = percent(refused, asked);
    metrics[METRIC_WHOLE_REFUSED] = percent(refused_whole, asked_whole);
}

static void play(struct run *run, struct timeline *timeline, struct outcome *outcome)
{
    const struct workload *workload = timeline->workload;
    size_t first = 0;

    while (first < workload->count && workload->jobs[first].arrival < run->testbed->warm_up) {
        first++;
    }
    /* Measured after every `stride` counted arrivals, ending with the last. */
    size_t counted = workload->count - first;
    size_t stride = workload_has_ends(workload) ? counted / MEASUREMENTS + 1 : counted + 1;
    size_t measurements = (counted + stride - 1) / stride;

    for (size_t i = 0; i < workload->count; i++) {
        timeline_advance(run, timeline, workload->jobs[i].arrival);
        timeline_arrive(run, timeline, i);
        if (i >= first && (workload->count - 1 - i) % stride == 0) {
            measure(run, timeline, 1 / (double)measurements, outcome);
        }
    }
    if (run->testbed->queues) {
        timeline_advance(run, timeline, INFINITY);
        count_waits(timeline, first, outcome->metrics);
    }
    count_pods(timeline, first, outcome->metrics);
}

struct outcome replay(const struct testbed *testbed, const struct workload *workload,
                      const struct policy *policy, uint64_t seed)
{
    struct run run = {testbed, policy, .random = random_from(seed, STREAM_TIES)};
    struct outcome outcome = {0};

    copy_cluster(&run);
    if (policies[policy->kind].start) {
        policies[policy->kind].start(&run);
    }
    if (policy->rebalances) {
        rebalancer_start(&run, workload);
    }
    struct timeline timeline = timeline_begin(&run, workload);

    play(&run, &timeline, &outcome);
    timeline_end(&timeline);
    store_free(run.store);
    arena_free(&run.arena);
    return outcome;
}
