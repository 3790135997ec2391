#include "policy/gpu/cost.h"

#include <math.h>

#include "policy/gpu/measured.h"
#include "policy/gpu/parts.h"
#include "policy/model/devices.h"
#include "policy/model/quantity.h"

/* About what a replica of a shared card would earn. */
static const double credit_for_small_pod = 0.25;

const char *term_name(enum term term)
{
    static const char *const names[TERM_COUNT] = {
        "fragmentation", "footprint",    "shortfall", "pressure",
        "cardSiblings",  "nodeSiblings", "health",
    };

    return names[term];
}

/* Straight lines between the points; the last line runs on, and the first point holds below. */
static double curve_at(const struct curve *curve, double sharers)
{
    size_t upper = 1;

    while (upper + 1 < curve->count && curve->points[upper].sharers < sharers) {
        upper++;
    }
    const struct curve_point *from = &curve->points[upper - 1];
    const struct curve_point *to = &curve->points[upper];
    double slope = (to->cost - from->cost) / (to->sharers - from->sharers);
    return from->cost + slope * fmax(sharers - from->sharers, 0);
}

static double pressure(const struct snapshot *snapshot, const struct node_info *node,
                       const struct pool *pool, const struct pod_request *request, int32_t units)
{
    if (request->packs) {
        return -(double)(pool->used + units) / pool->capacity;
    }
    const int64_t neighbours = pool_neighbours(pool, pool->used, pool->pods, units);
    struct device_pressure device;
    const bool is_measured = next_device_of(snapshot->measurements, node, pool, request, &device);

    return curve_at(
        &snapshot->settings->pressure,
        1 + (is_measured ? measured_neighbours(&device, neighbours) : (double)neighbours));
}

/* In cards. On a shared device, a pod's limits can keep others from more than its own replicas. */
static double footprint(const struct pool *pool, const struct pod_request *request, int32_t units)
{
    double replicas = units;

    if (request->max_sharers > 0) {
        replicas = fmax(replicas, (double)pool->replicas / request->max_sharers);
    }
    if (request->gpu_memory > 0 && pool->mode == MODE_TIME_SLICED && pool->device_memory > 0) {
        double share = fmin((double)request->gpu_memory / (double)pool->device_memory, 1);
        replicas = fmax(replicas, share * pool->replicas);
    }
    return replicas * pool->unit_share;
}

static int64_t count_siblings(const struct node_info *node, const struct pod_request *request)
{
    int64_t siblings = 0;

    if (request->packs || request->gpu_count == 0) {
        return 0;
    }
    FOR_EACH_POD(info, node_possible_siblings(node, request)) {
        siblings += info->request->workload == request->workload;
    }
    return siblings;
}

/* The siblings that it can expect among its neighbours on the device. */
static double card_siblings(const struct pool *pool, int32_t units, int64_t siblings)
{
    if (siblings == 0 || pool->pods == 0) {
        return 0;
    }
    int64_t neighbours = pool_neighbours(pool, pool->used, pool->pods, units);
    return (double)(neighbours * min64(siblings, pool->pods)) / pool->pods;
}

static void add_request(double *terms, const struct snapshot *snapshot,
                        const struct node_info *node, const struct pod_request *request,
                        const struct gpu_request *gpu, int64_t siblings)
{
    const struct pool *pool = node_pool(node, gpu->resource);

    if (!pool) {
        return;
    }
    if (request->wants_part) {
        terms[TERM_FOOTPRINT] += footprint(pool, request, gpu->units);
    }
    terms[TERM_SHORTFALL] += is_unasked_part(pool, request, gpu);
    if (mode_is_shared(pool_mode_for(pool, gpu))) {
        terms[TERM_PRESSURE] += pressure(snapshot, node, pool, request, gpu->units);
        terms[TERM_CARD_SIBLINGS] += card_siblings(pool, gpu->units, siblings);
        terms[TERM_HEALTH] += pool_may_have_failed(pool);
    }
}

/* A partition of a card that was whole takes that card from the whole ones, and leaves the rest of
 * it to other partitions alone. The first term is never below minus the cards, so such a node comes
 * after any with room on a card that is partitioned already. */
static double fragmentation(const struct snapshot *snapshot, const struct node_info *node,
                            const struct pod_request *request)
{
    if (request->opened_cards == 0) {
        return mix_fragmentation(snapshot->mix, node, request, snapshot->now);
    }
    struct pod_request whole = *request;

    request_set_claimed(
        &whole,
        &(struct gpu_request){WHOLE_CARD_RESOURCE, request->opened_cards, 1, .is_claimed = true},
        1);
    return mix_fragmentation(snapshot->mix, node, &whole, snapshot->now) +
           2 * request->opened_cards;
}

struct cost cost_of(const struct snapshot *snapshot, const struct node_info *node,
                    const struct pod_request *request)
{
    const struct settings *settings = snapshot->settings;
    struct cost cost = {0};
    int64_t siblings = count_siblings(node, request);

    cost.terms[TERM_FRAGMENTATION] = fragmentation(snapshot, node, request);
    for (size_t i = 0; i < request->gpu_count; i++) {
        add_request(cost.terms, snapshot, node, request, &request->gpus[i], siblings);
    }
    /* A whole GPU looks worthless while some rare shape has nearly all the price. The credit for
     * using it up must not then cancel its footprint, or small pods would take every one. */
    if (cost.terms[TERM_FOOTPRINT] >= 1 && cost.terms[TERM_FRAGMENTATION] < 0) {
        cost.terms[TERM_FRAGMENTATION] *= credit_for_small_pod;
    }
    /* Bounded, so that a large workload never outweighs the other terms. */
    cost.terms[TERM_NODE_SIBLINGS] = (double)siblings / (double)(siblings + 1);
    cost.terms[TERM_HEALTH] += node->mig_failed && request->gpu_count > 0;

    for (enum term term = 0; term < TERM_COUNT; term++) {
        cost.terms[term] *= settings->weights[term];
        cost.total += cost.terms[term];
    }
    return cost;
}
