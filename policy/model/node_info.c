/* A node's load. */
#include "policy/model/node_info.h"

#include "policy/gpu/filter.h"
#include "policy/model/affinity.h"
#include "policy/model/quantity.h"

void shared_usage_add(struct shared_usage *usage, const struct pool *pool,
                      const struct pod_request *request, int32_t units, bool binds)
{
    int64_t memory = pool_memory_used_by(pool, request, units);
    int32_t limit = binds ? request->max_sharers : 0;

    usage->memory = saturating_add(usage->memory, memory);
    usage->largest_memory = max64(usage->largest_memory, memory);
    usage->declares_memory |= request->gpu_memory > 0;
    if (limit > 0 && (usage->max_sharers == 0 || limit < usage->max_sharers)) {
        usage->max_sharers = limit;
    }
}

static void count_pod(struct node_info *node, const struct pod_traits *traits,
                      struct workload_filter *filter)
{
    uint64_t workload = traits->workload.id;

    node->pods++;
    node->non_daemon_pods += traits->workload.kind != WORKLOAD_DAEMON;
    filter->words[workload_word(workload)] |= workload_bits(workload);
    node->has_pod_affinity |= traits->affinity && traits->affinity->pod_term_count > 0;
    for (size_t i = 0; traits->packs_replicas && i < node->pool_count; i++) {
        node->pools[i].plugin_packs = true;
    }
}

void node_add_pod(struct node_info *node, const struct pod_request *request)
{
    node->cpu_used = saturating_add(node->cpu_used, request->cpu_milli);
    node->memory_used = saturating_add(node->memory_used, request->memory_bytes);
    if (request->is_daemon) {
        struct load *daemons = &node->daemon_load;

        daemons->cpu_milli = saturating_add(daemons->cpu_milli, request->cpu_milli);
        daemons->memory_bytes = saturating_add(daemons->memory_bytes, request->memory_bytes);
    }
    count_pod(node, request->traits,
              request->gpu_count > 0 ? &node->gpu_workloads : &node->other_workloads);
    for (size_t i = 0; i < node->pool_count; i++) {
        struct pool *pool = &node->pools[i];
        const struct gpu_request *gpu = gpu_request_for(request, pool->resource);

        if (gpu) {
            pool->used = (int32_t)min64((int64_t)pool->used + gpu->units, MAX_UNITS);
            pool->pods++;
            shared_usage_add(&pool->usage, pool, request, gpu->units, true);
        }
    }
}

void node_set_pods(struct node_info *node, const struct pod_info *infos)
{
    node->infos = infos;
    node->cpu_used = node->background.load.cpu_milli;
    node->memory_used = node->background.load.memory_bytes;
    node->daemon_load = node->background.daemon_load;
    node->pods = 0;
    node->non_daemon_pods = 0;
    node->has_pod_affinity = false;
    node->gpu_workloads = (struct workload_filter){0};
    node->other_workloads = (struct workload_filter){0};
    for (size_t i = 0; i < node->pool_count; i++) {
        node->pools[i].used = 0;
        node->pools[i].pods = 0;
        node->pools[i].usage = (struct shared_usage){0};
        node->pools[i].plugin_packs = false;
    }
    for (size_t i = 0; i < node->background.count; i++) {
        count_pod(node, node->background.traits[i], &node->other_workloads);
    }
    for (const struct pod_info *info = infos; info; info = info->next) {
        node_add_pod(node, info->request);
    }
}

/* A request of zero fits even an overcommitted node. */
static bool fits(int64_t wanted, int64_t total, int64_t used)
{
    return wanted == 0 || wanted <= total - used;
}

bool node_has_room(const struct node_info *node, const struct pod_request *request)
{
    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        if (!pool || pool_free(pool) < request->gpus[i].units) {
            return false;
        }
    }
    return fits(request->cpu_milli, node->cpu_milli, node->cpu_used) &&
           fits(request->memory_bytes, node->memory_bytes, node->memory_used) &&
           node->pods < node->pod_limit;
}

static int64_t times_it_fits(int64_t wanted, int64_t total, int64_t used)
{
    return wanted == 0 ? INT64_MAX : max64(total - used, 0) / wanted;
}

int64_t node_room_for(const struct node_info *node, const struct pod_request *request)
{
    int64_t room = times_it_fits(1, node->pod_limit, node->pods);

    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        room = min64(room, pool ? pool_free(pool) / request->gpus[i].units : 0);
    }
    room = min64(room, times_it_fits(request->cpu_milli, node->cpu_milli, node->cpu_used));
    return min64(room, times_it_fits(request->memory_bytes, node->memory_bytes, node->memory_used));
}

struct load node_usable(const struct node_info *node)
{
    return (struct load){max64(node->cpu_milli - node->daemon_load.cpu_milli, 0),
                         max64(node->memory_bytes - node->daemon_load.memory_bytes, 0)};
}

double node_free_cards(const struct node_info *node)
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

int64_t pool_memory_needed(const struct pool *pool, const struct pod_request *request)
{
    if (pool->mode != MODE_MPS || !pool->memory_adds_up || request->gpu_memory == 0) {
        return request->gpu_memory;
    }
    int64_t units = gpu_request_for(request, pool->resource)->container_units;
    return (request->gpu_memory - 1) / max64(units, 1) + 1;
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
