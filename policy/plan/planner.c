/* Runs the stages, from the change that disturbs least to the one that disturbs most. */
#include "planner.h"

enum {
    STAGE_EFFORT = 10 * 1000 * 1000,

    /* A terminating pod whose grace period ends within this, either way, is about to go. */
    LEAVING_SECONDS = 5 * 60,
};

static int compare_nodes(const void *a, const void *b)
{
    return compare_node_sizes(*(struct planned_node *const *)a, *(struct planned_node *const *)b);
}

static void list_nodes(struct planner *planner)
{
    struct arena *arena = &planner->advice->arena;
    const struct snapshot *snapshot = &planner->overlay.snapshot;

    planner->by_position = ARENA_NEW(arena, struct planned_node, snapshot->positions);
    planner->nodes = ARENA_NEW(arena, struct planned_node *, snapshot->positions);
    planner->positions = ARENA_NEW(arena, uint32_t, snapshot->positions);
    for (size_t i = 0; i < SKIP_COUNT; i++) {
        planner->advice->skipped[i].items = ARENA_NEW(arena, const char *, snapshot->positions);
    }
    FOR_EACH_NODE(node, snapshot) {
        planner->by_position[node->position] =
            (struct planned_node){node->object->name, .node = node};
        planner->nodes[planner->node_count++] = &planner->by_position[node->position];
    }
    qsort((void *)planner->nodes, planner->node_count, sizeof(struct planned_node *),
          compare_nodes);
}

static void add_pods(struct planner *planner, struct pod_list pods, struct planned_node *home)
{
    FOR_EACH_POD(info, pods) {
        planner->pods[planner->pod_count++] =
            (struct planned_pod){info, info->pod, info->request, .home = home};
    }
}

static void list_pods(struct planner *planner)
{
    const struct snapshot *snapshot = &planner->overlay.snapshot;
    size_t count = snapshot->waiting.count;

    for (size_t i = 0; i < snapshot->positions; i++) {
        count += snapshot->nodes[i]->pods.count;
    }
    planner->pods = ARENA_NEW(&planner->advice->arena, struct planned_pod, count);
    add_pods(planner, snapshot->waiting, NULL);
    for (size_t i = 0; i < snapshot->positions; i++) {
        add_pods(planner, snapshot->nodes[i]->pods, &planner->by_position[i]);
    }
    qsort(planner->pods, count, sizeof *planner->pods, compare_infos);
}

/* A nominated pod is not among them: preemption is already making room for it. Nor is one that
 * Kueue has pinned to the wrong nodes, which is not for those to mend. */
static void list_queue(struct planner *planner)
{
    const struct pod_list waiting = planner->overlay.snapshot.waiting;
    struct advice *advice = planner->advice;
    struct planned_pods *queue = &planner->queue;

    queue->items = ARENA_NEW(&advice->arena, struct planned_pod *, waiting.count);
    advice->fitting.items = ARENA_NEW(&advice->arena, struct placement, waiting.count);
    advice->unserved.items = ARENA_NEW(&advice->arena, struct placement, waiting.count);
    advice->pinned = ARENA_NEW(&advice->arena, struct kueue_pin, waiting.count);
    FOR_EACH_POD(info, waiting) {
        struct planned_pod *pod = planned_pod_of(planner, info);

        planner->is_quota_wanted |= info->pod->queued == QUEUED_FOR_QUOTA;
        if (info->request->gpu_count == 0 || info->pod->terminating) {
            continue;
        }
        const struct kueue_pin pin = find_kueue_pin(planner->overlay.base, info, &advice->arena);

        if (pin.kind != PIN_NONE && planner_helps(planner, pod)) {
            advice->pinned[advice->pinned_count++] = pin;
        }
        if (!pod_waits_for_room(info->pod)) {
            *(info->pod->queued ? &advice->queued : &advice->gated) +=
                planner_helps(planner, pod) ? 1 + (size_t)info->pod->more_pods : 0;
        } else if (pin.kind == PIN_NONE) {
            queue->items[queue->count++] = pod;
        }
    }
    qsort((void *)queue->items, queue->count, sizeof(struct planned_pod *), compare_queued);
}

/* rebalance also waits for a pod with long to go, which an earlier run may have evicted. */
static bool is_about_to_go(const struct planner *planner, const struct pod *pod)
{
    int64_t seconds_left = pod->eviction.deletion_time - planner->options->now;

    return pod->terminating && seconds_left > -LEAVING_SECONDS &&
           (seconds_left < LEAVING_SECONDS || planner->rebalance);
}

/* Takes those pods off their nodes, or puts them back. */
static void show_leaving_pods(struct planner *planner, bool are_shown)
{
    const struct snapshot *base = planner->overlay.base;

    FOR_EACH_NODE(node, base) {
        FOR_EACH_POD(info, node->pods) {
            if (is_about_to_go(planner, info->pod)) {
                put_pod(planner, planned_pod_of(planner, info),
                        are_shown ? &planner->by_position[node->position] : NULL);
            }
        }
    }
}

/* Their room is spoken for, and no proposal may take the credit for them. */
static void place_pods_that_fit(struct planner *planner)
{
    struct placements *fitting = &planner->advice->fitting;

    for (size_t i = 0; i < planner->queue.count; i++) {
        struct planned_pod *pod = planner->queue.items[i];
        struct planned_node *node = best_node(planner, pod);

        if (node) {
            put_pod(planner, pod, node);
        }
        if (node && planner_helps(planner, pod)) {
            fitting->items[fitting->count++] = (struct placement){pod->pod, .node = node->name};
        }
    }
}

static struct planner *refreshed(struct planner *planner)
{
    planner->stage++;
    planner->effort = STAGE_EFFORT;
    return planner;
}

static void list_unserved(struct planner *planner)
{
    struct placements *unserved = &planner->advice->unserved;

    for (size_t i = 0; i < planner->queue.count; i++) {
        if (planner_helps(planner, planner->queue.items[i])) {
            unserved->items[unserved->count++] = (struct placement){
                planner->queue.items[i]->pod, .outlook = planner->queue.items[i]->outlook};
        }
    }
}

/* Obstacles matter only while they may be why a pod still waits. */
static void list_obstacles(struct advice *advice, const struct planned_node *node)
{
    struct placements *pods = &advice->in_the_way;
    bool pods_wait = advice->unserved.count > 0;

    for (size_t i = 0; i < SKIP_COUNT; i++) {
        if ((node->skipped & BIT(i)) && (pods_wait || i == SKIP_UNKNOWN_CARD)) {
            advice->skipped[i].items[advice->skipped[i].count++] = node->name;
        }
    }
    for (const struct staying_pod *pod = node->in_the_way; pods_wait && pod; pod = pod->next) {
        pods->items[pods->count++] = pod->placement;
    }
}

static void list_passed_over(struct planner *planner)
{
    struct advice *advice = planner->advice;

    advice->in_the_way.items = ARENA_NEW(&advice->arena, struct placement, planner->staying_count);
    for (size_t i = 0; i < planner->node_count; i++) {
        const struct planned_node *node = planner->nodes[i];

        if (!has_proposal(advice, node->name)) {
            list_obstacles(advice, node);
        }
    }
}

static void propose_evictions(struct planner *planner, enum eviction_class worst_allowed)
{
    planner->worst_allowed = worst_allowed;
    propose_moves(refreshed(planner));
    propose_layouts(refreshed(planner), false);
    propose_sharing(refreshed(planner), false);
}

static void begin(struct planner *planner, const struct snapshot *snapshot)
{
    *planner->advice = (struct advice){0};
    planner->draft.serial = 1;
    overlay_init(&planner->overlay, snapshot);
    list_nodes(planner);
    list_pods(planner);
    list_queue(planner);
    count_workloads(planner);
}

static void finish(struct planner *planner)
{
    struct advice *advice = planner->advice;

    for (size_t i = 0, first = 0; i < advice->plan_count; first += advice->plans[i++].count) {
        advice->plans[i].proposals = &advice->proposals[first];
    }
    list_unserved(planner);
    list_passed_over(planner);
    free(planner->changes);
    arena_free(&planner->scratch);
    overlay_free(&planner->overlay);
}

void advise(const struct snapshot *snapshot, struct budgets *budgets,
            const struct advice_options *options, struct advice *advice)
{
    struct planner planner = {.budgets = budgets, .options = options, .advice = advice};

    begin(&planner, snapshot);
    survey_mig_manager(&planner);
    place_pods_that_fit(&planner);
    draft_commit(&planner);
    propose_layouts(refreshed(&planner), true);
    propose_sharing(refreshed(&planner), true);
    propose_evictions(&planner, EVICTION_SAFE);
    propose_preemptions(refreshed(&planner));
    propose_evictions(&planner, EVICTION_COSTLY);
    find_outlooks(refreshed(&planner));
    for (enum eviction_class worst = EVICTION_SAFE;
         snapshot->measurements && worst <= EVICTION_COSTLY; worst++) {
        planner.worst_allowed = worst;
        propose_relief_of_full_cards(refreshed(&planner));
    }
    propose_relief_of_crowding(refreshed(&planner));
    finish(&planner);
}

/* Nobody is evicted unattended for a pod that is about to get room. But no replacement counts on
 * that room. */
static void place_pods_that_will_fit(struct planner *planner)
{
    show_leaving_pods(planner, false);
    place_pods_that_fit(planner);
    show_leaving_pods(planner, true);
    draft_commit(planner);
}

/* A plan under way is checked only by the stage that made it. */
static bool runs(const struct planner *planner, enum plan_purpose purpose, bool sets_label)
{
    const struct plan *only = planner->rebalance->only;

    return !only ||
           (only->purpose == purpose && (only->proposals[0].label.key != NULL) == sets_label);
}

static void propose_for_waiting_pods(struct planner *planner)
{
    if (runs(planner, FOR_WAITING_POD, true)) {
        propose_reconfigurations(refreshed(planner), true);
    }
    if (runs(planner, FOR_WAITING_POD, false)) {
        propose_moves(refreshed(planner));
    }
    if (runs(planner, FOR_WAITING_POD, true)) {
        propose_reconfigurations(refreshed(planner), false);
    }
    if (runs(planner, FOR_HIGHER_PRIORITY, false)) {
        propose_preemptions(refreshed(planner));
    }
}

void plan_rebalance(const struct snapshot *snapshot, struct budgets *budgets,
                    const struct rebalance_options *options, struct advice *advice)
{
    struct planner planner = {
        .budgets = budgets, .options = &options->advice, .rebalance = options, .advice = advice};

    begin(&planner, snapshot);
    bool is_idle = planner.queue.count == 0;
    place_pods_that_will_fit(&planner);
    propose_for_waiting_pods(&planner);
    if (runs(&planner, FOR_WHOLE_GPU, false)) {
        propose_whole_gpus(refreshed(&planner));
    }
    if (options->consolidates && is_idle && runs(&planner, FOR_CONSOLIDATION, false)) {
        propose_consolidation(refreshed(&planner));
    }
    if (options->explains) {
        find_outlooks(refreshed(&planner));
        planner.worst_allowed = EVICTION_COSTLY;
        propose_moves(refreshed(&planner));
        propose_reconfigurations(refreshed(&planner), false);
        propose_whole_gpus(refreshed(&planner));
    }
    finish(&planner);
}

void advice_free(struct advice *advice)
{
    free(advice->proposals);
    arena_free(&advice->arena);
}
