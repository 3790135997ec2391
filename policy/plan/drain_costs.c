/* The order in which nodes are tried for a new layout or for other sharing. */
#include "mig_node.h"
#include "planner.h"

/* Switching MIG on resets a card and takes it from the whole ones, so that comes later. */
static int compare_drain_costs(const void *left, const void *right)
{
    const struct drain_cost *a = left;
    const struct drain_cost *b = right;

    if (a->is_partitioned != b->is_partitioned) {
        return a->is_partitioned ? -1 : 1;
    }
    if (a->unowned_pods != b->unowned_pods) {
        return a->unowned_pods < b->unowned_pods ? -1 : 1;
    }
    if (a->loss != b->loss) {
        return a->loss < b->loss ? -1 : 1;
    }
    if (a->gpu_pods != b->gpu_pods) {
        return a->gpu_pods < b->gpu_pods ? -1 : 1;
    }
    return compare_node_sizes(a->node, b->node);
}

static struct drain_cost drain_cost_of(struct planner *planner, struct planned_node *node)
{
    struct drain_cost drain = {node, .is_partitioned = mig_node_is_partitioned(node->node)};

    FOR_EACH_POD(info, node_gpu_pods(node->node)) {
        const struct pod *pod = info->pod;
        struct eviction_context context = context_for(planner, pod, INT32_MAX);
        struct eviction eviction = eviction_of(&context, pod);

        drain.gpu_pods++;
        drain.unowned_pods += !pod->owner_kind;
        drain.loss += eviction_loss(&eviction);
    }
    return drain;
}

const struct drain_cost *list_drain_costs(struct planner *planner)
{
    struct drain_cost *drains =
        ARENA_NEW(&planner->advice->arena, struct drain_cost, planner->node_count);

    for (size_t i = 0; i < planner->node_count; i++) {
        drains[i] = drain_cost_of(planner, planner->nodes[i]);
    }
    qsort(drains, planner->node_count, sizeof *drains, compare_drain_costs);
    return drains;
}
