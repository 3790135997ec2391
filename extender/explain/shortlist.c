/* The smallest changes that would place one pod: on each node, try each way, and keep the best of
 * each kind. */
#include "policy/gpu/mig.h"
#include "policy/plan/preemption.h"
#include "policy/plan/right_size.h"
#include "what_if.h"

static int compare_suggestions(const struct suggestion *a, const struct suggestion *b)
{
    int order = __builtin_popcount(a->kinds) - __builtin_popcount(b->kinds);

    if (order != 0) {
        return order;
    }
    if (a->kinds != b->kinds) {
        return a->kinds < b->kinds ? -1 : 1;
    }
    if (a->size != b->size) {
        return a->size < b->size ? -1 : 1;
    }
    if (a->cost != b->cost) {
        return a->cost < b->cost ? -1 : 1;
    }
    return strcmp(a->node, b->node);
}

/* `a` is the better one, and asks for nothing that `b` does not. */
static bool supersedes(const struct suggestion *a, const struct suggestion *b)
{
    return (a->kinds & ~b->kinds) == 0 && compare_suggestions(a, b) <= 0;
}

static bool is_worth_keeping(const struct shortlist *list, const struct suggestion *suggestion)
{
    for (size_t i = 0; i < list->count; i++) {
        if (supersedes(&list->items[i], suggestion)) {
            return false;
        }
    }
    return !(suggestion->kinds & list->barred_kinds) &&
           (list->count < SHORTLIST_LENGTH ||
            compare_suggestions(suggestion, &list->items[SHORTLIST_LENGTH - 1]) < 0);
}

struct suggestion suggestion_copy(struct arena *arena, struct suggestion suggestion)
{
    struct change *changes = ARENA_NEW(arena, struct change, suggestion.change_count);

    for (size_t i = 0; i < suggestion.change_count; i++) {
        changes[i] = suggestion.changes[i];
        changes[i].key = arena_strdup(arena, changes[i].key);
        changes[i].value = arena_strdup(arena, changes[i].value);
        changes[i].node = changes[i].node ? arena_strdup(arena, changes[i].node) : NULL;
    }
    suggestion.changes = changes;
    suggestion.node = arena_strdup(arena, suggestion.node);
    return suggestion;
}

void shortlist_add(struct shortlist *list, struct suggestion suggestion)
{
    struct suggestion *kept = list->items;
    size_t count = 0;

    if (!is_worth_keeping(list, &suggestion)) {
        return;
    }
    for (size_t i = 0; i < list->count; i++) {
        if (!supersedes(&suggestion, &kept[i])) {
            kept[count++] = kept[i];
        }
    }
    size_t at = count < SHORTLIST_LENGTH ? count++ : count - 1;
    for (; at > 0 && compare_suggestions(&suggestion, &kept[at - 1]) < 0; at--) {
        kept[at] = kept[at - 1];
    }
    kept[at] = suggestion_copy(list->arena, suggestion);
    list->count = count;
}

static void keep_if_it_helps(struct shortlist *list, struct what_if *what_if)
{
    const struct explain_state *state = what_if->state;

    if (!what_if->suggestion.kinds ||
        !floor_allows(state->floor, what_if->node, &what_if->request)) {
        return;
    }
    what_if->suggestion.cost = cost_of(state->snapshot, what_if->node, &what_if->request).total;
    if (is_worth_keeping(list, &what_if->suggestion) && what_if_fits(what_if)) {
        shortlist_add(list, what_if->suggestion);
    }
}

/* `other_pool` is NULL to keep the pod's own resource. */
static void try_both_ways(struct shortlist *list, struct explain_state *state,
                          const struct node_info *node, enum refusal refusal,
                          const struct pool *other_pool)
{
    static void (*const ways[])(struct what_if *) = {what_if_shrink, what_if_wait};

    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        struct what_if what_if;

        what_if_begin(&what_if, state, node);
        if (other_pool) {
            what_if_switch_resource(&what_if, other_pool);
        }
        what_if_suit_node(&what_if, refusal);
        ways[i](&what_if);
        keep_if_it_helps(list, &what_if);
        what_if_end(&what_if);
    }
}

/* Several slices or replicas do not do the work of several cards. */
static bool keeps_count_meaningful(const struct pool *pool, const struct gpu_request *wanted)
{
    return wanted->units == 1 || pool->mode == MODE_WHOLE ||
           (pool->mode == MODE_MIG && text_starts_with(wanted->resource, NVIDIA_MIG_PREFIX));
}

/* The number in a profile's name is rounded up, so a device's memory is too. */
static int64_t nominal_memory(const struct pool *pool)
{
    struct mig_profile profile;

    if (pool->mode != MODE_MPS && mig_resource_parse(pool->resource, &profile)) {
        return profile.gigabytes * GIBIBYTE;
    }
    return (pool_usable_memory(pool) + GIBIBYTE - 1) / GIBIBYTE * GIBIBYTE;
}

/* The fit checks a stated gpu-memory. This checks what the pod's resource name stands for. */
static bool is_large_enough(const struct explain_state *state, const struct pool *pool)
{
    const struct pod_request *request = state->request;
    const char *own = request->gpus[0].resource;
    const int64_t promised = memory_in_name(state->pod, own);
    const bool may_share = text_ends_with(own, SHARED_SUFFIX) ||
                           (request->wants_part && (request->accept & MODE_BIT(pool->mode)));

    return promised == 0 ||
           (nominal_memory(pool) >= promised && (may_share || !pool_is_shared(pool)));
}

static bool could_stand_in(const struct explain_state *state, const struct pool *pool)
{
    const struct pod_request *request = state->request;

    return request->gpu_count == 1 && !request->gpus[0].is_claimed && !pool->takes_only_claims &&
           pool->allocatable > 0 && is_nvidia_resource(pool->resource) &&
           is_nvidia_resource(request->gpus[0].resource) &&
           !same_text(pool->resource, request->gpus[0].resource) &&
           keeps_count_meaningful(pool, &request->gpus[0]) && is_large_enough(state, pool);
}

/* The pod has a right to that room, so it need not change at all. */
static bool try_preempting(struct shortlist *list, struct explain_state *state,
                           const struct node_info *node)
{
    struct pod_list victims = find_shared_gpu_victims(&state->fit, node, NULL, NULL);
    struct suggestion suggestion = {
        node->object->name, .changes = ARENA_NEW(&state->scratch, struct change, victims.count),
        .kinds = BIT(CHANGE_PREEMPT), .size = (double)victims.count};

    FOR_EACH_POD(info, victims) {
        suggestion.changes[suggestion.change_count++] =
            (struct change){CHANGE_PREEMPT,
                            path_words(&state->scratch, info),
                            "",
                            node->object->name,
                            node->position,
                            .leaver = info};
    }
    pod_list_free(&victims);
    if (suggestion.change_count > 0 && floor_allows(state->floor, node, state->request)) {
        shortlist_add(list, suggestion);
    }
    return suggestion.change_count > 0;
}

static void try_node(struct shortlist *list, struct explain_state *state,
                     const struct node_info *node)
{
    if (try_preempting(list, state, node)) {
        return;
    }
    const struct fit_result result = fit_check(&state->fit, node);

    if (!(result.obstacles & BIT(OBSTACLE_NO_SUCH_GPU))) {
        try_both_ways(list, state, node, result.refusal, NULL);
    }
    for (size_t i = 0; i < node->pool_count; i++) {
        if (could_stand_in(state, &node->pools[i])) {
            try_both_ways(list, state, node, result.refusal, &node->pools[i]);
        }
    }
}

void shortlist_remedies(struct shortlist *list, const struct snapshot *snapshot,
                        const struct pod_info *info, const struct selector *nodes,
                        struct device_floor floor)
{
    struct explain_state state = {
        NULL, info->pod, info->request, snapshot, fit_begin(snapshot, info), .floor = floor};

    FOR_EACH_NODE(node, snapshot) {
        if (!nodes || selector_matches(nodes, &node->object->labels, node->object->name)) {
            try_node(list, &state, node);
            arena_reset(&state.scratch);
        }
    }
    arena_free(&state.scratch);
    fit_end(&state.fit);
}
