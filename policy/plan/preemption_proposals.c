/* The planner's stage that preempts for a need on a shared GPU. */
#include "planner.h"
#include "policy/plan/preemption.h"

static bool may_evict(const struct pod_info *info, const void *context)
{
    struct planner *planner = *(struct planner *const *)context;
    const struct rebalance_options *rebalance = planner->rebalance;

    return is_settled(planned_pod_of(planner, info)) &&
           budgets_allow(planner, info->pod, ORDER_PREEMPTED, false) &&
           (!rebalance || (rebalance->only ? plan_has_pod(rebalance->only, info->pod)
                                           : !was_moved_recently(rebalance, info->pod)));
}

/* The first victim is the most important. */
static bool is_milder(const struct pod_list *victims, const struct pod_list *other)
{
    if (victims->count == 0 || other->count == 0) {
        return victims->count > 0;
    }
    const int32_t priority = victims->items[0]->pod->priority;
    const int32_t other_priority = other->items[0]->pod->priority;

    return priority != other_priority ? priority < other_priority : victims->count < other->count;
}

/* The caller frees the victims. */
static struct planned_node *choose_node(struct planner *planner, const struct planned_pod *pod,
                                        struct pod_list *best)
{
    struct fit fit = fit_begin(&planner->overlay.snapshot, pod->info);
    struct planned_node *chosen = NULL;

    for (size_t i = 0; i < planner->node_count; i++, planner->effort--) {
        struct planned_node *node = planner->nodes[i];
        struct pod_list victims = find_shared_gpu_victims(&fit, node->node, may_evict, &planner);

        if (is_milder(&victims, best) && (int64_t)victims.count <= planner->options->most_moves &&
            planner_may_change(planner, node)) {
            pod_list_free(best);
            *best = pod_list_copy(&victims);
            chosen = node;
        }
        pod_list_free(&victims);
    }
    planner->effort -= fit.work;
    fit_end(&fit);
    return chosen;
}

static bool try_preempting(struct planner *planner, struct planned_pod *pod)
{
    struct pod_list victims = {0};
    struct planned_node *node = choose_node(planner, pod, &victims);
    struct planned_pods evicted = {
        .items = ARENA_NEW(&planner->scratch, struct planned_pod *, victims.count)};
    struct dry_run run;

    FOR_EACH_POD(info, victims) {
        evicted.items[evicted.count++] = planned_pod_of(planner, info);
    }
    pod_list_free(&victims);
    if (!node) {
        return false;
    }
    planner->draft.pod = pod;
    planner->draft.purpose = FOR_HIGHER_PRIORITY;
    bool helps = dry_run_begin(&run, planner, node, evicted, pod->pod->priority) &&
                 dry_run_admit(&run, pod) && gang_is_placed(planner, pod);

    return dry_run_end(&run, helps, (struct proposal){.kind = PROPOSAL_MOVES});
}

void propose_preemptions(struct planner *planner)
{
    const enum eviction_class worst_allowed = planner->worst_allowed;

    planner->worst_allowed = EVICTION_COSTLY;
    for (size_t i = 0; i < planner->queue.count && planner_goes_on(planner);) {
        struct planned_pod *pod = planner->queue.items[i];

        /* A pod that is served leaves the queue. */
        i += !is_due(planner, pod) || is_passed_over(planner, pod) || !try_preempting(planner, pod);
        arena_reset(&planner->scratch);
    }
    planner->worst_allowed = worst_allowed;
}
