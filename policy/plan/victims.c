/* Which pods a move may evict, and in what order. */
#include "planner.h"

bool was_moved_recently(const struct rebalance_options *options, const struct pod *pod)
{
    for (size_t i = 0; i < options->recent_count; i++) {
        const struct recent_move *move = &options->recent[i];

        if (move->workload == pod->traits->workload.id &&
            (!move->uid || same_text(move->uid, pod->uid))) {
            return true;
        }
    }
    return false;
}

bool ignores_holds(const struct planner *planner, const struct pod *pod)
{
    return pod_has_foreign_scheduler(pod, planner->overlay.base->settings->scheduler_name) ||
           same_text(planner->rebalance->unheld_scheduler, pod_scheduler(pod));
}

/* A hold keeps out only the pods whose scheduler calls us, as that of the waiting pod must. */
static bool may_pass_the_hold(const struct planner *planner, const struct pod *pod)
{
    const struct planned_pod *served = planner->draft.pod;

    return served ? !same_text(pod_scheduler(served->pod), pod_scheduler(pod))
                  : ignores_holds(planner, pod);
}

enum stay_reason why_it_stays(const struct planner *planner, const struct planned_pod *pod,
                              const struct eviction *eviction)
{
    const struct rebalance_options *rebalance = planner->rebalance;
    enum stay_reason reason = why_irreplaceable(planner, pod);

    if (reason != STAY_NONE) {
        return reason;
    }
    if (eviction_class(eviction) == EVICTION_PROTECTED) {
        return STAY_PROTECTED;
    }
    if (!rebalance) {
        return STAY_NONE;
    }
    if (rebalance->only && !plan_has_pod(rebalance->only, pod->pod)) {
        return STAY_UNSETTLED;
    }
    if (may_pass_the_hold(planner, pod->pod)) {
        return STAY_OTHER_SCHEDULER;
    }
    const struct deployment *deployment = snapshot_deployment_of(planner->overlay.base, pod->pod);

    if (deployment && deployment->is_pinned) {
        return STAY_PINNED;
    }
    if (!is_workload_available(planner, pod->pod)) {
        return STAY_NOT_AVAILABLE;
    }
    if (rebalance->may_not_stop_first && eviction->order != ORDER_STARTS_FIRST) {
        return STAY_AFTER_FAILURE;
    }
    return was_moved_recently(rebalance, pod->pod) ? STAY_MOVED_RECENTLY : STAY_NONE;
}

/* It also refuses a pod that several budgets cover. */
bool budgets_allow(struct planner *planner, const struct pod *pod, enum move_order order,
                   bool draws)
{
    const bool starts_first = order == ORDER_STARTS_FIRST;
    struct budget *found = NULL;

    planner->effort -= (int64_t)planner->budgets->count;
    for (struct budget *budget = planner->budgets->first; budget; budget = budget->next) {
        if (!budget_covers(budget, pod)) {
            continue;
        }
        if (found || (starts_first ? !budget->is_met : budget->allowed <= 0)) {
            return false;
        }
        found = budget;
    }
    if (found && draws && !starts_first) {
        put_count(planner, &found->allowed, found->allowed - 1);
    }
    return true;
}

void find_least_losses(struct planner *planner)
{
    for (size_t i = 0; i < planner->node_count; i++) {
        struct planned_node *node = planner->nodes[i];
        int64_t least = INT32_MAX;

        FOR_EACH_POD(info, node_gpu_pods(node->node)) {
            const struct eviction_context context = context_for(planner, info->pod, INT32_MAX);
            const struct eviction eviction = eviction_of(&context, info->pod);

            if (eviction_class(&eviction) != EVICTION_PROTECTED) {
                least = min64(least, eviction_loss(&eviction));
            }
        }
        node->least_loss = least;
    }
}

static int compare_victims(const void *left, const void *right)
{
    const struct planned_pod *a = *(struct planned_pod *const *)left;
    const struct planned_pod *b = *(struct planned_pod *const *)right;
    int32_t a_units = a->request->gpu_count ? a->request->gpus[0].units : 0;
    int32_t b_units = b->request->gpu_count ? b->request->gpus[0].units : 0;

    if (a_units != b_units) {
        return a_units > b_units ? -1 : 1;
    }
    int order = strcmp(a->pod->namespace_name, b->pod->namespace_name);
    return order ? order : strcmp(a->pod->name, b->pod->name);
}

void sort_victims(struct planned_pods pods)
{
    qsort((void *)pods.items, pods.count, sizeof(struct planned_pod *), compare_victims);
}
