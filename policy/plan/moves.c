/* The evictions that let one pod in with the least loss, and then the fewest: every set of one pod
 * on every node, then every set of two, and so on. If an evicted pod finds no room, the same search
 * can make some for it: that is a chain. */
#include "amounts.h"
#include "planner.h"
#include "policy/model/memory.h"
#include "policy/model/quantity.h"

enum {
    /* For finding a better choice, once there is one. It does not count against the stage. */
    IMPROVING_EFFORT = 500 * 1000,

    /* For one pod's chains, so that a hopeless pod leaves effort for those behind it. */
    CHAIN_EFFORT = 1000 * 1000,

    LONGEST_CHAIN = 3, /* nodes */
};

/* Pods to evict from one node. The rest is what the draft would have with them and their chains. */
struct choice {
    struct planned_node *node; /* NULL if there is none */
    struct planned_pod *pods[ADVISE_MOST_MOVES];
    size_t count;
    int64_t units; /* that the pods hold */
    int64_t loss;
    int64_t evictions;
};

struct search {
    struct planner *planner;
    struct planned_pod *waiting;
    int depth;              /* the searches that this one is a part of */
    int64_t most_evictions; /* in the draft */
    bool makes_chains;
    struct fit fit;     /* every dry run is undone, so this stays valid */
    int64_t most_units; /* that are free on any one node */
    struct choice best;
    int64_t effort_left; /* to the stage, when the first choice was found */

    /* On the node in hand. */
    struct arena arena;
    struct choice chosen;
    struct planned_pods movable;
    int64_t *losses;        /* of each */
    struct amounts largest; /* among the movable pods */
};

static bool search_for(struct planner *planner, struct planned_pod *pod, int64_t most_evictions,
                       int depth);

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

static struct eviction eviction_for(struct search *search, const struct planned_pod *pod)
{
    struct planner *planner = search->planner;
    struct eviction_context context =
        context_for(planner, pod->pod, planner->draft.pod->pod->priority);

    return eviction_of(&context, pod->pod);
}

/* Choices without a loss were taken in the safe stage, so the costly one cannot beat the least. */
static bool goes_on(struct search *search)
{
    struct planner *planner = search->planner;
    const struct choice *best = &search->best;

    if (!best->node) {
        return planner_goes_on(planner);
    }
    bool may_lose_less = best->loss - planner->draft.loss > LEAST_EVICTION_LOSS;
    return search->depth == 0 && planner->effort > 0 &&
           (may_lose_less ||
            planner->draft.evictions + (int64_t)search->chosen.count <= best->evictions);
}

/* Large pods need the large nodes, so a smaller node outweighs moving fewer units. */
static bool is_better(const struct search *search, const struct choice *choice)
{
    const struct choice *best = &search->best;

    if (!best->node || choice->loss != best->loss) {
        return !best->node || choice->loss < best->loss;
    }
    if (choice->evictions != best->evictions) {
        return choice->evictions < best->evictions;
    }
    return choice->node->node->cards <= best->node->node->cards && choice->units < best->units;
}

/* Room for a pod without GPUs is not worth a chain. */
static void make_chains(struct search *search, struct planned_pods evicted)
{
    for (size_t i = 0; search->makes_chains && i < evicted.count; i++) {
        struct planned_pod *pod = evicted.items[i];

        if (!pod->home &&
            (pod->request->gpu_count == 0 ||
             !search_for(search->planner, pod, search->most_evictions, search->depth + 1))) {
            return;
        }
    }
}

static bool dry_run_choice(struct dry_run *run, struct search *search, struct choice *choice)
{
    struct planner *planner = search->planner;
    struct planned_pods pods = {choice->pods, choice->count};

    if (!dry_run_begin(run, planner, choice->node, pods, planner->draft.pod->pod->priority)) {
        return false;
    }
    make_chains(search, pods);
    if (!dry_run_places_all(run)) {
        return false;
    }
    dry_run_reopen(run, NULL);
    return (search->waiting->home || dry_run_admit(run, search->waiting)) &&
           dry_run_suits_served(run);
}

static void try_chosen(struct search *search)
{
    struct planner *planner = search->planner;
    struct choice choice = search->chosen;
    struct dry_run run;

    if (!fits_without(search, (struct planned_pods){choice.pods, choice.count})) {
        return;
    }
    bool helps = dry_run_choice(&run, search, &choice);
    choice.loss = planner->draft.loss;
    choice.evictions = planner->draft.evictions;
    dry_run_undo(&run);
    if (helps && is_better(search, &choice)) {
        if (!search->best.node && search->depth == 0) {
            search->effort_left = planner->effort;
            planner->effort = IMPROVING_EFFORT;
        }
        search->best = choice;
    }
}

static struct amounts held_by(const struct search *search, const struct planned_pod *pod)
{
    return amounts_of(pod->request, search->waiting->request->gpus[0].resource);
}

/* Completes the `count` pods chosen with movable ones from `first` on. The chosen loss is the sum
 * for each pod alone, and together they never lose less. */
static void choose(struct search *search, size_t count, size_t first, struct amounts lacking)
{
    struct choice *chosen = &search->chosen;
    int64_t left = (int64_t)(chosen->count - count);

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
        const struct amounts held = held_by(search, search->movable.items[next]);

        chosen->pods[count] = search->movable.items[next];
        chosen->loss += search->losses[next];
        chosen->units += held.of[MEASURE_UNITS];
        if (is_better(search, chosen)) {
            choose(search, count + 1, next + 1, still_lacking(lacking, held));
        }
        chosen->loss -= search->losses[next];
        chosen->units -= held.of[MEASURE_UNITS];
    }
}

/* Pods without GPUs are worth moving only off a node that is short of something else. */
static struct planned_pods list_candidates(struct search *search, unsigned obstacles)
{
    const struct node_info *node = search->chosen.node->node;
    bool any_helps = obstacles & ~(BIT(OBSTACLE_GPUS) | BIT(OBSTACLE_REFUSAL));
    struct planned_pods pods = {
        .items = ARENA_NEW(&search->arena, struct planned_pod *, node->pods.count)};

    FOR_EACH_POD(info, any_helps ? node->pods : node_gpu_pods(node)) {
        if (!info->request->is_daemon) {
            pods.items[pods.count++] = planned_pod_of(search->planner, info);
        }
    }
    sort_victims(pods);
    return pods;
}

/* A dry run would find the last reason too, at the price of asking every node. */
static enum stay_reason reason_to_stay(const struct search *search, const struct planned_pod *pod,
                                       const struct eviction *eviction)
{
    enum stay_reason reason = why_it_stays(search->planner, pod, eviction);
    bool is_too_large = held_by(search, pod).of[MEASURE_UNITS] > search->most_units;

    return reason == STAY_NONE && is_too_large && !search->makes_chains ? STAY_NO_PLACE : reason;
}

/* The room at the end of a chain is held for a whole workload, so it cannot move one of its own. */
static bool would_swap_siblings(const struct search *search, const struct planned_pod *pod)
{
    return search->depth > 0 && pod->request->workload == search->waiting->request->workload;
}

/* Any room that a chain made for the pod would do for the waiting one, with fewer moves. */
static bool is_no_easier_to_place(const struct search *search, const struct planned_pod *pod)
{
    const struct pod_request *ours = search->waiting->request;
    const struct pod_request *its = pod->request;

    return held_by(search, pod).of[MEASURE_UNITS] >= ours->gpus[0].units &&
           its->cpu_milli >= ours->cpu_milli && its->memory_bytes >= ours->memory_bytes &&
           its->gpu_memory == ours->gpu_memory && its->accept == ours->accept &&
           its->constraints == ours->constraints &&
           needs_only_its_shape(search->planner, search->waiting);
}

/* Those that this stage may evict. Returns what would be lacking without them all. */
static struct amounts list_movable(struct search *search, struct planned_pods pods,
                                   struct amounts lacking)
{
    search->movable =
        (struct planned_pods){.items = ARENA_NEW(&search->arena, struct planned_pod *, pods.count)};
    search->losses = ARENA_NEW(&search->arena, int64_t, pods.count);
    search->largest = (struct amounts){{0}};
    for (size_t i = 0; i < pods.count; i++) {
        struct eviction eviction = eviction_for(search, pods.items[i]);
        struct amounts held = held_by(search, pods.items[i]);

        if (eviction_class(&eviction) > search->planner->worst_allowed ||
            reason_to_stay(search, pods.items[i], &eviction) != STAY_NONE ||
            would_swap_siblings(search, pods.items[i]) ||
            (search->makes_chains && is_no_easier_to_place(search, pods.items[i]))) {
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

static void note_obstacles(struct search *search, struct planned_pods pods, struct amounts lacking)
{
    if (!fits_without(search, pods)) {
        planner_note(SKIP_IMMOVABLE_PODS, search->chosen.node);
        return;
    }
    for (size_t i = 0; i < pods.count; i++) {
        struct eviction eviction = eviction_for(search, pods.items[i]);
        enum stay_reason reason = reason_to_stay(search, pods.items[i], &eviction);

        if (reason != STAY_NONE && is_in_the_way(held_by(search, pods.items[i]), lacking)) {
            planner_note_staying(search->planner, search->chosen.node, pods.items[i]->pod, reason,
                                 eviction);
        }
    }
}

/* The least that would have to go from the node for its GPUs alone. Nominations may not count. */
static struct choice least_choice(const struct search *search, struct planned_node *node)
{
    const struct gpu_request *gpu = &search->waiting->request->gpus[0];
    const struct pool *pool = counted_pool(node->node, search->waiting->request);
    struct choice least = {node, .loss = search->planner->draft.loss};
    int64_t largest = 1;

    if (pool && !node->node->has_nominated_pods) {
        FOR_EACH_POD(info, node_gpu_pods(node->node)) {
            largest = max64(largest, amounts_of(info->request, gpu->resource).of[MEASURE_UNITS]);
        }
        least.units = max64(gpu->units - pool_free(pool), 0);
        least.count = (size_t)((least.units + largest - 1) / largest);
        least.loss += (int64_t)least.count * node->least_loss;
    }
    return least;
}

/* False if no larger number of moves would help on this node. The last visit notes why. */
static bool search_node(struct search *search, struct planned_node *node, size_t moves,
                        bool is_last)
{
    struct planner *planner = search->planner;
    struct choice least = least_choice(search, node);
    const bool notes_obstacles =
        planner->worst_allowed == EVICTION_COSTLY && search->depth == 0 && !search->makes_chains;

    planner->effort--;
    least.evictions = planner->draft.evictions + (int64_t)moves;
    if (!is_better(search, &least) ||
        (search->depth == 0 && gets_unwanted_part(search->waiting, node->node)) ||
        (planner->worst_allowed == EVICTION_SAFE && least.loss > planner->draft.loss)) {
        return false;
    }
    if (moves < least.count && !(is_last && notes_obstacles)) {
        return true;
    }
    const struct fit_result result = fit_check(&search->fit, node->node);

    if (!evictions_could_help(search->waiting->request, node->node, result) ||
        !planner_may_change(planner, node) || (search->depth > 0 && is_closed(planner, node))) {
        return false;
    }
    search->chosen = (struct choice){node, .count = moves, .loss = planner->draft.loss,
                                     .evictions = least.evictions};
    struct amounts lacking = lacking_on(&search->fit, node->node);
    struct planned_pods pods = list_candidates(search, result.obstacles);
    struct amounts remaining = list_movable(search, pods, lacking);

    if (fits_without(search, search->movable)) {
        choose(search, 0, 0, lacking);
        return search->movable.count > moves;
    }
    if (notes_obstacles) {
        note_obstacles(search, pods, remaining);
    }
    return false;
}

/* Tries sets of up to `most` pods. */
static void search_nodes(struct search *search, int64_t most)
{
    struct planner *planner = search->planner;
    size_t count = planner->node_count;
    struct planned_node **nodes = NEW(struct planned_node *, count);

    memcpy((void *)nodes, (void *)planner->nodes, count * sizeof(struct planned_node *));
    for (size_t moves = 1; (int64_t)moves <= most; moves++) {
        size_t left = 0;

        search->chosen.count = moves;
        for (size_t i = 0; i < count && goes_on(search); i++) {
            if (search_node(search, nodes[i], moves, (int64_t)moves == most)) {
                nodes[left++] = nodes[i];
            }
            arena_reset(&search->arena);
        }
        count = left;
    }
    free((void *)nodes);
}

struct free_units free_units_of(struct planner *planner, const char *resource)
{
    struct free_units units = {0};

    for (size_t i = 0; i < planner->node_count; i++, planner->effort--) {
        const struct pool *pool = node_pool(planner->nodes[i]->node, resource);

        units.in_all += pool ? pool_free(pool) : 0;
        units.on_one_node = max64(units.on_one_node, pool ? pool_free(pool) : 0);
    }
    return units;
}

/* A chain has two moves at least, and is taken only for want of a shorter choice without one. */
static void search_chains(struct search *search)
{
    const int64_t before = search->planner->draft.evictions;
    const int64_t most = search->best.node ? search->best.evictions - 1 : search->most_evictions;
    const struct choice direct = search->best;
    const bool is_bounded = search->depth == 0 && !direct.node;
    const int64_t reserved = is_bounded ? max64(search->planner->effort - CHAIN_EFFORT, 0) : 0;

    search->planner->effort -= reserved;
    search->makes_chains = true;
    for (int64_t limit = before + 2; limit <= most && search->best.evictions == direct.evictions;
         limit++) {
        search->most_evictions = limit;
        search_nodes(search, limit - before - 1);
    }
    *(search->best.node ? &search->effort_left : &search->planner->effort) += reserved;
}

/* Finding its chains again takes no more than the `effort` with which the search began. */
static bool keep_best(struct search *search, int64_t effort)
{
    struct planner *planner = search->planner;
    const int64_t effort_left = search->depth == 0 ? search->effort_left : planner->effort;
    struct dry_run run;

    planner->effort = effort;
    search->most_evictions = search->best.evictions;
    bool helps = dry_run_choice(&run, search, &search->best);
    if (helps) {
        dry_run_keep(&run, (struct proposal){.kind = PROPOSAL_MOVES});
    } else {
        dry_run_undo(&run);
    }
    planner->effort = effort_left;
    return helps;
}

static bool search_for(struct planner *planner, struct planned_pod *pod, int64_t most_evictions,
                       int depth)
{
    const struct gpu_request *gpu = &pod->request->gpus[0];
    const struct free_units units = free_units_of(planner, gpu->resource);
    struct search search = {planner, pod, depth, most_evictions, .most_units = units.on_one_node};
    const int64_t effort = planner->effort;

    if (units.in_all < gpu->units) {
        return false;
    }
    search.fit = fit_begin(&planner->overlay.snapshot, pod->info);
    search_nodes(&search, most_evictions - planner->draft.evictions);
    if (depth + 1 < LONGEST_CHAIN &&
        (!search.best.node || search.best.loss == planner->draft.loss)) {
        search_chains(&search);
    }
    fit_end(&search.fit);
    arena_free(&search.arena);
    return search.best.node && keep_best(&search, effort);
}

bool make_room(struct planner *planner, struct planned_pod *pod, int64_t most_evictions)
{
    return search_for(planner, pod, most_evictions, 0);
}
