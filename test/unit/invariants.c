#include "invariants.h"

#include "../../extender/cache/store_state.h"
#include "../../extender/cycle/attempt.h"
#include "policy/model/allocator.h"

static int64_t units_held(const struct node_info *node, const char *resource)
{
    int64_t units = 0;

    FOR_EACH_POD(info, node->pods) {
        const struct gpu_request *gpu = gpu_request_for(info->request, resource);

        units += gpu && !gpu->is_claimed ? gpu->units : 0;
    }
    return units;
}

/* Claims count by their devices, which pods may share, so they are counted afresh on a copy. */
static int64_t units_claimed(const struct node_info *node, size_t pool)
{
    if (!node->has_devices) {
        return 0;
    }
    struct node_info *copy = node_copy(node);

    copy->pools[pool].used = 0;
    count_claimed_devices(copy);
    int64_t units = copy->pools[pool].used;
    node_free(copy);
    return units;
}

static const char *node_fault(const struct node_info *node)
{
    struct load load = {0};

    for (size_t i = 0; i < node->pods.count; i++) {
        const struct pod_request *request = node->pods.items[i]->request;

        load.cpu_milli = saturating_add(load.cpu_milli, request->cpu_milli);
        load.memory_bytes = saturating_add(load.memory_bytes, request->memory_bytes);
        if ((request->gpu_count > 0) != (i < node->gpu_pod_count)) {
            return "a node's GPU pods do not come first";
        }
    }
    if (node->object->pod_limit - (int64_t)node->pods.count != node->pod_slots ||
        load.cpu_milli != node->cpu_used || load.memory_bytes != node->memory_used) {
        return "a node's load is not the sum of its pods";
    }
    for (size_t i = 0; i < node->pool_count; i++) {
        if (node->pools[i].used !=
            units_held(node, node->pools[i].resource) + units_claimed(node, i)) {
            return "a pool's use is not the sum of its pods";
        }
    }
    return NULL;
}

static size_t times_listed(const struct pod_info *wanted, struct pod_list pods)
{
    size_t times = 0;

    FOR_EACH_POD(info, pods) {
        times += info == wanted;
    }
    return times;
}

static const char *pod_fault(const struct store *store, const struct pod_entry *entry)
{
    if ((entry->info->state == BINDING_WAITING) != (entry->home == NULL)) {
        return "a pod's state disagrees with its home";
    }
    if (times_listed(entry->info, entry->home ? entry->home->node->pods : store->view.waiting) !=
        1) {
        return "a pod is not listed once, on its node or as waiting";
    }
    const struct attempts *attempts = store->listener.context;
    const struct attempt *attempt = attempts ? attempt_find(attempts, entry->pod->uid) : NULL;

    if ((entry->info->state == BINDING_ASSUMED) != (attempt && attempt->phase == PHASE_ASSUMED)) {
        return "a pod's state disagrees with its attempt";
    }
    return !attempt && (entry->is_ahead || !entry->watched) ? "a pod would never expire" : NULL;
}

static const char *totals_fault(const struct store *store)
{
    struct pod_list pods = snapshot_pods(&store->view);
    bool counts_pods = pods.count == store_pod_count(store);
    size_t anti_affinity_nodes = 0;

    pod_list_free(&pods);
    for (size_t i = 0; i < store->view.positions; i++) {
        anti_affinity_nodes += store->view.nodes[i]->has_required_anti_affinity;
    }
    if (anti_affinity_nodes != store->view.anti_affinity_nodes) {
        return "the nodes with anti-affinity are miscounted";
    }
    return counts_pods ? NULL : "a node or the queue lists a pod that has gone";
}

const char *store_fault(const struct store *store)
{
    const char *fault = totals_fault(store);

    FOR_EACH_NODE(node, &store->view) {
        fault = fault ? fault : node_fault(node);
    }
    STORE_FOR_EACH_POD(entry, store) {
        fault = fault ? fault : pod_fault(store, entry);
    }
    return fault;
}
