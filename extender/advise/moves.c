/* The fewest evictions from one node that let a waiting pod in: every set of one pod on every node,
 * then every set of two, and so on. */
#include "planner.h"
#include "policy/quantity.h"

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

struct search {
    struct planner *planner;
    const struct pod_entry *waiting;
    struct node_entry *node;
    struct pod_list movable;
    struct amounts largest; /* among the movable pods */
    struct pod_entry *chosen[ADVISE_MOST_MOVES];
    size_t moves;
    struct tenant *spare; /* room for a copy of the node's tenants */
};

static struct amounts amounts_of(const struct demand *demand, const char *resource)
{
    const struct gpu_request *request = demand_request(demand, resource);

    return (struct amounts){
        {request ? request->units : 0, demand->cpu_milli, demand->memory_bytes}};
}

static struct amounts shortfall(const struct node *node, const struct demand *demand)
{
    const struct pool *pool = node_pool(node, demand->gpus[0].resource);
    struct amounts wanted = amounts_of(demand, pool->resource);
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

static bool is_among(struct pod_list pods, const struct tenant *tenant)
{
    for (size_t i = 0; i < pods.count; i++) {
        if (&pods.items[i]->tenant == tenant) {
            return true;
        }
    }
    return false;
}

static bool fits_without(struct search *search, struct pod_list gone)
{
    struct node node = search->node->node;
    struct tenant *copy = search->spare;
    struct tenant *staying = NULL;

    for (const struct tenant *tenant = node.tenants; tenant; tenant = tenant->next) {
        if (!is_among(gone, tenant)) {
            *copy = (struct tenant){tenant->demand, tenant->standing, .next = staying};
            staying = copy++;
        }
    }
    search->planner->effort -= node.pods;
    node_seat(&node, staying);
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

static bool try_chosen(struct search *search)
{
    struct pod_list chosen = {search->chosen, search->moves};
    struct rehearsal rehearsal;

    if (!fits_without(search, chosen)) {
        return false;
    }
    if (rehearsal_begin(&rehearsal, search->planner, search->node, chosen) &&
        have_all_moved(chosen) && rehearsal_reopen(&rehearsal, NULL) && search->waiting->home) {
        rehearsal_keep(&rehearsal, (struct proposal){.kind = PROPOSAL_MOVES});
        return true;
    }
    rehearsal_undo(&rehearsal);
    return false;
}

/* Completes the `count` pods chosen with movable ones from `first` on. */
static bool choose(struct search *search, size_t count, size_t first, struct amounts lacking)
{
    int64_t left = (int64_t)(search->moves - count);

    search->planner->effort--;
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        if (lacking.of[i] > saturating_multiply(search->largest.of[i], left)) {
            return false;
        }
    }
    if (left == 0) {
        return try_chosen(search);
    }
    for (size_t next = first; next < search->movable.count && planner_goes_on(search->planner);
         next++) {
        struct pod_entry *pod = search->movable.items[next];
        struct amounts rest = amounts_of(&pod->demand, search->waiting->demand.gpus[0].resource);

        for (size_t i = 0; i < MEASURE_COUNT; i++) {
            rest.of[i] = max64(lacking.of[i] - rest.of[i], 0);
        }
        search->chosen[count] = pod;
        if (choose(search, count + 1, next + 1, rest)) {
            return true;
        }
    }
    return false;
}

/* Large pods first, as they are the hardest to rehouse. */
static int compare_movable(const void *left, const void *right)
{
    const struct pod_entry *a = *(struct pod_entry *const *)left;
    const struct pod_entry *b = *(struct pod_entry *const *)right;
    int32_t a_units = a->demand.gpu_count ? a->demand.gpus[0].units : 0;
    int32_t b_units = b->demand.gpu_count ? b->demand.gpus[0].units : 0;

    if (a_units != b_units) {
        return a_units > b_units ? -1 : 1;
    }
    int order = strcmp(a->pod->namespace_name, b->pod->namespace_name);
    return order ? order : strcmp(a->pod->name, b->pod->name);
}

/* Pods without GPUs are worth moving only off a node that is short of something else. */
static void list_movable(struct search *search, struct amounts lacking)
{
    const struct node *node = &search->node->node;
    bool any_helps = lacking.of[MEASURE_CPU] > 0 || lacking.of[MEASURE_MEMORY] > 0 ||
                     node->pods >= node->object->pod_limit;

    for (const struct tenant *tenant = node->tenants; tenant; tenant = tenant->next) {
        if ((any_helps || tenant->demand->gpu_count > 0) && is_movable(pod_entry_of(tenant))) {
            struct amounts held =
                amounts_of(tenant->demand, search->waiting->demand.gpus[0].resource);

            search->movable.items[search->movable.count++] = pod_entry_of(tenant);
            for (size_t i = 0; i < MEASURE_COUNT; i++) {
                search->largest.of[i] = max64(search->largest.of[i], held.of[i]);
            }
        }
    }
    qsort(search->movable.items, search->movable.count, sizeof(struct pod_entry *),
          compare_movable);
}

static bool search_node(struct planner *planner, const struct pod_entry *waiting,
                        struct node_entry *node, size_t moves)
{
    struct search search = {planner, waiting, node, .moves = moves};
    struct node empty = node->node;
    size_t pods = (size_t)node->node.pods;

    node_seat(&empty, NULL);
    if (!pod_fits(planner, waiting, &empty) || !planner_may_change(planner, node)) {
        return false;
    }
    search.movable.items = planner_scratch(planner, pods, sizeof(struct pod_entry *));
    search.spare = planner_scratch(planner, pods, sizeof *search.spare);
    if (!search.movable.items || !search.spare) {
        return false;
    }
    struct amounts lacking = shortfall(&node->node, &waiting->demand);
    list_movable(&search, lacking);
    if (fits_without(&search, search.movable)) {
        return choose(&search, 0, 0, lacking);
    }
    if (moves == 1) {
        planner_note(planner, OBSTACLE_IMMOVABLE_PODS, node);
    }
    return false;
}

/* Moves gather free units, but make none. */
static bool has_enough_free(struct planner *planner, const struct gpu_request *request)
{
    int64_t units = 0;

    for (size_t i = 0; i < planner->node_count && units < request->units; i++, planner->effort--) {
        const struct pool *pool = node_pool(&planner->nodes[i]->node, request->resource);
        units += pool ? pool_free(pool) : 0;
    }
    return units >= request->units;
}

static bool make_room(struct planner *planner, const struct pod_entry *waiting)
{
    if (!planner_helps(planner, waiting) || !has_enough_free(planner, &waiting->demand.gpus[0])) {
        return false;
    }
    for (size_t moves = 1; moves <= (size_t)planner->request->most_moves; moves++) {
        for (size_t i = 0; i < planner->node_count && planner_goes_on(planner); i++) {
            bool found = search_node(planner, waiting, planner->nodes[i], moves);

            arena_reset(&planner->scratch);
            if (found) {
                return true;
            }
        }
    }
    return false;
}

static bool are_twins(const struct pod_entry *a, const struct pod_entry *b)
{
    struct shape shapes[] = {shape_of(&a->demand), shape_of(&b->demand)};

    return a->demand.workload != 0 && a->demand.workload == b->demand.workload &&
           shape_compare(&shapes[0], &shapes[1]) == 0;
}

void propose_moves(struct planner *planner)
{
    const struct pod_entry *hopeless = NULL;

    /* A pod that is served leaves the queue, and the next takes its index. */
    for (size_t i = 0; i < planner->queue.count && planner_goes_on(planner);) {
        const struct pod_entry *waiting = planner->queue.items[i];

        if ((hopeless && are_twins(hopeless, waiting)) || !make_room(planner, waiting)) {
            hopeless = waiting;
            i++;
        }
    }
}
