#include "policy/filter.h"

#include "policy/quantity.h"

/* The pods on a shared pool, as far as limits are concerned. */
struct crowd {
    int64_t units;
    int64_t pods;
    struct claims claims;
};

int64_t pool_memory_claim(const struct pool *pool, const struct demand *demand, int32_t units)
{
    if (demand->gpu_memory > 0) {
        return demand->gpu_memory;
    }
    return pool->device_memory / pool->replicas * min64(units, pool->replicas);
}

static void join(struct crowd *crowd, const struct pool *pool, const struct demand *member,
                 const struct demand *newcomer)
{
    const struct gpu_request *request = demand_request(member, pool->resource);

    if (request) {
        crowd->units += request->units;
        crowd->pods++;
        claims_add(&crowd->claims, pool, member, request->units,
                   member->priority >= newcomer->priority);
    }
}

static bool overfills_memory(const struct crowd *crowd, const struct pool *pool,
                             const struct demand *demand, int32_t units, int64_t neighbours)
{
    if (pool->mode != MODE_TIME_SLICED ||
        (demand->gpu_memory == 0 && !crowd->claims.declares_memory)) {
        return false;
    }
    if (pool->device_memory == 0) {
        return neighbours > 0;
    }
    /* We cannot know which pods it would join, so assume the hungriest. */
    int64_t taken =
        min64(crowd->claims.memory, saturating_multiply(crowd->claims.largest_memory, neighbours));
    return saturating_add(taken, pool_memory_claim(pool, demand, units)) > pool->device_memory;
}

static enum refusal check_crowd(const struct crowd *crowd, const struct pool *pool,
                                const struct demand *demand, int32_t units)
{
    int64_t neighbours = pool_neighbours(pool, crowd->units, crowd->pods, units);

    if (demand->max_sharers > 0 && neighbours >= demand->max_sharers) {
        return REFUSAL_TOO_MANY_SHARERS;
    }
    if (crowd->claims.max_sharers > 0 && neighbours >= crowd->claims.max_sharers) {
        return REFUSAL_NEIGHBOUR_LIMIT;
    }
    bool overfills = overfills_memory(crowd, pool, demand, units, neighbours);
    return overfills ? REFUSAL_MEMORY_TAKEN : REFUSAL_NONE;
}

/* As in kube-scheduler, a nomination holds room only against pods of no higher priority. */
static bool is_surely_there(const struct tenant *tenant, const struct demand *newcomer)
{
    if (tenant->standing == STANDING_NOMINATED) {
        return tenant->demand->priority >= newcomer->priority;
    }
    return tenant->standing != STANDING_GUESSED;
}

static bool is_at_stake(const struct filter_context *context, const struct node *node,
                        const struct pool *pool, const struct demand *demand, int32_t units,
                        struct crowd crowd)
{
    bool breaks_a_limit = check_crowd(&crowd, pool, demand, units) != REFUSAL_NONE;

    /* Hundreds are in flight during a relist, and more of them never mend a limit. */
    for (size_t i = 0; !breaks_a_limit && i < context->in_flight_count; i++) {
        if (node_set_has(context->in_flight[i].offered, node)) {
            join(&crowd, pool, context->in_flight[i].demand, demand);
            breaks_a_limit = check_crowd(&crowd, pool, demand, units) != REFUSAL_NONE;
        }
    }
    return breaks_a_limit;
}

/* A limit must not rest on a guess. So the pod has to fit beside those that are surely here, and
 * still fit if every pod in flight that could land here did. */
static enum refusal check_limits(const struct filter_context *context, const struct node *node,
                                 const struct pool *pool, const struct demand *demand,
                                 int32_t units)
{
    struct crowd at_most = {pool->used, pool->pods, pool->claims};
    struct crowd sure = {0};
    bool has_limits = pool->claims.declares_memory || pool->claims.max_sharers > 0 ||
                      demand_has_limits(demand) || context->in_flight_has_limits;

    /* The pool's totals usually settle it, without a cache miss for each tenant. */
    if (!has_limits || !is_at_stake(context, node, pool, demand, units, at_most)) {
        return REFUSAL_NONE;
    }
    for (const struct tenant *tenant = node->tenants; tenant; tenant = tenant->next) {
        if (is_surely_there(tenant, demand)) {
            join(&sure, pool, tenant->demand, demand);
        }
    }
    enum refusal refusal = check_crowd(&sure, pool, demand, units);
    if (refusal == REFUSAL_NONE && is_at_stake(context, node, pool, demand, units, sure)) {
        return REFUSAL_UNSETTLED;
    }
    return refusal;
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
                                  const struct demand *demand, size_t request_index)
{
    if (!pool_is_shared(pool)) {
        bool is_unwitting = pool->mode == MODE_MIG && pool->falls_short && !demand->wants_part;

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

enum refusal filter_pool(const struct pool *pool, mode_set accept, int64_t gpu_memory)
{
    if (pool->phantom) {
        return REFUSAL_PHANTOM_DEVICES;
    }
    if (pool->mode == MODE_UNKNOWN) {
        return accept == MODES_ALL && gpu_memory == 0 ? REFUSAL_NONE : REFUSAL_MODE_UNKNOWN;
    }
    if (!(accept & MODE_BIT(pool->mode))) {
        return (enum refusal)(REFUSAL_MODE_WHOLE + pool->mode);
    }
    if (gpu_memory > pool_usable_memory(pool)) {
        return pool->device_memory == 0 ? REFUSAL_MEMORY_UNKNOWN : REFUSAL_DEVICE_TOO_SMALL;
    }
    return REFUSAL_NONE;
}

static enum refusal check_request(const struct filter_context *context, const struct node *node,
                                  const struct demand *demand, size_t index)
{
    const struct gpu_request *request = &demand->gpus[index];
    const struct pool *pool = node ? node_pool(node, request->resource) : NULL;

    /* A node or pool that we lack is newer than our watch, or is served through DRA. */
    if (!pool || (pool->mode == MODE_UNKNOWN && !pool->phantom)) {
        bool has_needs = demand->accept != MODES_ALL || demand_has_limits(demand);
        return has_needs ? REFUSAL_MODE_UNKNOWN : REFUSAL_NONE;
    }
    enum refusal refusal = filter_pool(pool, demand->accept, pool_memory_needed(pool, demand));
    if (refusal == REFUSAL_NONE && request->container_units > 1) {
        refusal = check_several(context, pool, demand, index);
    }
    if (refusal != REFUSAL_NONE || !pool_is_shared(pool)) {
        return refusal;
    }
    return check_limits(context, node, pool, demand, request->units);
}

enum refusal filter_node(const struct filter_context *context, const struct node *node,
                         const struct demand *demand)
{
    enum refusal refusal = demand->fault;

    if (refusal == REFUSAL_NONE && demand->gpu_count > 0 && node) {
        refusal = node->hold;
    }
    for (size_t i = 0; refusal == REFUSAL_NONE && i < demand->gpu_count; i++) {
        refusal = check_request(context, node, demand, i);
    }
    return refusal;
}

mode_set node_offers_unshared(const struct node *node, const struct demand *demand,
                              const struct gpu_request *request)
{
    const struct pool *pool = node_pool(node, request->resource);
    const struct load usable = node_usable(node);
    bool offers = pool && node->hold == REFUSAL_NONE &&
                  (pool->mode == MODE_WHOLE || pool->mode == MODE_MIG) &&
                  pool->allocatable >= request->units && usable.cpu_milli >= demand->cpu_milli &&
                  usable.memory_bytes >= demand->memory_bytes &&
                  filter_pool(pool, demand->accept, demand->gpu_memory) == REFUSAL_NONE &&
                  node_excludes(node->object, demand->constraints) == EXCLUSION_NONE;

    return (mode_set)(offers ? MODE_BIT(pool->mode) : 0);
}
