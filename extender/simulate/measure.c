/* What is measured on a cluster at one moment. */
#include "policy/gpu/breach.h"
#include "policy/gpu/filter.h"
#include "policy/gpu/mig.h"
#include "policy/gpu/parts.h"
#include "policy/model/quantity.h"
#include "policy/schedule/demand.h"
#include "run.h"

bool is_wrong_mode(const struct node_info *node, const struct pod_request *request)
{
    for (size_t i = 0; request->accept != MODES_ALL && i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        if (pool && !(request->accept & MODE_BIT(pool_mode_for(pool, &request->gpus[i])))) {
            return true;
        }
    }
    return false;
}

/* A container that means several cards gets replicas or MIG instances. Filter allows that where no
 * node has better, but more replicas than cards still cannot be what the pod asked for. */
static bool gets_too_few_cards(const struct snapshot *cluster, const struct node_info *node,
                               const struct pod_request *request)
{
    const struct gpu_request *gpu = request->gpus;
    const struct pool *pool = node_pool(node, gpu->resource);

    if (!pool || !filter_looks_elsewhere(node, request)) {
        return false;
    }
    const struct filter_context context = filter_context_for(cluster, NULL, request);
    enum refusal refusal = filter_node(&context, node, request);

    return (refusal >= REFUSAL_SEVERAL_REPLICAS_FAIL && refusal <= REFUSAL_SEVERAL_INSTANCES) ||
           (cluster->settings->several_replicas != SEVERAL_REPLICAS_ALLOW &&
            is_unasked_part(pool, request, gpu) && gpu->container_units > node->cards);
}

struct harm harm_on(const struct snapshot *cluster, const struct node_info *node,
                    const struct pod_info *info)
{
    struct pod_request resolved;
    struct pod_info placed = *info;

    if (info->request->gpu_count == 0) {
        return (struct harm){0};
    }
    if (request_claims_gpus(info->request) && !info->pod->node_name) {
        request_on_node(info->request, node, &resolved);
        placed.request = &resolved;
        info = &placed;
    }
    bool wrong_mode = is_wrong_mode(node, info->request);

    return (struct harm){
        .wrong_mode = wrong_mode,
        .unusable = wrong_mode || breach_of(node, info) != BREACH_NONE ||
                    gets_too_few_cards(cluster, node, info->request),
        .unmarked_on_part = is_unmarked_on_part(node, info->request),
    };
}

void count_harm(struct harm harm, double *metrics)
{
    metrics[METRIC_WRONG_MODE] += harm.wrong_mode;
    metrics[METRIC_UNUSABLE] += harm.unusable;
    metrics[METRIC_UNMARKED_ON_PARTS] += harm.unmarked_on_part;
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
            if (info->state == BINDING_BOUND) {
                count_harm(harm_on(testbed->cluster, node, info), outcome.metrics);
            }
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
