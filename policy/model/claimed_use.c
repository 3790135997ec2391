/* What claims come to in the counts of a node's pools. */
#include "device_use.h"

static struct pool *pool_named(struct node_info *node, const char *resource)
{
    return resource ? (struct pool *)node_pool(node, resource) : NULL;
}

static struct pool *pool_shared_or_not(struct node_info *node, const char *plain,
                                       const char *shared)
{
    return pool_named(node, node_pool(node, plain) ? plain : shared);
}

static bool has_untainted_partition(const struct node_devices *devices, uint64_t counter_set)
{
    for (size_t i = 0; i < devices->count; i++) {
        const struct device *device = devices->items[i];

        if (device->counter_set == counter_set && device->taint_count == 0 &&
            device_is_partition(device)) {
            return true;
        }
    }
    return false;
}

static void count_whole_cards(struct pool *whole, const struct device_use *use)
{
    whole->capacity = whole->allocatable = 0;
    for (size_t i = 0; i < use->devices->count; i++) {
        const struct device *device = use->devices->items[i];

        if (!device->is_mig_parent && !device->is_listed_twice &&
            same_text(device->resource, whole->resource) &&
            !is_partitioned(use, device->counter_set, use->pick_count)) {
            whole->capacity += device->units;
            whole->allocatable += device->taint_count == 0 ? device->units : 0;
        }
    }
}

/* A card that is partitioned leaves the whole ones, and its slices join the partitions. */
static void count_partitioned_cards(struct node_info *node, const struct device_use *use)
{
    const struct node_devices *devices = use->devices;
    struct pool *whole =
        pool_shared_or_not(node, WHOLE_CARD_RESOURCE, WHOLE_CARD_RESOURCE SHARED_SUFFIX);
    struct pool *slices =
        pool_shared_or_not(node, DYNAMIC_MIG_RESOURCE, DYNAMIC_MIG_RESOURCE SHARED_SUFFIX);

    if (!slices) {
        return;
    }
    slices->capacity = slices->allocatable = 0;
    for (size_t i = 0; i < devices->card_count; i++) {
        const struct partitionable_card *card = &devices->cards[i];
        const int32_t units = card->slices * slices->replicas;

        if (!card->is_offered_whole || is_partitioned(use, card->counter_set, use->pick_count)) {
            slices->capacity += units;
            slices->allocatable += has_untainted_partition(devices, card->counter_set) ? units : 0;
        }
    }
    if (whole) {
        count_whole_cards(whole, use);
    }
}

/* A tainted device is not among the allocatable ones, so its use takes none of them. */
void count_claimed_devices(struct node_info *node)
{
    struct device_use use = device_use_begin(node->object->devices);

    take_for_pods(&use, node);
    for (size_t i = 0; i < use.pick_count; i++) {
        const struct device *device = use.devices->items[use.picks[i].index];
        struct pool *pool = pool_named(node, device->resource);

        if (pool && use.picks[i].index < use.devices->count && device->taint_count == 0 &&
            !device->is_mig_parent && !use.picks[i].claim->is_for_request) {
            pool->used =
                (int32_t)min64((int64_t)pool->used + pick_units(&use, &use.picks[i]), MAX_UNITS);
        }
    }
    count_partitioned_cards(node, &use);
    device_use_end(&use);
}

void visit_holders(const struct node_info *node, holder_visitor *visit, void *context)
{
    struct device_use use = device_use_begin(node->object->devices);

    take_for_pods(&use, node);
    for (size_t i = 0; i < use.pick_count; i++) {
        const struct pick *pick = &use.picks[i];

        for (size_t pod = 0; pick->index < use.devices->count && pod < node->pods.count; pod++) {
            const struct pod_info *info = node->pods.items[pod];

            if (pod == pick->pod || find_claim(info->request->claims, pick->claim->key)) {
                visit(context, pick->index, info);
            }
        }
    }
    device_use_end(&use);
}

struct pod_request request_with(const struct pod_request *request, enum allocation_result result,
                                const struct allocation *allocation)
{
    struct pod_request resolved = *request;

    if (result == ALLOCATED) {
        request_set_claimed(&resolved, allocation->gpus, allocation->gpu_count);
        resolved.fallbacks = allocation->fallbacks;
        resolved.opened_cards = allocation->opened_cards;
    }
    return resolved;
}

enum allocation_result request_on_node(const struct pod_request *request,
                                       const struct node_info *node, struct pod_request *resolved)
{
    struct allocation allocation;
    enum allocation_result result = allocate(request->claims, node, &allocation);

    *resolved = request_with(request, result, &allocation);
    return result;
}
