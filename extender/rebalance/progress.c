#include "policy/model/kueue.h"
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

/* Once Kueue admits the Workload, its stand-ins go, and a moment later its own pods come. */
static bool is_workload_served(const struct snapshot *snapshot, struct pod_list pods,
                               const struct pod *stand_in, size_t *bound)
{
    const struct kueue_workload *workload = snapshot_workload_of(snapshot, stand_in);
    int64_t wanted = 0;
    int64_t placed = 0;

    if (!workload || workload->is_finished) {
        return true;
    }
    for (size_t i = 0; i < workload->set_count; i++) {
        wanted += workload->sets[i].count;
    }
    FOR_EACH_POD(info, pods) {
        placed +=
            info->pod->node_name && info->request->gpu_count > 0 &&
            same_text(info->pod->namespace_name, stand_in->namespace_name) &&
            (same_text(info->pod->workload_name, stand_in->workload_name) ||
             (info->request->workload && info->request->workload == stand_in->traits->workload.id));
    }
    *bound += placed > 0;
    return workload->state == NOT_QUEUED && placed >= wanted;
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

            if (planned->is_stand_in) {
                are_all &= is_workload_served(snapshot, pods, planned, bound);
                continue;
            }
            const struct pod_info *info = planned->node_name ? NULL : find_pod(pods, planned->uid);

            *bound += info && info->pod->node_name;
            are_all = are_all && (!info || info->pod->node_name || info->pod->terminating);
        }
    }
    pod_list_free(&pods);
    return are_all;
}

static int stage_of(const struct pod_info *info)
{
    return info ? 1 + (info->pod->node_name != NULL) + info->pod->eviction.is_ready : 0;
}

/* The caller frees the list. */
static struct pod_list pods_of_workload(const struct snapshot *snapshot, const struct pod *victim)
{
    struct pod_list pods = snapshot_pods(snapshot);
    size_t count = 0;

    /* A released pod is no longer its workload's. */
    FOR_EACH_POD(info, pods) {
        if (info->request->workload == victim->traits->workload.id ||
            same_text(info->pod->uid, victim->uid)) {
            pods.items[count++] = info;
        }
    }
    pods.count = count;
    return pods;
}

struct replacement find_replacement(const struct snapshot *snapshot, const struct snapshot *before,
                                    const struct pod *victim)
{
    struct pod_list old = pods_of_workload(before, victim);
    struct pod_list pods = pods_of_workload(snapshot, victim);
    const struct pod_info *leaving = find_pod(pods, victim->uid);
    struct replacement found = {.victim = leaving ? leaving->pod : NULL};

    FOR_EACH_POD(info, pods) {
        if (!find_pod(old, info->pod->uid) && !info->pod->terminating) {
            found.new_pods++;
            found.info = stage_of(info) > stage_of(found.info) ? info : found.info;
        }
    }
    pod_list_free(&old);
    pod_list_free(&pods);
    return found;
}
