#include "policy/schedule/scale_down.h"

#include "steps.h"

struct replica {
    const struct pod_info *info; /* NULL if there is none */
    const struct node_info *node;
};

static enum deletion_cost cost_of_deleting(const struct pod_info *info)
{
    return info->request->traits->deletion_cost;
}

static bool is_eligible(const struct pod_info *info, const struct pod_request *request)
{
    const struct pod_traits *traits = info->request->traits;

    return info->state == BINDING_BOUND && traits->workload.id == request->workload &&
           traits->workload.revision == request->traits->workload.revision &&
           !traits->terminating && traits->deletion_cost != DELETION_COST_LOW;
}

/* The furthest from `other` is best, and then one that needs no change. 0 will not do. */
static int merit_of(struct replica replica, struct replica other)
{
    if (replica.node == other.node) {
        return 0;
    }
    bool is_in_another_zone = other.node && !same_text(replica.node->zone, other.node->zone);
    return 1 + 2 * is_in_another_zone + (cost_of_deleting(replica.info) == DELETION_COST_HIGH);
}

static struct replica find_best(const struct snapshot *snapshot, const struct pod_request *request,
                                struct replica other)
{
    struct replica best = {0};
    int best_merit = 0;

    FOR_EACH_NODE(node, snapshot) {
        if (!node->is_in_service) {
            continue;
        }
        FOR_EACH_POD(info, node_possible_siblings(node, request)) {
            const struct replica replica = {info, node};

            if (is_eligible(info, request) && merit_of(replica, other) > best_merit) {
                best = replica;
                best_merit = merit_of(replica, other);
            }
        }
    }
    return best;
}

size_t choose_last_replicas(const struct snapshot *snapshot, const struct pod_request *request,
                            const struct pod_info *chosen[LAST_REPLICAS])
{
    struct replica last[LAST_REPLICAS] = {0};
    size_t count = 0;

    if (!is_spread_service(snapshot->settings, request) ||
        request->traits->workload.kind != WORKLOAD_REPLICA_SET || request->gpu_count == 0) {
        return 0;
    }
    last[0] = find_best(snapshot, request, last[1]);
    last[1] = find_best(snapshot, request, last[0]);
    for (size_t i = 0; last[0].info && last[1].info && i < LAST_REPLICAS; i++) {
        if (cost_of_deleting(last[i].info) == DELETION_COST_UNSET) {
            chosen[count++] = last[i].info;
        }
    }
    return count;
}
