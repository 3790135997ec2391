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
    struct planned_node *node; /* NULL if there is none */
    struct planned_pod *pods[ADVISE_MOST_MOVES];
    size_t count;
    int64_t loss;
};

/* For one waiting pod. */
struct search {
    struct planner *planner;
    const struct planned_pod *waiting;
    struct fit fit; /* every dry run is undone, so this stays valid */
    struct plan best;
    int64_t effort_left; /* to the stage, when the first plan was found */

    /* On the node in hand. */
    struct plan chosen;
    struct planned_pods movable;
    int64_t *losses;        /* of each */
    struct amounts largest; /* among the movable pods */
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

static bool is_among(const struct pod_info *info, const void *context)
{
    const struct planned_pods *pods = context;

    for (size_t i = 0; i < pods->count; i++) {
        if (pods->items[i]->info == info) {
            return true;
        }
    }
    return false;
}

static bool fits_without(struct search *search, struct planned_pods gone)
{
    struct node_info *node = node_copy(search->chosen.node->node);

    search->fit.work = (int64_t)node->pods.count;
    node_remove_pods(node, is_among, &gone);
    bool fits = fit_accepts(&search->fit, node);
    search->planner->effort -= search->fit.work;
    node_free(node);
    return fits;
}

static bool have_all_moved(struct planned_pods pods)
{
    for (size_t i = 0; i < pods.count; i++) {
        if (!pods.items[i]->home) {
            return false;
        }
    }
    return true;
}

static struct eviction eviction_for(struct search *search, const struct planned_pod *pod)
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
    struct planned_pods pods = {plan->pods, plan->count};

    return dry_run_begin(run, search->planner, plan->node, pods, search->waiting->pod->priority) &&
           have_all_moved(pods) && dry_run_reopen(run, NULL) && search->waiting->home;
}

static void try_chosen(struct search *search)
{
    struct plan *chosen = &search->chosen;
    struct dry_run run;

    if (!fits_without(search, (struct planned_pods){chosen->pods, chosen->count})) {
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

static struct amounts held_by(const struct search *search, const struct planned_pod *pod)
{
    return amounts_of(pod->request, search->waiting->request->gpus[0].resource);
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
        struct planned_pod *pod = search->movable.items[next];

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

/* Pods without GPUs are worth moving only off a node that is short of something else. */
static struct planned_pods list_replaceable(struct search *search, unsigned obstacles)
{
    struct planner *planner = search->planner;
    const struct node_info *node = search->chosen.node->node;
    bool any_helps = obstacles & ~(BIT(OBSTACLE_GPUS) | BIT(OBSTACLE_REFUSAL));
    struct planned_pods pods = {
        .items = ARENA_NEW(&planner->scratch, struct planned_pod *, node->pods.count)};

    FOR_EACH_POD(info, any_helps ? node->pods : node_gpu_pods(node)) {
        if (is_replaceable(planner, planned_pod_of(planner, info))) {
            pods.items[pods.count++] = planned_pod_of(planner, info);
        }
    }
    qsort(pods.items, pods.count, sizeof(struct planned_pod *), compare_movable);
    return pods;
}

/* Those that this stage may evict. Returns what would be lacking without them all. */
static struct amounts list_movable(struct search *search, struct planned_pods pods,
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

/* If no amount is lacking, the obstacle is a limit, a port or a rule about other pods. */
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

static void note_obstacles(struct search *search, struct planned_pods pods, struct amounts lacking)
{
    if (!fits_without(search, pods)) {
        planner_note(SKIP_IMMOVABLE_PODS, search->chosen.node);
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

/* No eviction mends the rest. */
static bool could_help(const struct search *search, const struct node_info *node,
                       struct fit_result result)
{
    const unsigned lasting = BIT(OBSTACLE_CORDON) | BIT(OBSTACLE_TAINT) | BIT(OBSTACLE_SELECTOR) |
                             BIT(OBSTACLE_NO_SUCH_GPU) | BIT(OBSTACLE_POD_AFFINITY) |
                             BIT(OBSTACLE_VOLUME);
    const struct pod_request *request = search->waiting->request;

    return !(result.obstacles & lasting) && (!result.refusal || refusal_is_load(result.refusal)) &&
           request->gpus[0].units <= node_pool(node, request->gpus[0].resource)->allocatable &&
           request->cpu_milli <= node->cpu_milli && request->memory_bytes <= node->memory_bytes;
}

/* The nominations that the waiting pod outranks are not in its way. */
static struct amounts lacking_on(const struct search *search, const struct node_info *node)
{
    struct node_info *view = node->has_nominated_pods ? fit_view_of(&search->fit, node) : NULL;
    const struct amounts lacking = shortfall(view ? view : node, search->waiting->request);

    node_free(view);
    return lacking;
}

/* False if no number of moves would help on this node. */
static bool search_node(struct search *search, struct planned_node *node, size_t moves)
{
    struct planner *planner = search->planner;
    const struct fit_result result = fit_check(&search->fit, node->node);

    planner->effort--;
    if (!could_help(search, node->node, result) || !planner_may_change(planner, node)) {
        return false;
    }
    search->chosen = (struct plan){node, .count = moves};
    struct amounts lacking = lacking_on(search, node->node);
    struct planned_pods pods = list_replaceable(search, result.obstacles);
    search->movable.items = ARENA_NEW(&planner->scratch, struct planned_pod *, pods.count);
    search->losses = ARENA_NEW(&planner->scratch, int64_t, pods.count);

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
        const struct pool *pool = node_pool(planner->nodes[i]->node, gpu->resource);
        units += pool ? pool_free(pool) : 0;
    }
    return units >= gpu->units;
}

/* `nodes` has room for all. */
static void search_nodes(struct search *search, struct planned_node **nodes)
{
    struct planner *planner = search->planner;
    size_t count = planner->node_count;

    memcpy(nodes, planner->nodes, count * sizeof(struct planned_node *));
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

static bool make_room(struct planner *planner, const struct planned_pod *waiting,
                      struct planned_node **nodes)
{
    struct search search = {planner, .waiting = waiting};
    struct dry_run run;

    if (planner_helps(planner, waiting) && has_enough_free(planner, &waiting->request->gpus[0])) {
        search.fit = fit_begin(&planner->overlay.snapshot, waiting->info);
        search_nodes(&search, nodes);
        fit_end(&search.fit);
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

static bool are_twins(const struct planned_pod *a, const struct planned_pod *b)
{
    struct shape shapes[] = {shape_of(a->request), shape_of(b->request)};

    return a->request->workload != 0 && a->request->workload == b->request->workload &&
           shape_compare(&shapes[0], &shapes[1]) == 0;
}

void propose_moves(struct planner *planner)
{
    const struct planned_pod *hopeless = NULL;
    struct planned_node **nodes =
        ARENA_NEW(&planner->advice->arena, struct planned_node *, planner->node_count);

    /* A pod that is served leaves the queue, and the next takes its index. */
    for (size_t i = 0; i < planner->queue.count && planner_goes_on(planner);) {
        const struct planned_pod *waiting = planner->queue.items[i];

        if ((hopeless && are_twins(hopeless, waiting)) || !make_room(planner, waiting, nodes)) {
            hopeless = waiting;
            i++;
        }
    }
}
