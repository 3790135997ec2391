/* The evictions from one node that let a waiting pod in with the least loss, and then the fewest:
 * every set of one pod on every node, then every set of two, and so on. */
#include "planner.h"
#include "policy/model/quantity.h"

enum {
    /* For finding a cheaper plan, once there is one. It does not count against the stage. */
    IMPROVING_EFFORT = 500 * 1000,
};

/* What a pod holds of the things that the waiting pod needs. */
enum measure {
    MEASURE_UNITS,
    MEASURE_CPU,
    MEASURE_MEMORY,
    MEASURE_COUNT,
};

struct amounts {
    int64_t of[MEASURE_COUNT];
};

struct plan {
    struct node_entry *node; /* NULL if there is none */
    struct pod_entry *pods[ADVISE_MOST_MOVES];
    size_t count;
    int64_t loss;
};

/* For one waiting pod. */
struct search {
    struct planner *planner;
    const struct pod_entry *waiting;
    struct plan best;
    int64_t effort_left; /* to the stage, when the first plan was found */

    /* On the node in hand. */
    struct plan chosen;
    struct pod_list movable;
    int64_t *losses;        /* of each */
    struct amounts largest; /* among the movable pods */
    struct pod_info *spare; /* room for a copy of the node's pods */
};

static struct amounts amounts_of(const struct pod_request *request, const char *resource)
{
    const struct gpu_request *gpu = gpu_request_for(request, resource);

    return (struct amounts){{gpu ? gpu->units : 0, request->cpu_milli, request->memory_bytes}};
}

static struct amounts shortfall(const struct node_info *node, const struct pod_request *request)
{
    const struct pool *pool = node_pool(node, request->gpus[0].resource);
    struct amounts wanted = amounts_of(request, pool->resource);
    struct amounts used = {{pool->used, node->cpu_used, node->memory_used}};
    struct amounts total = {{pool->allocatable, node->cpu_milli, node->memory_bytes}};
    struct amounts lacking = {{0}};

    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        if (wanted.of[i] > 0) {
            lacking.of[i] = max64(saturating_add(wanted.of[i], used.of[i]) - total.of[i], 0);
        }
    }
    return lacking;
}

static bool is_among(struct pod_list pods, const struct pod_info *info)
{
    for (size_t i = 0; i < pods.count; i++) {
        if (&pods.items[i]->info == info) {
            return true;
        }
    }
    return false;
}

static bool fits_without(struct search *search, struct pod_list gone)
{
    struct node_info node = search->chosen.node->node;
    struct pod_info *copy = search->spare;
    struct pod_info *staying = NULL;

    for (const struct pod_info *info = node.infos; info; info = info->next) {
        if (!is_among(gone, info)) {
            *copy = (struct pod_info){info->request, info->state, .next = staying};
            staying = copy++;
        }
    }
    search->planner->effort -= node.pods;
    node_set_pods(&node, staying);
    return pod_fits(search->planner, search->waiting, &node);
}

static bool have_all_moved(struct pod_list pods)
{
    for (size_t i = 0; i < pods.count; i++) {
        if (!pods.items[i]->home) {
            return false;
        }
    }
    return true;
}

static struct eviction eviction_for(struct search *search, const struct pod_entry *pod)
{
    struct eviction_context context =
        context_for(search->planner, pod->pod, search->waiting->pod->priority);

    return eviction_of(&context, pod->pod);
}

/* Plans without a loss were taken in the safe stage, so the costly one cannot beat the least. */
static bool goes_on(struct search *search)
{
    struct planner *planner = search->planner;

    if (!search->best.node) {
        return planner_goes_on(planner);
    }
    return search->best.loss > LEAST_EVICTION_LOSS && planner->effort > 0;
}

static bool is_better(const struct search *search, int64_t loss)
{
    return !search->best.node || loss < search->best.loss;
}

static bool dry_run_plan(struct dry_run *run, struct search *search, struct plan *plan)
{
    struct pod_list pods = {plan->pods, plan->count};

    return dry_run_begin(run, search->planner, plan->node, pods, search->waiting->pod->priority) &&
           have_all_moved(pods) && dry_run_reopen(run, NULL) && search->waiting->home;
}

static void try_chosen(struct search *search)
{
    struct plan *chosen = &search->chosen;
    struct dry_run run;

    if (!fits_without(search, (struct pod_list){chosen->pods, chosen->count})) {
        return;
    }
    if (dry_run_plan(&run, search, chosen) && is_better(search, run.loss)) {
        if (!search->best.node) {
            search->effort_left = search->planner->effort;
            search->planner->effort = IMPROVING_EFFORT;
        }
        search->best = *chosen;
        search->best.loss = run.loss;
    }
    dry_run_undo(&run);
}

static struct amounts held_by(const struct search *search, const struct pod_entry *pod)
{
    return amounts_of(&pod->request, search->waiting->request.gpus[0].resource);
}

static struct amounts still_lacking(struct amounts lacking, struct amounts freed)
{
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        lacking.of[i] = max64(lacking.of[i] - freed.of[i], 0);
    }
    return lacking;
}

/* Completes the `count` pods chosen with movable ones from `first` on. `loss` is the sum for each
 * pod alone, and together they never lose less. */
static void choose(struct search *search, size_t count, size_t first, struct amounts lacking,
                   int64_t loss)
{
    int64_t left = (int64_t)(search->chosen.count - count);

    search->planner->effort--;
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        if (lacking.of[i] > saturating_multiply(search->largest.of[i], left)) {
            return;
        }
    }
    if (left == 0) {
        try_chosen(search);
        return;
    }
    for (size_t next = first; next < search->movable.count && goes_on(search); next++) {
        struct pod_entry *pod = search->movable.items[next];

        if (is_better(search, loss + search->losses[next])) {
            search->chosen.pods[count] = pod;
            choose(search, count + 1, next + 1, still_lacking(lacking, held_by(search, pod)),
                   loss + search->losses[next]);
        }
    }
}

/* Large pods first, as they are the hardest to rehouse. */
static int compare_movable(const void *left, const void *right)
{
    const struct pod_entry *a = *(struct pod_entry *const *)left;
    const struct pod_entry *b = *(struct pod_entry *const *)right;
    int32_t a_units = a->request.gpu_count ? a->request.gpus[0].units : 0;
    int32_t b_units = b->request.gpu_count ? b->request.gpus[0].units : 0;

    if (a_units != b_units) {
        return a_units > b_units ? -1 : 1;
    }
    int order = strcmp(a->pod->namespace_name, b->pod->namespace_name);
    return order ? order : strcmp(a->pod->name, b->pod->name);
}

/* Pods without GPUs are worth moving only off a node that is short of something else. */
static struct pod_list list_replaceable(struct search *search, struct amounts lacking)
{
    const struct node_info *node = &search->chosen.node->node;
    bool any_helps = lacking.of[MEASURE_CPU] > 0 || lacking.of[MEASURE_MEMORY] > 0 ||
                     node->pods >= node->object->pod_limit;
    struct pod_list pods = {
        .items = planner_scratch(search->planner, (size_t)node->pods, sizeof(struct pod_entry *)),
    };

    if (!pods.items) {
        return pods;
    }
    for (const struct pod_info *info = node->infos; info; info = info->next) {
        if ((any_helps || info->request->gpu_count > 0) && is_replaceable(pod_entry_of(info))) {
            pods.items[pods.count++] = pod_entry_of(info);
        }
    }
    qsort(pods.items, pods.count, sizeof(struct pod_entry *), compare_movable);
    return pods;
}

/* Those that this stage may evict. Returns what would be lacking without them all. */
static struct amounts list_movable(struct search *search, struct pod_list pods,
                                   struct amounts lacking)
{
    search->movable.count = 0;
    search->largest = (struct amounts){{0}};
    for (size_t i = 0; i < pods.count; i++) {
        struct eviction eviction = eviction_for(search, pods.items[i]);
        struct amounts held = held_by(search, pods.items[i]);

        if (eviction_class(&eviction) > search->planner->worst_allowed) {
            continue;
        }
        search->losses[search->movable.count] = eviction_loss(&eviction);
        search->movable.items[search->movable.count++] = pods.items[i];
        lacking = still_lacking(lacking, held);
        for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
            search->largest.of[measure] = max64(search->largest.of[measure], held.of[measure]);
        }
    }
    return lacking;
}

/* If no amount is lacking, the obstacle is a limit on sharing or on the number of pods. */
static bool is_in_the_way(struct amounts held, struct amounts lacking)
{
    bool lacks = false;

    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        if (lacking.of[i] > 0 && held.of[i] > 0) {
            return true;
        }
        lacks = lacks || lacking.of[i] > 0;
    }
    return !lacks;
}

static void note_obstacles(struct search *search, struct pod_list pods, struct amounts lacking)
{
    if (!fits_without(search, pods)) {
        planner_note(search->planner, SKIP_IMMOVABLE_PODS, search->chosen.node);
        return;
    }
    for (size_t i = 0; i < pods.count; i++) {
        struct eviction eviction = eviction_for(search, pods.items[i]);

        if (eviction_class(&eviction) == EVICTION_PROTECTED &&
            is_in_the_way(held_by(search, pods.items[i]), lacking)) {
            planner_note_protected(search->planner, search->chosen.node, pods.items[i]->pod,
                                   eviction);
        }
    }
}

/* False if no number of moves would help on this node. */
static bool search_node(struct search *search, struct node_entry *node, size_t moves)
{
    struct planner *planner = search->planner;
    struct node_info empty = node->node;

    node_set_pods(&empty, NULL);
    if (!pod_fits(planner, search->waiting, &empty) || !planner_may_change(planner, node)) {
        return false;
    }
    search->chosen = (struct plan){node, .count = moves};
    struct amounts lacking = shortfall(&node->node, &search->waiting->request);
    struct pod_list pods = list_replaceable(search, lacking);
    search->movable.items = planner_scratch(planner, pods.count, sizeof(struct pod_entry *));
    search->losses = planner_scratch(planner, pods.count, sizeof *search->losses);
    search->spare = planner_scratch(planner, (size_t)node->node.pods, sizeof *search->spare);
    if (!search->movable.items || !search->losses || !search->spare) {
        return false;
    }
    struct amounts remaining = list_movable(search, pods, lacking);
    if (fits_without(search, search->movable)) {
        choose(search, 0, 0, lacking, 0);
        return search->movable.count > moves;
    }
    if (planner->worst_allowed == EVICTION_COSTLY) {
        note_obstacles(search, pods, remaining);
    }
    return false;
}

/* Moves gather free units, but make none. */
static bool has_enough_free(struct planner *planner, const struct gpu_request *gpu)
{
    int64_t units = 0;

    for (size_t i = 0; i < planner->node_count && units < gpu->units; i++, planner->effort--) {
        const struct pool *pool = node_pool(&planner->nodes[i]->node, gpu->resource);
        units += pool ? pool_free(pool) : 0;
    }
    return units >= gpu->units;
}

/* `nodes` has room for all. */
static void search_nodes(struct search *search, struct node_entry **nodes)
{
    struct planner *planner = search->planner;
    size_t count = planner->node_count;

    memcpy(nodes, planner->nodes, count * sizeof(struct node_entry *));
    for (size_t moves = 1; moves <= (size_t)planner->options->most_moves; moves++) {
        size_t left = 0;

        for (size_t i = 0; i < count && goes_on(search); i++) {
            if (search_node(search, nodes[i], moves)) {
                nodes[left++] = nodes[i];
            }
            arena_reset(&planner->scratch);
        }
        count = left;
    }
}

static bool make_room(struct planner *planner, const struct pod_entry *waiting,
                      struct node_entry **nodes)
{
    struct search search = {planner, .waiting = waiting};
    struct dry_run run;

    if (planner_helps(planner, waiting) && has_enough_free(planner, &waiting->request.gpus[0])) {
        search_nodes(&search, nodes);
    }
    if (!search.best.node) {
        return false;
    }
    bool helps = dry_run_plan(&run, &search, &search.best);
    if (helps) {
        dry_run_keep(&run, (struct proposal){.kind = PROPOSAL_MOVES});
    } else {
        dry_run_undo(&run);
    }
    planner->effort = search.effort_left;
    return helps;
}

static bool are_twins(const struct pod_entry *a, const struct pod_entry *b)
{
    struct shape shapes[] = {shape_of(&a->request), shape_of(&b->request)};

    return a->request.workload != 0 && a->request.workload == b->request.workload &&
           shape_compare(&shapes[0], &shapes[1]) == 0;
}

void propose_moves(struct planner *planner)
{
    const struct pod_entry *hopeless = NULL;
    struct node_entry **nodes =
        ARENA_NEW(&planner->advice->arena, struct node_entry *, planner->node_count);

    if (!nodes) {
        planner->out_of_memory = true;
        return;
    }
    /* A pod that is served leaves the queue, and the next takes its index. */
    for (size_t i = 0; i < planner->queue.count && planner_goes_on(planner);) {
        const struct pod_entry *waiting = planner->queue.items[i];

        if ((hopeless && are_twins(hopeless, waiting)) || !make_room(planner, waiting, nodes)) {
            hopeless = waiting;
            i++;
        }
    }
}
