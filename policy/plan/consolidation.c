/* Empties lightly used GPU nodes into others that are in use, for an autoscaler to remove. */
#include "planner.h"
#include "policy/model/affinity.h"

enum {
    /* Above this are the priorities that Kubernetes keeps for its own pods. */
    HIGHEST_USER_PRIORITY = 1000 * 1000 * 1000,
};

/* As the Cluster Autoscaler's default threshold. */
static bool is_lightly_used(const struct node_info *node)
{
    return node->gpu_pod_count > 0 && node_free_cards(node) * 2 >= node->cards;
}

/* One pod that stays would keep the node, so it is all of them or none. A saving is no reason to
 * override what a pod prefers of its neighbours. */
static bool list_victims(struct planner *planner, struct planned_node *node,
                         struct planned_pods *pods)
{
    *pods = (struct planned_pods){
        .items = ARENA_NEW(&planner->scratch, struct planned_pod *, node->node->pods.count)};
    FOR_EACH_POD(info, node->node->pods) {
        struct planned_pod *pod = planned_pod_of(planner, info);
        const struct eviction_context context =
            context_for(planner, pod->pod, HIGHEST_USER_PRIORITY);
        const struct eviction eviction = eviction_of(&context, pod->pod);

        if (info->request->is_daemon) {
            continue;
        }
        if (!planner_helps(planner, pod) || prefers_by_other_pods(pod->pod->traits->affinity) ||
            why_it_stays(planner, pod, &eviction) != STAY_NONE) {
            return false;
        }
        pods->items[pods->count++] = pod;
    }
    sort_victims(*pods);
    return pods->count > 0;
}

/* A pod that lands on an idle GPU node would only keep that one in place of its own. */
static bool all_join_others(const struct planner *planner, struct planned_pods pods)
{
    for (size_t i = 0; i < pods.count; i++) {
        const struct planned_node *home = pods.items[i]->home;
        const struct node_info *before = planner->overlay.base->nodes[home->node->position];

        if ((before->cards > 0 && before->gpu_pod_count == 0) ||
            has_proposal(planner->advice, home->name)) {
            return false;
        }
    }
    return true;
}

/* A plan under way may have left only the node's pods without GPUs. */
static bool is_to_be_emptied(const struct planner *planner, const struct planned_node *node)
{
    const struct plan *only = planner->rebalance->only;

    return only ? same_text(only->proposals[0].node, node->name)
                : is_lightly_used(node->node) && !node->node->object->is_kept;
}

static void try_to_empty(struct planner *planner, struct planned_node *node)
{
    struct planned_pods pods;
    struct dry_run run;

    if (list_victims(planner, node, &pods)) {
        planner->draft.purpose = FOR_CONSOLIDATION;
        bool helps = dry_run_begin(&run, planner, node, pods, HIGHEST_USER_PRIORITY) &&
                     dry_run_places_all(&run) && all_join_others(planner, pods);

        dry_run_end(&run, helps, (struct proposal){.kind = PROPOSAL_MOVES});
    }
    arena_reset(&planner->scratch);
}

void propose_consolidation(struct planner *planner)
{
    for (int64_t moves = 1; moves <= planner->options->most_moves; moves++) {
        for (size_t i = 0; i < planner->node_count && planner_goes_on(planner); i++) {
            struct planned_node *node = planner->nodes[i];

            planner->effort--;
            if (node->node->non_daemon_pods == moves && is_to_be_emptied(planner, node) &&
                planner_may_change(planner, node)) {
                try_to_empty(planner, node);
            }
        }
    }
}
