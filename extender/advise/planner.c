/* Runs the stages, from the change that disturbs least to the one that disturbs most. */
#include "planner.h"

enum {
    STAGE_EFFORT = 10 * 1000 * 1000,
};

bool planner_goes_on(struct planner *planner)
{
    bool at_limit =
        planner->effort <= 0 || planner->advice->proposal_count == ADVISE_MOST_PROPOSALS;

    planner->advice->cut_short |= at_limit;
    return !at_limit && !planner->out_of_memory;
}

bool planner_helps(const struct planner *planner, const struct pod_entry *pod)
{
    const char *wanted = planner->options->namespace_name;

    return !wanted || same_text(wanted, pod->pod->namespace_name);
}

static bool has_proposal(const struct advice *advice, const char *node)
{
    for (size_t i = 0; i < advice->proposal_count; i++) {
        if (advice->proposals[i].node == node) {
            return true;
        }
    }
    return false;
}

bool planner_may_change(const struct planner *planner, const struct node_entry *node)
{
    const struct node *object = node->node.object;

    return !object->cordoned && node->node.hold == REFUSAL_NONE &&
           selector_matches(&planner->options->nodes, &object->labels, node->name) &&
           !has_proposal(planner->advice, node->name);
}

void planner_note(struct planner *planner, enum skip_reason reason, const struct node_entry *node)
{
    planner->notes[node->position].skipped |= 1U << reason;
}

void planner_note_protected(struct planner *planner, const struct node_entry *node,
                            const struct pod *pod, struct eviction eviction)
{
    struct protected_pod **place = &planner->notes[node->position].protected_pods;

    while (*place && (*place)->placement.pod != pod) {
        place = &(*place)->next;
    }
    if (*place) {
        return;
    }
    *place = ARENA_NEW(&planner->advice->arena, struct protected_pod, 1);
    if (!*place) {
        planner->out_of_memory = true;
        return;
    }
    (*place)->placement = (struct placement){pod, node->name, eviction};
    planner->protected_count++;
    planner_note(planner, SKIP_PROTECTED_PODS, node);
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

void *planner_scratch(struct planner *planner, size_t count, size_t size)
{
    void *memory = arena_calloc(&planner->scratch, count, size);

    planner->out_of_memory |= !memory;
    return memory;
}

/* Priority, then age. */
static int compare_queued(const void *left, const void *right)
{
    const struct pod *a = (*(struct pod_entry *const *)left)->pod;
    const struct pod *b = (*(struct pod_entry *const *)right)->pod;

    if (a->priority != b->priority) {
        return a->priority > b->priority ? -1 : 1;
    }
    if (a->created != b->created) {
        return a->created < b->created ? -1 : 1;
    }
    int order = strcmp(a->namespace_name, b->namespace_name);
    return order ? order : strcmp(a->name, b->name);
}

struct pod_list gpu_pods_of(struct planner *planner, const struct node_entry *node)
{
    struct pod_list pods = {
        .items = planner_scratch(planner, (size_t)node->node.pods, sizeof(struct pod_entry *)),
    };

    if (!pods.items) {
        return pods;
    }
    for (const struct pod_info *info = node->infos; info; info = info->next) {
        if (info->request->gpu_count > 0) {
            pods.items[pods.count++] = pod_entry_of(info);
        }
    }
    qsort(pods.items, pods.count, sizeof(struct pod_entry *), compare_queued);
    return pods;
}

int compare_node_sizes(const struct node_entry *a, const struct node_entry *b)
{
    if (a->node.cards != b->node.cards) {
        return a->node.cards < b->node.cards ? -1 : 1;
    }
    return strcmp(a->name, b->name);
}

static int compare_nodes(const void *a, const void *b)
{
    return compare_node_sizes(*(struct node_entry *const *)a, *(struct node_entry *const *)b);
}

static bool list_nodes(struct planner *planner)
{
    struct arena *arena = &planner->advice->arena;
    size_t most = HASH_COUNT(planner->store->nodes);

    planner->nodes = ARENA_NEW(arena, struct node_entry *, most);
    planner->candidates = ARENA_NEW(arena, struct candidate, most);
    planner->notes = ARENA_NEW(arena, struct node_notes, planner->store->cluster.node_slots);
    for (size_t i = 0; i < SKIP_COUNT; i++) {
        planner->advice->skipped[i].items = ARENA_NEW(arena, const char *, most);
    }
    if (arena->exhausted) {
        return false;
    }
    STORE_FOR_EACH_NODE(entry, planner->store) {
        planner->nodes[planner->node_count++] = entry;
    }
    qsort(planner->nodes, planner->node_count, sizeof(struct node_entry *), compare_nodes);
    return true;
}

/* A nominated pod has a home: preemption is already making room for it. */
static bool lacks_a_gpu(const struct pod_entry *entry)
{
    return !entry->home && entry->request.gpu_count > 0 && !entry->pod->terminating;
}

static bool is_gated(const struct pod_entry *entry)
{
    return (entry->pod->features & FEATURE_SCHEDULING_GATES) != 0;
}

static bool is_waiting(const struct pod_entry *entry)
{
    return lacks_a_gpu(entry) && !is_gated(entry);
}

static bool list_queue(struct planner *planner)
{
    struct advice *advice = planner->advice;
    struct pod_list *queue = &planner->queue;
    size_t count = 0;

    STORE_FOR_EACH_POD(entry, planner->store) {
        count += is_waiting(entry);
        advice->gated += lacks_a_gpu(entry) && is_gated(entry) && planner_helps(planner, entry);
    }
    queue->items = ARENA_NEW(&advice->arena, struct pod_entry *, count);
    advice->fitting.items = ARENA_NEW(&advice->arena, struct placement, count);
    advice->unserved.items = ARENA_NEW(&advice->arena, struct placement, count);
    if (advice->arena.exhausted) {
        return false;
    }
    STORE_FOR_EACH_POD(entry, planner->store) {
        if (is_waiting(entry)) {
            queue->items[queue->count++] = entry;
        }
    }
    qsort(queue->items, queue->count, sizeof(struct pod_entry *), compare_queued);
    return true;
}

/* Their room is spoken for, and no proposal may take the credit for them. */
static void place_pods_that_fit(struct planner *planner)
{
    struct placements *fitting = &planner->advice->fitting;
    struct pod_list *queue = &planner->queue;
    size_t left = 0;

    for (size_t i = 0; i < queue->count; i++) {
        struct pod_entry *pod = queue->items[i];
        const struct node_entry *node = best_node(planner, pod, NULL);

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
static void list_obstacles(struct advice *advice, const char *node, const struct node_notes *notes)
{
    struct placements *pods = &advice->protected_pods;
    bool pods_wait = advice->unserved.count > 0;

    for (size_t i = 0; i < SKIP_COUNT; i++) {
        if ((notes->skipped & (1U << i)) && (pods_wait || i == SKIP_UNKNOWN_CARD)) {
            advice->skipped[i].items[advice->skipped[i].count++] = node;
        }
    }
    for (const struct protected_pod *pod = notes->protected_pods; pods_wait && pod;
         pod = pod->next) {
        pods->items[pods->count++] = pod->placement;
    }
}

static bool list_passed_over(struct planner *planner)
{
    struct advice *advice = planner->advice;

    advice->protected_pods.items =
        ARENA_NEW(&advice->arena, struct placement, planner->protected_count);
    for (size_t i = 0; advice->protected_pods.items && i < planner->node_count; i++) {
        const struct node_entry *node = planner->nodes[i];

        if (!has_proposal(advice, node->name)) {
            list_obstacles(advice, node->name, &planner->notes[node->position]);
        }
    }
    return advice->protected_pods.items != NULL;
}

static void propose_evictions(struct planner *planner, enum eviction_class worst_allowed)
{
    planner->worst_allowed = worst_allowed;
    propose_moves(refreshed(planner));
    propose_layouts(refreshed(planner), false);
    propose_sharing(refreshed(planner), false);
}

bool advise(struct store *store, struct budgets *budgets, const struct advice_options *options,
            struct advice *advice)
{
    struct planner planner = {store, budgets, options, .advice = advice};

    *advice = (struct advice){.config = store->config, .budget_problem = options->budget_problem};
    if (!list_nodes(&planner) || !list_queue(&planner) || !count_workloads(&planner) ||
        !survey_mig_manager(&planner)) {
        return false;
    }
    place_pods_that_fit(&planner);
    propose_layouts(refreshed(&planner), true);
    propose_sharing(refreshed(&planner), true);
    propose_evictions(&planner, EVICTION_SAFE);
    propose_evictions(&planner, EVICTION_COSTLY);
    propose_relief_of_crowding(refreshed(&planner));
    list_unserved(&planner);
    arena_free(&planner.scratch);
    return list_passed_over(&planner) && !planner.out_of_memory;
}

void advice_free(struct advice *advice)
{
    arena_free(&advice->arena);
}
