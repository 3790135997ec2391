#include "policy/schedule/scale_down.h"

#include "steps.h"

struct replica {
    const struct tenant *tenant; /* NULL if there is none */
    const struct node *node;
};

static enum deletion_cost cost_of_deleting(const struct tenant *tenant)
{
    return tenant->demand->traits->deletion_cost;
}

static bool is_eligible(const struct tenant *tenant, const struct demand *demand)
{
    const struct pod_traits *traits = tenant->demand->traits;

    return tenant->standing == STANDING_BOUND && traits->workload.id == demand->workload &&
           traits->workload.revision == demand->traits->workload.revision && !traits->terminating &&
           traits->deletion_cost != DELETION_COST_LOW;
}

/* The furthest from `other` is best, and then one that needs no change. 0 will not do. */
static int merit_of(struct replica replica, struct replica other)
{
    if (replica.node == other.node) {
        return 0;
    }
    bool is_in_another_zone = other.node && !same_text(replica.node->zone, other.node->zone);
    return 1 + 2 * is_in_another_zone + (cost_of_deleting(replica.tenant) == DELETION_COST_HIGH);
}

static struct replica find_best(const struct cluster *cluster, const struct demand *demand,
                                struct replica other)
{
    struct replica best = {0};
    int best_merit = 0;

    for (size_t i = 0; i < cluster->node_slots; i++) {
        const struct node *node = cluster->nodes[i];

        if (!node || !node->is_in_service || !node_may_hold_siblings(node, demand)) {
            continue;
        }
        for (const struct tenant *tenant = node->tenants; tenant; tenant = tenant->next) {
            const struct replica replica = {tenant, node};

            if (is_eligible(tenant, demand) && merit_of(replica, other) > best_merit) {
                best = replica;
                best_merit = merit_of(replica, other);
            }
        }
    }
    return best;
}

size_t choose_last_replicas(const struct settings *settings, const struct cluster *cluster,
                            const struct demand *demand, const struct tenant *chosen[LAST_REPLICAS])
{
    struct replica last[LAST_REPLICAS] = {0};
    size_t count = 0;

    if (!is_spread_service(settings, demand) ||
        demand->traits->workload.kind != WORKLOAD_REPLICA_SET || demand->gpu_count == 0) {
        return 0;
    }
    last[0] = find_best(cluster, demand, last[1]);
    last[1] = find_best(cluster, demand, last[0]);
    for (size_t i = 0; last[0].tenant && last[1].tenant && i < LAST_REPLICAS; i++) {
        if (cost_of_deleting(last[i].tenant) == DELETION_COST_UNSET) {
            chosen[count++] = last[i].tenant;
        }
    }
    return count;
}
