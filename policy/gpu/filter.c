#include "policy/gpu/filter.h"

#include "policy/gpu/dra.h"
#include "policy/model/hold.h"
#include "policy/model/quantity.h"

/* The pods on a shared pool, as far as limits are concerned. */
struct sharers {
    int64_t units;
    int64_t pods;
    struct shared_usage usage;
};

static void join(struct sharers *sharers, const struct pool *pool, const struct pod_request *member,
                 const struct pod_request *newcomer)
{
    const struct gpu_request *gpu = gpu_request_for(member, pool->resource);

    if (gpu) {
        sharers->units += gpu->units;
        sharers->pods++;
        shared_usage_add(&sharers->usage, pool, member, gpu->units,
                         member->priority >= newcomer->priority);
    }
}

static bool overfills_memory(const struct sharers *sharers, const struct pool *pool,
                             const struct pod_request *request, int32_t units, int64_t neighbours)
{
    if (pool->mode != MODE_TIME_SLICED ||
        (request->gpu_memory == 0 && !sharers->usage.declares_memory)) {
        return false;
    }
    if (pool->device_memory == 0) {
        return neighbours > 0;
    }
    /* We cannot know which pods it would join, so assume the hungriest. */
    int64_t taken = min64(sharers->usage.memory,
                          saturating_multiply(sharers->usage.largest_memory, neighbours));
    return saturating_add(taken, pool_memory_used_by(pool, request, units)) > pool->device_memory;
}

static enum refusal check_sharers(const struct sharers *sharers, const struct pool *pool,
                                  const struct pod_request *request, int32_t units)
{
    int64_t neighbours = pool_neighbours(pool, sharers->units, sharers->pods, units);

    if (request->max_sharers > 0 && neighbours >= request->max_sharers) {
        return REFUSAL_TOO_MANY_SHARERS;
    }
    if (sharers->usage.max_sharers > 0 && neighbours >= sharers->usage.max_sharers) {
        return REFUSAL_NEIGHBOUR_LIMIT;
    }
    bool overfills = overfills_memory(sharers, pool, request, units, neighbours);
    return overfills ? REFUSAL_MEMORY_TAKEN : REFUSAL_NONE;
}

static enum refusal check_limits(const struct node_info *node, const struct pool *pool,
                                 const struct pod_request *request, int32_t units)
{
    const struct sharers all = {pool->used, pool->pods, pool->usage};
    struct sharers binding = {0};
    bool has_limits =
        pool->usage.declares_memory || pool->usage.max_sharers > 0 || request_has_limits(request);

    /* The pool's totals usually settle it, without a cache miss for each pod. */
    if (!has_limits || check_sharers(&all, pool, request, units) == REFUSAL_NONE) {
        return REFUSAL_NONE;
    }
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        if (holds_room_against(info, request)) {
            join(&binding, pool, info->request, request);
        }
    }
    return check_sharers(&binding, pool, request, units);
}

/* `better` are the modes that would serve the pod better than this pool's. */
static bool refuses_several(const struct filter_context *context, size_t request_index,
                            mode_set better)
{
    enum several_replicas setting = context->settings->several_replicas;

    return setting == SEVERAL_REPLICAS_AUTO ? context->unshared_elsewhere[request_index] & better
                                            : setting == SEVERAL_REPLICAS_REFUSE;
}

/* For a container that asks for several units. Under the single strategy a MIG instance has the
 * name of a card, so only a pod that says it accepts MIG is known to mean instances. */
static enum refusal check_several(const struct filter_context *context, const struct pool *pool,
                                  const struct pod_request *request, size_t request_index)
{
    /* HAMi gives a container that many different cards. */
    if (pool->is_foreign) {
        return request->gpus[request_index].container_units > pool->devices
                   ? REFUSAL_SEVERAL_REPLICAS
                   : REFUSAL_NONE;
    }
    if (!pool_is_shared(pool)) {
        bool is_unwitting = pool->mode == MODE_MIG && pool->falls_short && !request->wants_part;

        return is_unwitting && refuses_several(context, request_index, MODE_BIT(MODE_WHOLE))
                   ? REFUSAL_SEVERAL_INSTANCES
                   : REFUSAL_NONE;
    }
    if (pool->fails_several_replicas) {
        return REFUSAL_SEVERAL_REPLICAS_FAIL;
    }
    return refuses_several(context, request_index, MODES_ALL) ? REFUSAL_SEVERAL_REPLICAS
                                                              : REFUSAL_NONE;
}

/* A pod that can share its card with any others loses nothing by a neighbour that we cannot count.
 */
static bool minds_any_neighbour(const struct pod_request *request)
{
    return request_has_limits(request) || !(request->accept & MODES_SHARED);
}

static bool risks_a_need(const struct node_info *node, const struct pool *pool,
                         const struct pod_request *request)
{
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        if (is_earlier_pod(node, pool, info) && minds_any_neighbour(info->request)) {
            return true;
        }
    }
    return minds_any_neighbour(request);
}

static enum refusal check_request(const struct filter_context *context,
                                  const struct node_info *node, const struct pod_request *request,
                                  size_t index)
{
    const struct gpu_request *gpu = &request->gpus[index];
    const struct pool *pool = node ? node_pool(node, gpu->resource) : NULL;
    struct pool exclusive;

    /* A node or pool that we lack is newer than our watch, or is in slices that we cannot read. */
    bool is_unknown = !pool || (pool->mode == MODE_UNKNOWN && !pool->phantom);
    if (is_unknown && request_states_needs(request)) {
        return REFUSAL_MODE_UNKNOWN;
    }
    if (!pool) {
        return REFUSAL_NONE;
    }
    if (gpu->is_exclusive) {
        exclusive = *pool;
        exclusive.mode = pool_mode_for(pool, gpu);
        pool = &exclusive;
    }
    enum refusal refusal = filter_pool(pool, request->accept, pool_memory_needed(pool, request));
    if (refusal == REFUSAL_NONE && gpu->container_units > 1) {
        refusal = check_several(context, pool, request, index);
    }
    if (refusal == REFUSAL_NONE && pool->has_earlier_pods && risks_a_need(node, pool, request)) {
        refusal = REFUSAL_SHARING_CHANGED;
    }
    if (refusal != REFUSAL_NONE || !pool_is_shared(pool)) {
        return refusal;
    }
    return check_limits(node, pool, request, gpu->units);
}

/* Pods that name one claim all get its device, as if that were a pool of its own. */
static enum refusal check_shared_claim(const struct pool *pool, enum gpu_mode mode,
                                       struct pod_list others, const struct pod_request *request)
{
    struct pool device = *pool;
    struct sharers sharers = {0};

    device.mode = mode;
    device.devices = 1;
    device.replicas = device.capacity = device.allocatable = MAX_UNITS;
    FOR_EACH_POD(info, others) {
        join(&sharers, &device, info->request, request);
    }
    enum refusal refusal = filter_pool(&device, request->accept, 0);
    if (refusal == REFUSAL_NONE) {
        refusal = filter_pool(pool, MODES_ALL, request->gpu_memory);
    }
    return refusal != REFUSAL_NONE ? refusal : check_sharers(&sharers, &device, request, 1);
}

static enum refusal check_requests(const struct filter_context *context,
                                   const struct node_info *node, const struct pod_request *request)
{
    enum refusal refusal = REFUSAL_NONE;

    for (size_t i = 0; refusal == REFUSAL_NONE && i < request->gpu_count; i++) {
        refusal = check_request(context, node, request, i);
    }
    return refusal;
}

static enum refusal check_device(const struct node_info *node, const struct device *device,
                                 const struct pod_request *request)
{
    const struct pool *pool = device->resource ? node_pool(node, device->resource) : NULL;

    if (!pool) {
        return REFUSAL_MODE_UNKNOWN;
    }
    struct pool own = *pool;

    own.device_memory = device_memory(device);
    if (device->kind->is_shareable && !(request->accept & MODE_BIT(own.mode))) {
        own.mode = own.partitioned ? MODE_MIG : MODE_WHOLE; /* the claim may take all of it */
    }
    return filter_pool(&own, request->accept, request->gpu_memory);
}

/* We cannot tell which devices the claims would get, but one at least must meet the need. */
static enum refusal check_any_device(const struct node_info *node,
                                     const struct pod_request *request)
{
    const struct node_devices *devices = node && node->has_devices ? node->object->devices : NULL;
    enum refusal refusal = request->claims->has_gpus ? REFUSAL_MODE_UNKNOWN : REFUSAL_NONE;

    if (!request_states_needs(request)) {
        return REFUSAL_NONE;
    }
    for (size_t i = 0; devices && i < devices->count; i++) {
        refusal = check_device(node, devices->items[i], request);
        if (refusal == REFUSAL_NONE) {
            break;
        }
    }
    return refusal;
}

/* If the devices seem taken, our watch is behind. */
static enum refusal check_claims(const struct filter_context *context, const struct node_info *node,
                                 const struct pod_request *request)
{
    struct allocation allocation;
    enum allocation_result result = allocate(request->claims, node, &allocation);
    struct pod_request resolved = request_with(request, result, &allocation);
    enum gpu_mode mode = MODE_UNKNOWN;

    if (result == ALLOCATION_UNKNOWN || resolved.gpu_count == 0) {
        return check_any_device(node, request);
    }
    if (allocation.has_mig_parent) {
        return REFUSAL_PHANTOM_DEVICES;
    }
    /* The instances of dynamic MIG differ in size, so their pool does not tell. */
    if (allocation.least_partition_memory > 0) {
        if (request->gpu_memory > allocation.least_partition_memory) {
            return REFUSAL_DEVICE_TOO_SMALL;
        }
        resolved.gpu_memory = resolved.gpu_count == 1 ? 0 : resolved.gpu_memory;
    }
    struct pod_list others = claim_sharers(node, request, &mode);
    const struct pool *pool = node_pool(node, resolved.gpus[0].resource);
    enum refusal refusal = mode != MODE_UNKNOWN && pool
                               ? check_shared_claim(pool, mode, others, &resolved)
                               : check_requests(context, node, &resolved);
    pod_list_free(&others);
    return refusal;
}

/* Nothing can refuse a claim that states no need, on a node whose devices nobody shares. */
static bool needs_no_check(const struct node_info *node, const struct pod_request *request)
{
    return node->only_kind && request->claims->is_simple && request->gpus[0].is_claimed &&
           request->accept == MODES_ALL && request->gpu_memory == 0;
}

enum refusal filter_node(const struct filter_context *context, const struct node_info *node,
                         const struct pod_request *request)
{
    enum refusal refusal = request->fault;

    if (refusal == REFUSAL_NONE && request->gpu_count > 0 && node) {
        refusal = node->refusal;
    }
    if (refusal == REFUSAL_NONE && node && request_claims_gpus(request)) {
        refusal =
            needs_no_check(node, request) ? REFUSAL_NONE : check_claims(context, node, request);
    } else if (refusal == REFUSAL_NONE && request_has_only_unread_claims(request)) {
        refusal = check_any_device(node, request);
    } else if (refusal == REFUSAL_NONE) {
        refusal = check_requests(context, node, request);
    }
    if (refusal == REFUSAL_NONE && request->gpu_count > 0 && node && context->pod &&
        node_is_held_against(node, context->pod, context->now)) {
        return REFUSAL_HELD;
    }
    return refusal;
}

bool filter_looks_elsewhere(const struct node_info *node, const struct pod_request *request)
{
    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct gpu_request *gpu = &request->gpus[i];
        const struct pool *pool = gpu->container_units > 1 ? node_pool(node, gpu->resource) : NULL;

        if (pool && (pool_is_shared(pool) || pool->falls_short)) {
            return true;
        }
    }
    return false;
}

/* It stops at whole GPUs, as nothing is better. */
static mode_set find_unshared(const struct snapshot *snapshot, const struct shape *shape)
{
    mode_set modes = 0;

    FOR_EACH_NODE(node, snapshot) {
        const struct pool *pool = node_pool(node, shape->resource);

        if (pool && (pool->mode == MODE_WHOLE || pool->mode == MODE_MIG) &&
            !(modes & MODE_BIT(pool->mode)) && node->refusal == REFUSAL_NONE &&
            shape_suits_node(shape, node)) {
            modes |= MODE_BIT(pool->mode);
        }
        if (modes & MODE_BIT(MODE_WHOLE)) {
            break;
        }
    }
    return modes;
}

struct filter_context filter_context_for(const struct snapshot *snapshot, const struct pod *pod,
                                         const struct pod_request *request)
{
    struct filter_context context = {snapshot->settings, pod, .now = snapshot->now};

    for (size_t i = 0; i < request->gpu_count; i++) {
        if (request->gpus[i].container_units > 1) {
            struct shape shape = shape_of(request);

            shape.resource = request->gpus[i].resource;
            shape.units = request->gpus[i].units;
            context.unshared_elsewhere[i] = find_unshared(snapshot, &shape);
        }
    }
    return context;
}
