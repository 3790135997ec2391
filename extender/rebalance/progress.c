#include "rebalancer.h"

static const struct pod_info *find_pod(struct pod_list pods, const char *uid)
{
    FOR_EACH_POD(info, pods) {
        if (same_text(info->pod->uid, uid)) {
            return info;
        }
    }
    return NULL;
}

bool are_served(const struct snapshot *snapshot, const struct plan *plan, size_t *bound)
{
    struct pod_list pods = snapshot_pods(snapshot);
    bool are_all = true;

    *bound = 0;
    for (size_t i = 0; i < plan->count; i++) {
        const struct placements *served = &plan->proposals[i].served;

        for (size_t member = 0; member < served->count; member++) {
            const struct pod *planned = served->items[member].pod;
            const struct pod_info *info = planned->node_name ? NULL : find_pod(pods, planned->uid);

            *bound += info && info->pod->node_name;
            are_all = are_all && (!info || info->pod->node_name || info->pod->terminating);
        }
    }
    pod_list_free(&pods);
    return are_all;
}

/* The caller frees the list. */
static struct pod_list pods_of_workload(const struct snapshot *snapshot, uint64_t workload)
{
    struct pod_list pods = snapshot_pods(snapshot);
    size_t count = 0;

    FOR_EACH_POD(info, pods) {
        if (info->request->workload == workload) {
            pods.items[count++] = info;
        }
    }
    pods.count = count;
    return pods;
}

struct replacement find_replacement(const struct snapshot *snapshot, const struct snapshot *before,
                                    const struct pod *victim)
{
    struct pod_list old = pods_of_workload(before, victim->traits->workload.id);
    struct pod_list pods = pods_of_workload(snapshot, victim->traits->workload.id);
    const struct pod_info *leaving = find_pod(pods, victim->uid);
    struct replacement found = {.victim = leaving ? leaving->pod : NULL};
    const struct pod *successor = NULL;
    bool is_remade = false;

    FOR_EACH_POD(info, pods) {
        const struct pod_info *earlier = find_pod(old, info->pod->uid);
        const struct pod *ready = info->pod->eviction.is_ready ? info->pod : NULL;
        bool is_like = victim->traits->workload.kind != WORKLOAD_REPLICA_SET ||
                       info->pod->traits->workload.revision == victim->traits->workload.revision;

        if (!earlier && !info->pod->terminating) {
            found.new_pods++;
            found.pod = ready ? ready : found.pod;
            is_remade |= is_like;
        } else if (earlier && !earlier->pod->node_name && !is_like && ready) {
            successor = ready;
        }
    }
    /* In a rollout, the new revision's pod that got the room ends the need for an old one. */
    found.pod = found.pod || is_remade ? found.pod : successor;
    pod_list_free(&old);
    pod_list_free(&pods);
    return found;
}
