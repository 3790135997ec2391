/* Remedies that start all the waiting pods. Each begins with a change that places the first, grows
 * by those that place the next, and is kept only once a trial of the whole has passed. */
#include "policy/model/memory.h"
#include "policy/plan/new_nodes.h"
#include "state.h"

enum {
    /* The nodes that one remedy may look at, over all its steps, and the steps. */
    MOST_NODE_VISITS = 50 * 1000,
    MOST_STEPS = 128,
};

struct search {
    const struct waiting_pods *waiting;
    struct arena arena;
    struct device_floor floor;
    struct shortlist found;
};

static struct suggestion with_changes(struct arena *arena, struct suggestion suggestion,
                                      const struct change *changes, size_t count)
{
    struct change *all = ARENA_NEW(arena, struct change, suggestion.change_count + count + 1);

    for (size_t i = 0; i < suggestion.change_count; i++) {
        all[i] = suggestion.changes[i];
    }
    for (size_t i = 0; i < count; i++) {
        changes_put(all, &suggestion.change_count, changes[i]);
        suggestion.kinds |= BIT(changes[i].kind);
    }
    suggestion.changes = all;
    return suggestion;
}

static struct suggestion with_step(struct arena *arena, struct suggestion suggestion,
                                   const struct suggestion *step)
{
    suggestion.size += step->size;
    suggestion.cost = step->cost;
    return with_changes(arena, suggestion, step->changes, step->change_count);
}

static struct shortlist list_steps(struct search *search, const struct trial *trial,
                                   unsigned barred_kinds)
{
    struct shortlist steps = {&search->arena, .barred_kinds = barred_kinds};

    shortlist_remedies(&steps, &trial->overlay.snapshot, trial->unplaced.items[0],
                       search->waiting->nodes, search->floor);
    return steps;
}

/* More of the same is better than a change of another kind. False if there is no next step. */
static bool take_step(struct search *search, const struct trial *trial,
                      struct suggestion *suggestion)
{
    const unsigned preempts = BIT(CHANGE_PREEMPT);
    const struct shortlist steps = list_steps(
        search, trial, suggestion->kinds & preempts ? ~preempts : preempts | BIT(CHANGE_RESOURCE));
    size_t at = 0;

    while (at < steps.count && (steps.items[at].kinds & ~suggestion->kinds)) {
        at++;
    }
    if (steps.count > 0) {
        *suggestion = with_step(&search->arena, *suggestion, &steps.items[at % steps.count]);
    }
    return steps.count > 0;
}

/* A change may also open lesser devices to the pod, which then has to say what it needs. */
static bool state_needs(struct search *search, struct suggestion *suggestion)
{
    const struct device_floor floor = search->floor;
    struct change change = {CHANGE_ACCEPT, ANNOTATION_ACCEPT, .value = mode_name(MODE_WHOLE)};

    if (floor.memory >= GIBIBYTE && !(suggestion->kinds & BIT(CHANGE_GPU_MEMORY))) {
        const int64_t mebibytes = floor.memory / GIBIBYTE * (GIBIBYTE / MEBIBYTE);

        change = (struct change){CHANGE_GPU_MEMORY, ANNOTATION_GPU_MEMORY,
                                 .value = mebibytes_words(&search->arena, mebibytes)};
    } else if (!floor.is_whole || (suggestion->kinds & BIT(CHANGE_ACCEPT))) {
        return false;
    }
    *suggestion = with_changes(&search->arena, *suggestion, &change, 1);
    return true;
}

static void keep(struct search *search, struct suggestion suggestion, const struct trial *trial)
{
    if (needs_recreating(search->waiting, trial, suggestion.changes, suggestion.change_count)) {
        suggestion = with_changes(&search->arena, suggestion,
                                  &(struct change){CHANGE_RECREATE, "", .value = ""}, 1);
    }
    suggestion.node = trial->node;
    suggestion.node_count = trial->nodes_used;
    shortlist_add(&search->found, suggestion);
}

static void complete(struct search *search, struct suggestion suggestion)
{
    const size_t positions = search->waiting->snapshot->positions;
    bool goes_on = true;

    for (size_t steps = 0; goes_on; steps++) {
        struct trial trial;

        trial_run(&trial, search->waiting, suggestion.changes, suggestion.change_count,
                  search->floor);
        goes_on = !trial.cuts_too_much;
        if (goes_on && trial.has_small_device) {
            goes_on = state_needs(search, &suggestion);
        } else if (goes_on && trial.unplaced.count > 0) {
            goes_on = steps < MOST_STEPS && steps * positions < MOST_NODE_VISITS &&
                      take_step(search, &trial, &suggestion);
        } else if (goes_on) {
            keep(search, suggestion, &trial);
            goes_on = false;
        }
        trial_free(&trial);
    }
}

static struct device_floor floor_of_pods(const struct snapshot *snapshot, struct pod_list pods)
{
    FOR_EACH_POD(info, pods) {
        if (info->request->gpu_count > 0) {
            return device_floor_of(snapshot, info);
        }
    }
    return (struct device_floor){0};
}

/* Every remedy for a misspelt resource begins by correcting it. */
static struct suggestion correct_spelling(struct search *search)
{
    const struct waiting_pods *waiting = search->waiting;
    const struct unknown_resource unknown =
        find_unknown_resource(waiting->snapshot, waiting->pods.items[0]->pod);
    const struct change change = {CHANGE_RESOURCE, unknown.name, .value = unknown.meant};

    return with_changes(&search->arena, (struct suggestion){0}, &change, unknown.meant != NULL);
}

static void search_changes(struct search *search)
{
    const struct suggestion start = correct_spelling(search);
    struct trial trial;

    trial_run(&trial, search->waiting, start.changes, start.change_count, search->floor);
    search->floor = floor_of_pods(search->waiting->snapshot, trial.unplaced);
    if (trial.unplaced.count == 0 && start.kinds) {
        complete(search, start);
    } else if (trial.unplaced.count > 0) {
        const struct shortlist steps = list_steps(
            search, &trial, start.kinds ? BIT(CHANGE_RESOURCE) | BIT(CHANGE_PREEMPT) : 0);

        for (size_t i = 0; i < steps.count; i++) {
            complete(search, with_step(&search->arena, start, &steps.items[i]));
        }
    }
    trial_free(&trial);
}

static void publish(struct explanation *result, struct suggestion suggestion)
{
    suggestion = suggestion_copy(&result->arena, suggestion);
    suggestion.text = suggestion_words(&result->arena, &suggestion, result->counts.pods);
    result->suggestions[result->suggestion_count++] = suggestion;
}

static void suggest_nodes(struct explanation *result, struct search *search)
{
    const struct node_addition addition = find_node_addition(search->waiting, search->floor);

    if (addition.model) {
        const char *name = addition.model->object->name;
        struct change change = {CHANGE_ADD_NODES, name,
                                .value = arena_printf(&search->arena, "%zu", addition.count)};

        publish(result, (struct suggestion){name, .changes = &change, .change_count = 1,
                                            .kinds = BIT(CHANGE_ADD_NODES)});
    }
}

void find_remedies(struct explanation *result, const struct waiting_pods *waiting)
{
    struct search search = {.waiting = waiting};

    search.found.arena = &search.arena;
    search_changes(&search);
    for (size_t i = 0; i < search.found.count && i < EXPLAIN_MAX_SUGGESTIONS - 1; i++) {
        publish(result, search.found.items[i]);
    }
    suggest_nodes(result, &search);
    arena_free(&search.arena);
}
