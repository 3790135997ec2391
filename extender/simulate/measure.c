/* What is measured on a cluster at one moment. */
#include "policy/gpu/mig.h"
#include "policy/model/quantity.h"
#include "run.h"

bool is_wrong_mode(const struct node_info *node, const struct pod_request *request)
{
    for (size_t i = 0; request->accept != MODES_ALL && i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        if (pool && !(request->accept & MODE_BIT(pool->mode))) {
            return true;
        }
    }
    return false;
}

bool is_too_small(const struct node_info *node, const struct pod_request *request)
{
    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        if (pool && filter_pool(pool, MODES_ALL, pool_memory_needed(pool, request)) ==
                        REFUSAL_DEVICE_TOO_SMALL) {
            return true;
        }
    }
    return false;
}

void crowding_add_pool(struct crowding *crowding, const struct pool *pool)
{
    if (pool_is_shared(pool)) {
        crowding->pods += pool->pods;
        crowding->sharers += pool->pods * fmax(1, (double)pool->pods / pool->devices);
    }
}

double crowding_mean(const struct crowding *crowding)
{
    return crowding->pods > 0 ? crowding->sharers / crowding->pods : 0;
}

void measure_sharers(double sharers, double weight, struct outcome *outcome)
{
    double *mean = &outcome->metrics[METRIC_SHARERS];

    if (sharers > 0) {
        outcome->shared_weight += weight;
        *mean += (sharers - *mean) * (weight / outcome->shared_weight);
    }
}

void measure_cluster(const struct snapshot *cluster, const struct gpu_demand *demand, double weight,
                     struct outcome *outcome)
{
    struct stranded stranded = {0};
    struct crowding crowding = {0};
    double idle_nodes = 0;

    FOR_EACH_NODE(node, cluster) {
        bool is_idle = node->cards > 0;

        for (size_t i = 0; i < node->pool_count; i++) {
            crowding_add_pool(&crowding, &node->pools[i]);
            stranded_add_pool(&stranded, node, &node->pools[i], demand);
            is_idle &= node->pools[i].used == 0;
        }
        idle_nodes += is_idle;
    }
    measure_sharers(crowding_mean(&crowding), weight, outcome);
    outcome->metrics[METRIC_IDLE_NODES] += weight * idle_nodes;
    outcome->metrics[METRIC_STRANDED] += weight * stranded.total;
    for (size_t cause = 0; cause < STRANDING_COUNT; cause++) {
        outcome->metrics[METRIC_STRANDED_BY_CAUSE + cause] += weight * stranded.by_cause[cause];
    }
}

struct outcome testbed_as_placed(const struct testbed *testbed)
{
    struct outcome outcome = {0};
    struct gpu_demand demand;

    gpu_demand_read(&demand, testbed->cluster);
    measure_cluster(testbed->cluster, &demand, 1, &outcome);
    FOR_EACH_NODE(node, testbed->cluster) {
        FOR_EACH_POD(info, node_gpu_pods(node)) {
            outcome.metrics[METRIC_WRONG_MODE] +=
                info->state == BINDING_BOUND && is_wrong_mode(node, info->request);
        }
    }
    return outcome;
}

bool testbed_keeps(const struct testbed *testbed, const struct pod *pod)
{
    return pod->node_name && (testbed->keeps_pods || pod_is_daemon(pod));
}

/* The name that a pod which could use the pool asks for; NULL if there is no such pod. */
static const char *asked_for_as(const struct testbed *testbed, const struct node_info *node,
                                const struct pool *pool)
{
    for (size_t i = 0; i < testbed->shapes.count; i++) {
        const struct shape *shape = &testbed->shapes.items[i].shape;

        if (same_text(shape->resource, pool->resource) && shape_suits_node(shape, node)) {
            return pool->resource;
        }
    }
    for (size_t i = 0; i < testbed->sizable.count && is_nvidia_resource(pool->resource); i++) {
        struct shape renamed = testbed->sizable.items[i].shape;

        renamed.resource = pool->resource;
        if (shape_suits_node(&renamed, node)) {
            return testbed->sizable.items[i].shape.resource;
        }
    }
    return NULL;
}

static int32_t units_left(const struct testbed *testbed, const struct node_info *node,
                          const struct pool *pool)
{
    int64_t units = pool->allocatable;

    FOR_EACH_POD(info, node->pods) {
        const struct gpu_request *gpu = gpu_request_for(info->request, pool->resource);

        if (gpu && testbed_keeps(testbed, info->pod)) {
            units -= gpu->units;
        }
    }
    return (int32_t)max64(units, 0);
}

double testbed_capacity(const struct testbed *testbed)
{
    double gpus = 0;

    FOR_EACH_NODE(node, testbed->cluster) {
        for (size_t i = 0; i < node->pool_count; i++) {
            const struct pool *pool = &node->pools[i];
            const char *resource = asked_for_as(testbed, node, pool);

            if (resource) {
                int32_t units = units_left(testbed, node, pool);
                gpus += request_gpus(testbed->cluster, resource, units);
            }
        }
    }
    return gpus;
}
