#include "policy/schedule/scale_down.h"

#include "policy/gpu/parts.h"
#include "policy/model/memory.h"
#include "steps.h"

struct replica {
    struct workload_identity owner;
    const struct pod_info *info;
    const struct node_info *node;
    enum replica_cost worth; /* by its device alone */
};

struct replica_set {
    const struct replica *items;
    size_t count;
    enum replica_cost best_worth;
};

static enum replica_cost worth_of(const struct node_info *node, const struct pod_info *info)
{
    const struct pool *pool = node_pool(node, info->request->gpus[0].resource);

    if (info->pod->has_unhealthy_device ||
        (pool && (pool_may_have_failed(pool) || pool->allocatable == 0))) {
        return COST_ON_UNHEALTHY_DEVICE;
    }
    return find_unasked_part(node, info->request) ? COST_ON_UNASKED_PART : COST_USUAL;
}

static bool may_change(const struct pod_traits *traits)
{
    return traits->deletion_cost == DELETION_COST_UNSET || traits->owns_deletion_cost;
}

/* To be kept beside `other`, which may be NULL. The furthest is best, and then one that needs no
 * change. 0 will not do. */
static int merit_of(const struct replica_set *set, const struct replica *replica,
                    const struct replica *other)
{
    const struct pod_traits *traits = replica->info->request->traits;
    bool is_kept = traits->deletion_cost == DELETION_COST_HIGH;

    if (replica->worth < set->best_worth || !replica->node->is_in_service ||
        !(is_kept || may_change(traits)) || (other && replica->node == other->node)) {
        return 0;
    }
    return 1 + 2 * (other && !same_text(replica->node->zone, other->node->zone)) + is_kept;
}

static const struct replica *find_best(const struct replica_set *set, const struct replica *other)
{
    const struct replica *best = NULL;
    int best_merit = 0;

    for (size_t i = 0; i < set->count; i++) {
        int merit = merit_of(set, &set->items[i], other);

        if (merit > best_merit) {
            best = &set->items[i];
            best_merit = merit;
        }
    }
    return best;
}

static void choose_for_set(const struct settings *settings, const struct replica_set *set,
                           cost_visitor *visit, void *context)
{
    bool spreads = is_spread_service(settings, set->items->info->request);
    const struct replica *first = spreads ? find_best(set, NULL) : NULL;
    const struct replica *second = first ? find_best(set, first) : NULL;

    for (const struct replica *replica = set->items; replica < set->items + set->count; replica++) {
        const struct pod_traits *traits = replica->info->request->traits;
        enum replica_cost present = traits->owns_deletion_cost ? traits->own_deletion_cost : 0;
        enum replica_cost wanted = present > COST_USUAL ? present : COST_USUAL;

        if (replica->worth < set->best_worth) {
            wanted = replica->worth;
        } else if (second && (replica == first || replica == second)) {
            wanted = COST_LAST_REPLICA;
        }
        if (wanted != present && may_change(traits)) {
            visit(context, replica->info->pod, wanted);
        }
    }
}

static int compare_owners(const struct replica *a, const struct replica *b)
{
    if (a->owner.id != b->owner.id) {
        return a->owner.id < b->owner.id ? -1 : 1;
    }
    return (a->owner.revision > b->owner.revision) - (a->owner.revision < b->owner.revision);
}

/* By name too, so that every server chooses the same replicas. */
static int compare_replicas(const void *left, const void *right)
{
    const struct replica *a = left;
    const struct replica *b = right;
    int order = compare_owners(a, b);

    return order ? order : strcmp(a->info->name, b->info->name);
}

static size_t list_replicas(const struct snapshot *snapshot, struct replica **replicas)
{
    size_t count = 0;

    FOR_EACH_NODE(node, snapshot) {
        count += node->gpu_pod_count;
    }
    *replicas = NEW(struct replica, count + 1);
    count = 0;
    FOR_EACH_NODE(node, snapshot) {
        FOR_EACH_POD(info, node_gpu_pods(node)) {
            const struct pod_traits *traits = info->request->traits;

            if (info->state == BINDING_BOUND && traits->workload.kind == WORKLOAD_REPLICA_SET &&
                !traits->terminating) {
                (*replicas)[count++] =
                    (struct replica){traits->workload, info, node, worth_of(node, info)};
            }
        }
    }
    qsort(*replicas, count, sizeof **replicas, compare_replicas);
    return count;
}

void choose_deletion_costs(const struct snapshot *snapshot, cost_visitor *visit, void *context)
{
    struct replica *replicas = NULL;
    const size_t count = list_replicas(snapshot, &replicas);

    for (size_t next = 0; next < count;) {
        struct replica_set set = {&replicas[next], .best_worth = COST_ON_UNHEALTHY_DEVICE};

        for (; next < count && compare_owners(&replicas[next], set.items) == 0; next++) {
            set.count++;
            if (replicas[next].worth > set.best_worth) {
                set.best_worth = replicas[next].worth;
            }
        }
        choose_for_set(snapshot->settings, &set, visit, context);
    }
    free(replicas);
}
