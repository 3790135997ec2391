/* What the stages ask of the planner, and note in it. */
#include "planner.h"
#include "policy/gpu/foreign.h"

bool planner_goes_on(struct planner *planner)
{
    bool at_limit = planner->effort <= 0 || planner->advice->plan_count == ADVISE_MOST_PLANS;

    planner->advice->cut_short |= at_limit;
    return !at_limit;
}

bool planner_helps(const struct planner *planner, const struct planned_pod *pod)
{
    const char *wanted = planner->options->namespace_name;

    return !wanted || same_text(wanted, pod->pod->namespace_name);
}

bool has_proposal(const struct advice *advice, const char *node)
{
    for (size_t i = 0; i < advice->proposal_count; i++) {
        if (advice->proposals[i].node == node) {
            return true;
        }
    }
    return false;
}

bool planner_may_change(const struct planner *planner, const struct planned_node *node)
{
    const struct node *object = node->node->object;

    return !object->cordoned && node->node->refusal == REFUSAL_NONE &&
           foreign_system_of(node->node) == FOREIGN_NONE &&
           selector_matches(&planner->options->nodes, &object->labels, node->name) &&
           node->entered_in != planner->draft.serial && !has_proposal(planner->advice, node->name);
}

void planner_note(enum skip_reason reason, struct planned_node *node)
{
    node->skipped |= BIT(reason);
}

void planner_note_staying(struct planner *planner, struct planned_node *node, const struct pod *pod,
                          enum stay_reason reason, struct eviction eviction)
{
    static const enum skip_reason skip_reasons[STAY_COUNT] = {
        [STAY_PROTECTED] = SKIP_PROTECTED_PODS,
        [STAY_UNSETTLED] = SKIP_IMMOVABLE_PODS,
        [STAY_NO_CONTROLLER] = SKIP_IMMOVABLE_PODS,
        [STAY_NOT_SIMULATED] = SKIP_IMMOVABLE_PODS,
        [STAY_OTHER_SCHEDULER] = SKIP_IMMOVABLE_PODS,
        [STAY_MOVED_RECENTLY] = SKIP_PROTECTED_PODS,
        [STAY_PINNED] = SKIP_IMMOVABLE_PODS,
        [STAY_NOT_AVAILABLE] = SKIP_IMMOVABLE_PODS,
        [STAY_AFTER_FAILURE] = SKIP_IMMOVABLE_PODS,
        [STAY_BUDGET] = SKIP_BUDGET,
        [STAY_NO_PLACE] = SKIP_NO_PLACE,
        [STAY_LESSER_PLACE] = SKIP_NO_PLACE,
    };
    struct staying_pod **place = &node->in_the_way;

    planner_note(skip_reasons[reason], node);
    if (!same_text(pod->node_name, node->name)) {
        return; /* only the simulation has put it there */
    }
    while (*place && (*place)->placement.pod != pod) {
        place = &(*place)->next;
    }
    if (!*place) {
        *place = ARENA_NEW(&planner->advice->arena, struct staying_pod, 1);
        (*place)->placement = (struct placement){pod, node->name, eviction, .stays = reason};
        planner->staying_count++;
    }
}

int32_t planner_top_priority(struct planner *planner)
{
    for (size_t i = 0; i < planner->queue.count; i++, planner->effort--) {
        if (planner_helps(planner, planner->queue.items[i])) {
            return planner->queue.items[i]->pod->priority;
        }
    }
    return INT32_MIN;
}

int compare_queued(const void *left, const void *right)
{
    return queue_compare((*(struct planned_pod *const *)left)->pod,
                         (*(struct planned_pod *const *)right)->pod);
}

int compare_infos(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct planned_pod *)left)->info;
    uintptr_t b = (uintptr_t)((const struct planned_pod *)right)->info;

    return (a > b) - (a < b);
}

struct planned_pod *planned_pod_of(const struct planner *planner, const struct pod_info *info)
{
    return bsearch(&(struct planned_pod){.info = info}, planner->pods, planner->pod_count,
                   sizeof *planner->pods, compare_infos);
}

struct planned_pods gpu_pods_of(struct planner *planner, const struct planned_node *node)
{
    struct planned_pods pods = {
        .items = ARENA_NEW(&planner->scratch, struct planned_pod *, node->node->gpu_pod_count)};

    FOR_EACH_POD(info, node_gpu_pods(node->node)) {
        pods.items[pods.count++] = planned_pod_of(planner, info);
    }
    qsort((void *)pods.items, pods.count, sizeof(struct planned_pod *), compare_queued);
    return pods;
}

int compare_node_sizes(const struct planned_node *a, const struct planned_node *b)
{
    if (a->node->cards != b->node->cards) {
        return a->node->cards < b->node->cards ? -1 : 1;
    }
    return strcmp(a->name, b->name);
}

static bool has_pod(const struct placements *placements, const struct pod *pod)
{
    for (size_t i = 0; i < placements->count; i++) {
        if (same_text(placements->items[i].pod->uid, pod->uid)) {
            return true;
        }
    }
    return false;
}

bool plan_has_pod(const struct plan *plan, const struct pod *pod)
{
    for (size_t i = 0; i < plan->count; i++) {
        if (has_pod(&plan->proposals[i].evicted, pod) || has_pod(&plan->proposals[i].served, pod)) {
            return true;
        }
    }
    return false;
}
