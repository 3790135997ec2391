#include "invariants.h"

#include "policy/model/quantity.h"

static int64_t units_held(const struct node_entry *entry, const char *resource)
{
    int64_t units = 0;

    for (const struct pod_info *info = entry->infos; info; info = info->next) {
        const struct gpu_request *gpu = gpu_request_for(info->request, resource);

        units += gpu ? gpu->units : 0;
    }
    return units;
}

static const char *node_fault(const struct node_entry *entry)
{
    const struct node_info *node = &entry->node;
    struct load load = node->background.load;
    int64_t pods = (int64_t)node->background.count;

    for (const struct pod_info *info = entry->infos; info; info = info->next) {
        pods++;
        load.cpu_milli = saturating_add(load.cpu_milli, info->request->cpu_milli);
        load.memory_bytes = saturating_add(load.memory_bytes, info->request->memory_bytes);
    }
    if (pods != node->pods || load.cpu_milli != node->cpu_used ||
        load.memory_bytes != node->memory_used) {
        return "a node's load is not the sum of its pods";
    }
    for (size_t i = 0; i < node->pool_count; i++) {
        if (node->pools[i].used != units_held(entry, node->pools[i].resource)) {
            return "a pool's use is not the sum of its pods";
        }
    }
    return NULL;
}

static bool is_tenant_of(const struct pod_entry *pod, const struct node_entry *home)
{
    const struct pod_info *info = home->infos;

    while (info && info != &pod->info) {
        info = info->next;
    }
    return info != NULL;
}

static const char *pod_fault(const struct pod_entry *entry)
{
    enum binding_state state = entry->info.state;

    if ((state == BINDING_WAITING) != (entry->home == NULL)) {
        return "a pod's standing disagrees with its home";
    }
    if (entry->home && !is_tenant_of(entry, entry->home)) {
        return "a pod is missing from its node";
    }
    bool must_expire = state == BINDING_GUESSED || state == BINDING_RESERVED || !entry->watched;
    return must_expire && !entry->assumed ? "a pod or its reservation would never expire" : NULL;
}

const char *store_fault(const struct store *store)
{
    const char *fault = NULL;
    size_t assumed_pods = 0;

    STORE_FOR_EACH_NODE(entry, store) {
        fault = fault ? fault : node_fault(entry);
    }
    STORE_FOR_EACH_POD(entry, store) {
        fault = fault ? fault : pod_fault(entry);
        assumed_pods += entry->assumed != NULL;
    }
    return fault || assumed_pods == store->assumed_count ? fault : "the leases are miscounted";
}
