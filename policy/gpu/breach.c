#include "policy/gpu/breach.h"

#include "policy/gpu/dra.h"
#include "policy/gpu/filter.h"
#include "policy/model/quantity.h"

static const struct {
    const char *code;
    const char *text;
} breaches[BREACH_COUNT] = {
    [BREACH_NONE] = {"none", ""},
    [BREACH_MODE] = {"wrong_mode", "is on a GPU mode that it does not accept"},
    [BREACH_DEVICE_TOO_SMALL] = {"device_too_small",
                                 "is on a device with less memory than slicewise/gpu-memory"},
    [BREACH_SHARERS] = {"too_many_sharers",
                        "shares its device with more pods than slicewise/max-sharers"},
    [BREACH_MEMORY] = {"memory_overcommitted",
                       "is on a device whose pods claim more memory than it has"},
};

const char *breach_code(enum breach breach)
{
    return breaches[breach].code;
}

const char *breach_text(enum breach breach)
{
    return breaches[breach].text;
}

/* The other pods on a pool. */
struct others {
    int64_t pods;
    int64_t held_back;    /* those that the pod's max-sharers applies to */
    int64_t memory;       /* bytes that all of them claim */
    int64_t least_memory; /* bytes that the most modest claims */
};

static struct others others_on(const struct node_info *node, const struct pool *pool,
                               const struct pod_info *self)
{
    struct others others = {.least_memory = INT64_MAX};

    FOR_EACH_POD(info, node_gpu_pods(node)) {
        const struct gpu_request *gpu = gpu_request_for(info->request, pool->resource);

        if (gpu && info != self && info->state == BINDING_BOUND) {
            int64_t claim = pool_memory_used_by(pool, info->request, gpu->units);

            others.pods++;
            others.held_back += info->request->priority <= self->request->priority;
            others.memory = saturating_add(others.memory, claim);
            others.least_memory = min64(others.least_memory, claim);
        }
    }
    return others;
}

/* How many of `pods` must be on a given device, because the rest of the pool cannot hold them. */
static int64_t surely_beside(const struct pool *pool, int64_t pods)
{
    return max64(pods - (int64_t)(pool->devices - 1) * pool->replicas, 0);
}

static bool memory_is_overcommitted(const struct pool *pool, const struct pod_request *request,
                                    const struct others *others)
{
    if (request->gpu_memory == 0 || pool->mode != MODE_TIME_SLICED || pool->device_memory == 0) {
        return false;
    }
    int64_t beside = surely_beside(pool, others->pods);
    int64_t claimed =
        beside == others->pods ? others->memory : saturating_multiply(others->least_memory, beside);
    return saturating_add(claimed, request->gpu_memory) > pool->device_memory;
}

static enum breach breach_on(const struct node_info *node, const struct pool *pool,
                             const struct pod_info *info)
{
    const struct pod_request *request = info->request;

    if (pool->mode == MODE_UNKNOWN || pool->phantom || pool->inconsistent) {
        return BREACH_NONE;
    }
    enum gpu_mode mode = pool_mode_for(pool, gpu_request_for(request, pool->resource));
    struct pod_list sharers = claim_sharers(node, request, &mode);
    bool is_crowded = request->max_sharers > 0 && sharers.count >= (size_t)request->max_sharers;

    pod_list_free(&sharers);
    if (is_crowded) {
        return BREACH_SHARERS;
    }
    if (!(request->accept & MODE_BIT(mode))) {
        return BREACH_MODE;
    }
    if (filter_pool(pool, MODES_ALL, pool_memory_needed(pool, request)) ==
        REFUSAL_DEVICE_TOO_SMALL) {
        return BREACH_DEVICE_TOO_SMALL;
    }
    if (!pool_is_shared(pool) || !mode_is_shared(mode) || !request_has_limits(request)) {
        return BREACH_NONE;
    }
    const struct others others = others_on(node, pool, info);
    if (request->max_sharers > 0 && surely_beside(pool, others.held_back) >= request->max_sharers) {
        return BREACH_SHARERS;
    }
    return memory_is_overcommitted(pool, request, &others) ? BREACH_MEMORY : BREACH_NONE;
}

enum breach breach_of(const struct node_info *node, const struct pod_info *info)
{
    const struct pod_request *request = info->request;
    enum breach breach = BREACH_NONE;

    /* A pod with a fault has no clear needs, and a node on hold has labels in flux. */
    if (info->state != BINDING_BOUND || request->fault != REFUSAL_NONE ||
        node->refusal != REFUSAL_NONE) {
        return BREACH_NONE;
    }
    for (size_t i = 0; breach == BREACH_NONE && i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        breach = pool ? breach_on(node, pool, info) : BREACH_NONE;
    }
    return breach;
}
