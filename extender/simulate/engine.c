/* One replay: copies the cluster, plays the workload onto it, and measures. */
#include <stdlib.h>

#include "timeline.h"

enum {
    /* How often the cluster is measured during a run in which pods leave. */
    MEASUREMENTS = 25,
};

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

struct store *store_like(const struct snapshot *cluster, const struct config *config)
{
    struct store *store = store_new(config, false);

    store_set_plugins(store, cluster->plugins);
    for (enum object_kind kind = 0; kind < KIND_COUNT; kind++) {
        /* Queued work is in the workload already. */
        for (size_t i = 0; kind != KIND_WORKLOAD && i < cluster->objects[kind]->count; i++) {
            store_put_object(store, kind, cluster->objects[kind]->slots[i].object, 0);
        }
    }
    return store;
}

static void copy_cluster(struct run *run)
{
    const struct snapshot *cluster = run->testbed->cluster;
    struct pod_list pods = snapshot_pods(cluster);

    run->store =
        store_like(cluster, run->policy->config ? run->policy->config : snapshot_config(cluster));
    copy_nodes(run);
    FOR_EACH_POD(info, pods) {
        if (testbed_keeps(run->testbed, info->pod)) {
            store_put_pod(run->store, info->pod);
        }
    }
    pod_list_free(&pods);
}

/* Where no pod ever ends, those that were refused are still waiting. Else only the queue is. */
static void measure(const struct run *run, const struct timeline *timeline, double weight,
                    struct outcome *outcome)
{
    struct gpu_demand demand = {.usual = run->testbed->shapes};

    if (run->pooled) {
        measure_sharers(pooled_sharers(run), weight, outcome);
        return;
    }
    bool has_ends = workload_has_ends(timeline->workload);

    for (size_t i = 0; has_ends && i < timeline->waiting_count; i++) {
        gpu_demand_add_blocked(&demand, &timeline->waiting[i]->job.request);
    }
    for (size_t i = 0; !has_ends && i < timeline->workload->count; i++) {
        if (!timeline->stays[i].placed) {
            gpu_demand_add_blocked(&demand, &timeline->workload->jobs[i].request);
        }
    }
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
        bool is_served = stay->placed && !stay->harm.unusable;

        asked += job->gpus;
        asked_whole += whole_gpus;
        count_harm(stay->harm, metrics);
        metrics[METRIC_HELD_BACK] += stay->held_back;
        metrics[METRIC_PODS_RENAMED] += stay->renamed;
        metrics[METRIC_PODS_SERVED] += job->request.gpu_count > 0 && is_served;
        if (!is_served) {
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

static double next_event(struct run *run, const struct timeline *timeline)
{
    return fmin(timeline_next_departure(timeline),
                run->rebalancer ? rebalancer_next_due(run, timeline) : INFINITY);
}

/* Plays all that happens until then. A pod that ends just as another arrives makes room for it. */
static void advance(struct run *run, struct timeline *timeline, double until)
{
    double next = next_event(run, timeline);

    while (isfinite(next) && next <= until) {
        run->now = next;
        timeline_depart(run, timeline);
        if (run->rebalancer) {
            rebalance(run, timeline);
        }
        next = next_event(run, timeline);
    }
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
        advance(run, timeline, workload->jobs[i].arrival);
        timeline_arrive(run, timeline, i);
        if (i >= first && (workload->count - 1 - i) % stride == 0) {
            measure(run, timeline, 1 / (double)measurements, outcome);
        }
    }
    if (run->testbed->queues) {
        advance(run, timeline, INFINITY);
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
    schedule_start(&run);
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
