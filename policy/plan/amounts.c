#include "amounts.h"

#include "policy/model/allocator.h"

struct amounts amounts_of(const struct pod_request *request, const char *resource)
{
    const struct gpu_request *gpu = gpu_request_for(request, resource);

    return (struct amounts){{gpu ? gpu->units : 0, request->cpu_milli, request->memory_bytes}};
}

const struct pool *counted_pool(const struct node_info *node, const struct pod_request *request)
{
    bool is_counted =
        !request_claims_gpus(request) || (node->only_kind && !request->claims->has_choices);

    return is_counted ? node_pool(node, request->gpus[0].resource) : NULL;
}

static struct amounts shortfall(const struct node_info *node, const struct pod_request *request)
{
    const struct pool *pool = counted_pool(node, request);
    struct amounts wanted = amounts_of(request, pool ? pool->resource : "");
    struct amounts used = {{pool ? pool->used : 0, node->cpu_used, node->memory_used}};
    struct amounts total = {{pool ? pool->allocatable : 0, node->cpu_milli, node->memory_bytes}};
    struct amounts lacking = {{0}};

    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        if (wanted.of[i] > 0) {
            lacking.of[i] = max64(saturating_add(wanted.of[i], used.of[i]) - total.of[i], 0);
        }
    }
    return lacking;
}

struct amounts still_lacking(struct amounts lacking, struct amounts freed)
{
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        lacking.of[i] = max64(lacking.of[i] - freed.of[i], 0);
    }
    return lacking;
}

/* If no amount is lacking, the obstacle is a limit, a port or a rule about other pods. */
bool is_in_the_way(struct amounts held, struct amounts lacking)
{
    bool lacks = false;

    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        if (lacking.of[i] > 0 && held.of[i] > 0) {
            return true;
        }
        lacks = lacks || lacking.of[i] > 0;
    }
    return !lacks;
}

/* No eviction mends the rest. */
bool evictions_could_help(const struct pod_request *request, const struct node_info *node,
                          struct fit_result result)
{
    const unsigned lasting = BIT(OBSTACLE_CORDON) | BIT(OBSTACLE_TAINT) | BIT(OBSTACLE_SELECTOR) |
                             BIT(OBSTACLE_NO_SUCH_GPU) | BIT(OBSTACLE_POD_AFFINITY) |
                             BIT(OBSTACLE_VOLUME);
    const struct pool *pool = counted_pool(node, request);

    return !(result.obstacles & lasting) && (!result.refusal || refusal_is_load(result.refusal)) &&
           (!pool || request->gpus[0].units <= pool->allocatable) &&
           request->cpu_milli <= node->cpu_milli && request->memory_bytes <= node->memory_bytes;
}

/* The nominations that the waiting pod outranks are not in its way. */
struct amounts lacking_on(const struct fit *fit, const struct node_info *node)
{
    struct node_info *view = node->has_nominated_pods ? fit_view_of(fit, node) : NULL;
    const struct amounts lacking = shortfall(view ? view : node, fit->request);

    node_free(view);
    return lacking;
}
