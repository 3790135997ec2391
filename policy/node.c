/* A node's load. */
#include "policy/node.h"

#include "policy/filter.h"
#include "policy/model/affinity.h"
#include "policy/quantity.h"

void claims_add(struct claims *claims, const struct pool *pool, const struct demand *demand,
                int32_t units, bool binds)
{
    int64_t memory = pool_memory_claim(pool, demand, units);
    int32_t limit = binds ? demand->max_sharers : 0;

    claims->memory = saturating_add(claims->memory, memory);
    claims->largest_memory = max64(claims->largest_memory, memory);
    claims->declares_memory |= demand->gpu_memory > 0;
    if (limit > 0 && (claims->max_sharers == 0 || limit < claims->max_sharers)) {
        claims->max_sharers = limit;
    }
}

static void count_pod(struct node *node, const struct pod_traits *traits,
                      struct workload_filter *filter)
{
    uint64_t workload = traits->workload.id;

    node->pods++;
    node->passing_pods += traits->workload.kind != WORKLOAD_DAEMON;
    filter->words[workload_word(workload)] |= workload_bits(workload);
    node->has_pod_affinity |= traits->affinity && traits->affinity->pod_term_count > 0;
    for (size_t i = 0; traits->packs_replicas && i < node->pool_count; i++) {
        node->pools[i].plugin_packs = true;
    }
}

void node_charge(struct node *node, const struct demand *demand)
{
    node->cpu_used = saturating_add(node->cpu_used, demand->cpu_milli);
    node->memory_used = saturating_add(node->memory_used, demand->memory_bytes);
    if (demand->is_daemon) {
        struct load *daemons = &node->daemon_load;

        daemons->cpu_milli = saturating_add(daemons->cpu_milli, demand->cpu_milli);
        daemons->memory_bytes = saturating_add(daemons->memory_bytes, demand->memory_bytes);
    }
    count_pod(node, demand->traits,
              demand->gpu_count > 0 ? &node->gpu_workloads : &node->other_workloads);
    for (size_t i = 0; i < node->pool_count; i++) {
        struct pool *pool = &node->pools[i];
        const struct gpu_request *request = demand_request(demand, pool->resource);

        if (request) {
            pool->used = (int32_t)min64((int64_t)pool->used + request->units, MAX_UNITS);
            pool->pods++;
            claims_add(&pool->claims, pool, demand, request->units, true);
        }
    }
}

void node_seat(struct node *node, const struct tenant *tenants)
{
    node->tenants = tenants;
    node->cpu_used = node->background.load.cpu_milli;
    node->memory_used = node->background.load.memory_bytes;
    node->daemon_load = node->background.daemon_load;
    node->pods = 0;
    node->passing_pods = 0;
    node->has_pod_affinity = false;
    node->gpu_workloads = (struct workload_filter){0};
    node->other_workloads = (struct workload_filter){0};
    for (size_t i = 0; i < node->pool_count; i++) {
        node->pools[i].used = 0;
        node->pools[i].pods = 0;
        node->pools[i].claims = (struct claims){0};
        node->pools[i].plugin_packs = false;
    }
    for (size_t i = 0; i < node->background.count; i++) {
        count_pod(node, node->background.traits[i], &node->other_workloads);
    }
    for (const struct tenant *tenant = tenants; tenant; tenant = tenant->next) {
        node_charge(node, tenant->demand);
    }
}

/* A request of zero fits even an overcommitted node. */
static bool fits(int64_t wanted, int64_t total, int64_t used)
{
    return wanted == 0 || wanted <= total - used;
}

bool node_has_room(const struct node *node, const struct demand *demand)
{
    for (size_t i = 0; i < demand->gpu_count; i++) {
        const struct pool *pool = node_pool(node, demand->gpus[i].resource);

        if (!pool || pool_free(pool) < demand->gpus[i].units) {
            return false;
        }
    }
    return fits(demand->cpu_milli, node->cpu_milli, node->cpu_used) &&
           fits(demand->memory_bytes, node->memory_bytes, node->memory_used) &&
           node->pods < node->pod_limit;
}

static int64_t times_it_fits(int64_t wanted, int64_t total, int64_t used)
{
    return wanted == 0 ? INT64_MAX : max64(total - used, 0) / wanted;
}

int64_t node_room_for(const struct node *node, const struct demand *demand)
{
    int64_t room = times_it_fits(1, node->pod_limit, node->pods);

    for (size_t i = 0; i < demand->gpu_count; i++) {
        const struct pool *pool = node_pool(node, demand->gpus[i].resource);

        room = min64(room, pool ? pool_free(pool) / demand->gpus[i].units : 0);
    }
    room = min64(room, times_it_fits(demand->cpu_milli, node->cpu_milli, node->cpu_used));
    return min64(room, times_it_fits(demand->memory_bytes, node->memory_bytes, node->memory_used));
}

struct load node_usable(const struct node *node)
{
    return (struct load){max64(node->cpu_milli - node->daemon_load.cpu_milli, 0),
                         max64(node->memory_bytes - node->daemon_load.memory_bytes, 0)};
}

double node_free_cards(const struct node *node)
{
    double cards = 0;

    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];
        cards += pool->phantom ? 0 : pool_free(pool) * pool->unit_share;
    }
    return cards;
}

int64_t pool_usable_memory(const struct pool *pool)
{
    return pool->mode == MODE_MPS ? pool->device_memory / pool->replicas : pool->device_memory;
}

int64_t pool_memory_needed(const struct pool *pool, const struct demand *demand)
{
    if (pool->mode != MODE_MPS || !pool->memory_adds_up || demand->gpu_memory == 0) {
        return demand->gpu_memory;
    }
    int64_t units = demand_request(demand, pool->resource)->container_units;
    return (demand->gpu_memory - 1) / max64(units, 1) + 1;
}

int64_t pool_neighbours(const struct pool *pool, int64_t used, int64_t pods, int64_t units)
{
    /* A fault marks only one replica unhealthy, so each missing one may be a dead device. */
    int64_t healthy = max64(pool->devices - (pool->capacity - pool->allocatable), 1);

    /* Each replica comes from the least used device, which holds no more than the mean. */
    int64_t replicas_beside = (used + units - 1) / healthy;

    if (pool_allocation(pool) != ALLOCATION_DISTRIBUTED) {
        replicas_beside = used;
    }
    return min64(min64(replicas_beside, pods), pool->replicas - 1);
}
