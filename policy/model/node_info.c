/* A node's load is summed afresh whenever a pod leaves, never adjusted, so it cannot drift. */
#include "policy/model/node_info.h"

#include "policy/model/affinity.h"
#include "policy/model/allocator.h"
#include "policy/model/memory.h"

void pod_list_add(struct pod_list *list, const struct pod_info *info)
{
    if (list->count == list->capacity) {
        list->capacity += list->capacity / 4 + 8;
        list->items = xreallocarray((void *)list->items, list->capacity, sizeof(void *));
    }
    list->items[list->count++] = info;
}

struct pod_list pod_list_copy(const struct pod_list *list)
{
    struct pod_list copy = {.count = list->count, .capacity = list->count + 1};

    copy.items = xreallocarray(NULL, copy.capacity, sizeof(void *));
    for (size_t i = 0; i < list->count; i++) {
        copy.items[i] = list->items[i];
    }
    return copy;
}

void pod_list_free(struct pod_list *list)
{
    free((void *)list->items);
    *list = (struct pod_list){0};
}

int64_t pool_memory_used_by(const struct pool *pool, const struct pod_request *request,
                            int32_t units)
{
    if (request->gpu_memory > 0) {
        return request->gpu_memory;
    }
    return pool->device_memory / pool->replicas * min64(units, pool->replicas);
}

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

static void add_load(struct node_info *node, const struct pod_request *request)
{
    struct load *daemons = &node->daemon_load;

    node->pod_slots--;
    node->non_daemon_pods += !request->is_daemon;
    node->gpu_pod_count += request->gpu_count > 0;
    node->pods_without_cpu += request->cpu_milli == 0;
    node->pods_without_memory += request->memory_bytes == 0;
    node->cpu_used = saturating_add(node->cpu_used, request->cpu_milli);
    node->memory_used = saturating_add(node->memory_used, request->memory_bytes);
    node->ephemeral_used = saturating_add(node->ephemeral_used, request->ephemeral_bytes);
    if (request->is_daemon) {
        daemons->cpu_milli = saturating_add(daemons->cpu_milli, request->cpu_milli);
        daemons->memory_bytes = saturating_add(daemons->memory_bytes, request->memory_bytes);
    }
}

static void add_to_pool(struct pool *pool, const struct pod_request *request)
{
    const struct gpu_request *gpu = gpu_request_for(request, pool->resource);

    pool->plugin_packs |= request->traits->packs_replicas;
    if (gpu) {
        pool->used =
            (int32_t)min64((int64_t)pool->used + (gpu->is_claimed ? 0 : gpu->units), MAX_UNITS);
        pool->pods++;
        shared_usage_add(&pool->usage, pool, request, gpu->units, true);
    }
}

bool are_renamed_twins(const char *resource, const char *other)
{
    size_t common = 0;

    while (resource[common] && resource[common] == other[common]) {
        common++;
    }
    return (!resource[common] && same_text(other + common, SHARED_SUFFIX)) ||
           (!other[common] && same_text(resource + common, SHARED_SUFFIX));
}

/* Sharing multiplies a resource's capacity. Another number of replicas keeps their names, so the
 * kubelet still knows who holds those. */
static bool was_shared_otherwise(const struct pool *pool, const struct pod_info *info)
{
    const int32_t start_capacity = info->start_capacity;
    const struct held_device *held = info->pod->device_count > 0 ? info->pod->devices : NULL;

    if (held && held->replicas > 0 && pool->mode == MODE_WHOLE &&
        same_text(held->resource, pool->resource)) {
        return true;
    }
    if (start_capacity == 0 || start_capacity == pool->capacity || pool->capacity == 0) {
        return false;
    }
    if (pool_is_shared(pool)) {
        return start_capacity == pool->devices;
    }
    return start_capacity % pool->capacity == 0 ||
           (pool->inconsistent && pool->capacity % start_capacity == 0);
}

bool is_earlier_pod(const struct node_info *node, const struct pool *pool,
                    const struct pod_info *info)
{
    const struct gpu_request *gpu = info->request->gpus;

    if (info->request->gpu_count == 0 || gpu->is_claimed || pool->takes_only_claims ||
        info->state != BINDING_BOUND) {
        return false;
    }
    bool is_earlier =
        same_text(gpu->resource, pool->resource)
            ? was_shared_otherwise(pool, info)
            : are_renamed_twins(gpu->resource, pool->resource) && !node_pool(node, gpu->resource);

    /* A plan may have moved it here from its own node. */
    return is_earlier && same_text(info->pod->node_name, node->object->name);
}

int64_t pod_start_on(const struct node_info *node, const struct pod_info *info)
{
    const struct pod *pod = info->pod;
    const bool is_here = info->state == BINDING_BOUND && node->object &&
                         same_text(pod->node_name, node->object->name);

    return is_here && (pod->is_admitted || pod->started == 0) ? pod->started : INT64_MAX;
}

static void note_start(struct node_info *node, const struct pod_info *info)
{
    if (info->request->gpu_count > 0) {
        node->last_gpu_start = max64(node->last_gpu_start, pod_start_on(node, info));
    }
    if (info->request->gpu_count == 0 || info->request->is_daemon || info->state != BINDING_BOUND) {
        return;
    }
    int64_t started = info->pod->started;

    if (started > 0 && (node->first_gpu_start == 0 || started < node->first_gpu_start)) {
        node->first_gpu_start = started;
    }
}

static void add_to_totals(struct node_info *node, const struct pod_info *info)
{
    const struct pod_request *request = info->request;
    const struct affinity *affinity = request->traits->affinity;
    struct workload_filter *filter =
        request->gpu_count > 0 ? &node->gpu_workloads : &node->other_workloads;

    add_load(node, request);
    note_start(node, info);
    filter->words[workload_word(request->workload)] |= workload_bits(request->workload);
    node->has_nominated_pods |= info->state == BINDING_NOMINATED;
    node->has_release_notes |= request->traits->has_release_note;
    if (affinity) {
        node->has_pod_affinity |= affinity->pod_term_count > 0;
        node->has_required_anti_affinity |=
            affinity->has_required_anti_affinity || affinity->is_unread;
    }
    for (size_t i = 0; i < node->pool_count; i++) {
        add_to_pool(&node->pools[i], request);
        node->pools[i].has_earlier_pods |= is_earlier_pod(node, &node->pools[i], info);
    }
}

static void sum_totals(struct node_info *node)
{
    node->pod_slots = node->object ? node->object->pod_limit : 0;
    node->non_daemon_pods = node->cpu_used = node->memory_used = node->ephemeral_used = 0;
    node->gpu_pod_count = 0;
    node->first_gpu_start = node->last_gpu_start = 0;
    node->pods_without_cpu = node->pods_without_memory = 0;
    node->daemon_load = (struct load){0};
    node->gpu_workloads = node->other_workloads = (struct workload_filter){0};
    node->has_release_notes = false;
    node->has_nominated_pods = node->has_pod_affinity = node->has_required_anti_affinity = false;
    for (size_t i = 0; i < node->pool_count; i++) {
        node->pools[i].used = node->pools[i].pods = 0;
        node->pools[i].usage = (struct shared_usage){0};
        node->pools[i].plugin_packs = node->pools[i].has_earlier_pods = false;
    }
    FOR_EACH_POD(info, node->pods) {
        add_to_totals(node, info);
    }
    if (node->has_devices) {
        count_claimed_devices(node);
    }
}

struct node_info *node_new(size_t pools)
{
    return xcalloc(1, sizeof(struct node_info) + pools * sizeof(struct pool));
}

/* Another thread may be counting references, so that one field is not read. */
struct node_info *node_copy(const struct node_info *node)
{
    const size_t rest = sizeof node->references;
    struct node_info *copy = node_new(node->pool_count);

    memcpy((char *)copy + rest, (const char *)node + rest,
           sizeof *node - rest + node->pool_count * sizeof *node->pools);
    copy->pods = pod_list_copy(&node->pods);
    return copy;
}

void node_free(struct node_info *node)
{
    if (node) {
        pod_list_free(&node->pods);
        free(node);
    }
}

void node_add_pod(struct node_info *node, const struct pod_info *info)
{
    struct pod_list *pods = &node->pods;

    pod_list_add(pods, info);
    if (info->request->gpu_count > 0) {
        pods->items[pods->count - 1] = pods->items[node->gpu_pod_count];
        pods->items[node->gpu_pod_count] = info;
    }
    if (info->request->claims && node->has_devices) {
        sum_totals(node);
    } else {
        add_to_totals(node, info);
    }
}

void node_remove_pods(struct node_info *node, pod_test *leaves, const void *context)
{
    size_t kept = 0;

    FOR_EACH_POD(info, node->pods) {
        if (leaves && !leaves(info, context)) {
            node->pods.items[kept++] = info;
        }
    }
    node->pods.count = kept;
    sum_totals(node);
}

static bool is_same_pod(const struct pod_info *info, const void *other)
{
    return info == other;
}

void node_remove_pod(struct node_info *node, const struct pod_info *info)
{
    node_remove_pods(node, is_same_pod, info);
}

void node_inherit(struct node_info *node, const struct node_info *before)
{
    node->position = before->position;
    node->serial = before->serial;
    node->rejections = before->rejections;
    node->pods = pod_list_copy(&before->pods);
    sum_totals(node);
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
