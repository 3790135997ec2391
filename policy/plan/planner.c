/* Runs the stages, from the change that disturbs least to the one that disturbs most. */
#include "planner.h"

enum {
    STAGE_EFFORT = 10 * 1000 * 1000,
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
            (struct planned_pod){info, info->pod, info->request, home};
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

/* A nominated pod is not among them: preemption is already making room for it. */
static void list_queue(struct planner *planner)
{
    const struct pod_list waiting = planner->overlay.snapshot.waiting;
    struct advice *advice = planner->advice;
    struct planned_pods *queue = &planner->queue;

    queue->items = ARENA_NEW(&advice->arena, struct planned_pod *, waiting.count);
    advice->fitting.items = ARENA_NEW(&advice->arena, struct placement, waiting.count);
    advice->unserved.items = ARENA_NEW(&advice->arena, struct placement, waiting.count);
    FOR_EACH_POD(info, waiting) {
        struct planned_pod *pod = planned_pod_of(planner, info);

        if (info->request->gpu_count == 0 || info->pod->terminating) {
            continue;
        }
        if (info->pod->is_gated) {
            advice->gated += planner_helps(planner, pod);
        } else {
            queue->items[queue->count++] = pod;
        }
    }
    qsort((void *)queue->items, queue->count, sizeof(struct planned_pod *), compare_queued);
}

/* Their room is spoken for, and no proposal may take the credit for them. */
static void place_pods_that_fit(struct planner *planner)
{
    struct placements *fitting = &planner->advice->fitting;
    struct planned_pods *queue = &planner->queue;
    size_t left = 0;

    for (size_t i = 0; i < queue->count; i++) {
        struct planned_pod *pod = queue->items[i];
        struct planned_node *node = best_node(planner, pod, NULL);

        if (!node) {
            queue->items[left++] = pod;
            continue;
        }
        put_pod(planner, pod, node);
        if (planner_helps(planner, pod)) {
            fitting->items[fitting->count++] = (struct placement){pod->pod, .node = node->name};
        }
    }
    queue->count = left;
}

static struct planner *refreshed(struct planner *planner)
{
    planner->effort = STAGE_EFFORT;
    return planner;
}

static void list_unserved(struct planner *planner)
{
    struct placements *unserved = &planner->advice->unserved;

    for (size_t i = 0; i < planner->queue.count; i++) {
        if (planner_helps(planner, planner->queue.items[i])) {
            unserved->items[unserved->count++].pod = planner->queue.items[i]->pod;
        }
    }
}

/* Obstacles matter only while they may be why a pod still waits. */
static void list_obstacles(struct advice *advice, const struct planned_node *node)
{
    struct placements *pods = &advice->protected_pods;
    bool pods_wait = advice->unserved.count > 0;

    for (size_t i = 0; i < SKIP_COUNT; i++) {
        if ((node->skipped & BIT(i)) && (pods_wait || i == SKIP_UNKNOWN_CARD)) {
            advice->skipped[i].items[advice->skipped[i].count++] = node->name;
        }
    }
    for (const struct protected_pod *pod = node->protected_pods; pods_wait && pod;
         pod = pod->next) {
        pods->items[pods->count++] = pod->placement;
    }
}

static void list_passed_over(struct planner *planner)
{
    struct advice *advice = planner->advice;

    advice->protected_pods.items =
        ARENA_NEW(&advice->arena, struct placement, planner->protected_count);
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

void advise(const struct snapshot *snapshot, struct budgets *budgets,
            const struct advice_options *options, struct advice *advice)
{
    struct planner planner = {.budgets = budgets, .options = options, .advice = advice};

    *advice = (struct advice){0};
    overlay_init(&planner.overlay, snapshot);
    list_nodes(&planner);
    list_pods(&planner);
    list_queue(&planner);
    count_workloads(&planner);
    survey_mig_manager(&planner);
    place_pods_that_fit(&planner);
    propose_layouts(refreshed(&planner), true);
    propose_sharing(refreshed(&planner), true);
    propose_evictions(&planner, EVICTION_SAFE);
    propose_evictions(&planner, EVICTION_COSTLY);
    propose_relief_of_crowding(refreshed(&planner));
    list_unserved(&planner);
    list_passed_over(&planner);
    arena_free(&planner.scratch);
    overlay_free(&planner.overlay);
}

void advice_free(struct advice *advice)
{
    arena_free(&advice->arena);
}
