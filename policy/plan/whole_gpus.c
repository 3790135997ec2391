/* Moves a server that got part of a card, for want of a whole one, to a GPU that has come free. */
#include "planner.h"
#include "policy/gpu/mig.h"
#include "policy/gpu/parts.h"

/* A large pod waits for the rest of a node, and so for each GPU that is free on it. */
static bool is_awaited(struct planner *planner, const struct node_info *node)
{
    for (size_t i = 0; i < planner->queue.count; i++, planner->effort--) {
        const struct planned_pod *pod = planner->queue.items[i];
        const struct pool *pool = node_pool_for(node, pod->request->gpus);

        if (pool && pool->allocatable >= pod->request->gpus->units &&
            (pod->request->accept & MODE_BIT(pool->mode)) &&
            constraints_allow(pod->pod->constraints, node->object)) {
            return true;
        }
    }
    return false;
}

static bool has_spare_whole_gpu(struct planner *planner, const struct node_info *node)
{
    const struct pool *pool = node_pool(node, NVIDIA_GPU);

    return pool && pool->mode == MODE_WHOLE && pool_free(pool) > 0 && !is_awaited(planner, node);
}

/* Returns whether any is left open. */
static bool close_other_nodes(struct planner *planner)
{
    bool has_open_node = false;

    for (size_t i = 0; i < planner->node_count; i++, planner->effort--) {
        struct planned_node *node = planner->nodes[i];
        const bool is_open = has_spare_whole_gpu(planner, node->node);

        node->closed_in = is_open ? node->closed_in : planner->draft.serial;
        has_open_node |= is_open;
    }
    return has_open_node;
}

static bool try_moving(struct planner *planner, struct planned_pod *pod)
{
    const struct eviction_context context = context_for(planner, pod->pod, pod->pod->priority);
    const struct eviction eviction = eviction_of(&context, pod->pod);
    struct dry_run run;

    if (!planner_helps(planner, pod) || why_it_stays(planner, pod, &eviction) != STAY_NONE) {
        return false;
    }
    planner->draft.purpose = FOR_WHOLE_GPU;
    bool helps = dry_run_begin(&run, planner, pod->home, (struct planned_pods){&pod, 1},
                               pod->pod->priority) &&
                 dry_run_places_all(&run);

    return dry_run_end(&run, helps, (struct proposal){.kind = PROPOSAL_MOVES});
}

/* A node has one proposal at most. Returns whether it got it. */
static bool try_node(struct planner *planner, const struct planned_node *node)
{
    const struct planned_pods pods = gpu_pods_of(planner, node);

    for (size_t i = 0; i < pods.count; i++) {
        struct planned_pod *pod = pods.items[i];

        if (same_text(pod->pod->owner_kind, "Deployment") &&
            is_unmarked_on_part(node->node, pod->request) && try_moving(planner, pod)) {
            return true;
        }
    }
    return false;
}

void propose_whole_gpus(struct planner *planner)
{
    bool has_open_node = close_other_nodes(planner);

    for (size_t i = 0; has_open_node && i < planner->node_count && planner_goes_on(planner); i++) {
        const struct planned_node *node = planner->nodes[i];
        const struct pool *pool = node_pool(node->node, NVIDIA_GPU);

        if (pool && pool->falls_short && planner_may_change(planner, node) &&
            try_node(planner, node)) {
            has_open_node = close_other_nodes(planner);
        }
        arena_reset(&planner->scratch);
    }
    /* The next draft has all nodes open again. */
    draft_commit(planner);
}
