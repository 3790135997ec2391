#include "policy/model/hold.h"

bool hold_is_for(const struct node_hold *hold, const struct pod *pod)
{
    for (size_t i = 0; i < hold->workload_count; i++) {
        if (hold->workloads[i] == pod->traits->workload.id) {
            return true;
        }
    }
    return names_contain(&hold->uids, pod->uid);
}

/* A claim may take any device. */
static bool leaves_room(const struct held_room *room, const struct node_info *node,
                        const struct pod *pod)
{
    const struct load free_load = node_free_load(node);
    const struct pool *pool = room->resource ? node_pool(node, room->resource) : NULL;

    if (pool && (pod->resource_claim_count > 0 ||
                 pool_free(pool) - pod_units_of(pod, room->resource) < room->units)) {
        return false;
    }
    return free_load.cpu_milli - pod->cpu_milli >= room->load.cpu_milli &&
           free_load.memory_bytes - pod->memory_bytes >= room->load.memory_bytes;
}

bool hold_keeps_out(const struct node_hold *hold, const struct node_info *node,
                    const struct pod *pod)
{
    return pod->priority <= hold->priority && !pod_is_daemon(pod) && !hold_is_for(hold, pod) &&
           !(hold->is_partial && leaves_room(&hold->room, node, pod));
}
