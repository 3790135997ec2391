/* The smallest changes that would place a pod: on each node, try each way, and keep the best of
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

static bool is_worth_keeping(const struct explanation *result, const struct suggestion *suggestion)
{
    for (size_t i = 0; i < result->suggestion_count; i++) {
        if (supersedes(&result->suggestions[i], suggestion)) {
            return false;
        }
    }
    return result->suggestion_count < EXPLAIN_MAX_SUGGESTIONS ||
           compare_suggestions(suggestion, &result->suggestions[EXPLAIN_MAX_SUGGESTIONS - 1]) < 0;
}

static void move_to_arena(struct arena *arena, struct suggestion *suggestion)
{
    struct change *changes = ARENA_NEW(arena, struct change, suggestion->change_count);

    for (size_t i = 0; i < suggestion->change_count; i++) {
        const struct change *change = &suggestion->changes[i];

        changes[i] = (struct change){change->kind, arena_strdup(arena, change->key),
                                     arena_strdup(arena, change->value)};
    }
    suggestion->changes = changes;
}

static void keep(struct explanation *result, struct suggestion suggestion)
{
    struct suggestion *kept = result->suggestions;
    size_t count = 0;

    move_to_arena(&result->arena, &suggestion);
    for (size_t i = 0; i < result->suggestion_count; i++) {
        if (!supersedes(&suggestion, &kept[i])) {
            kept[count++] = kept[i];
        }
    }
    size_t at = count < EXPLAIN_MAX_SUGGESTIONS ? count++ : count - 1;
    for (; at > 0 && compare_suggestions(&suggestion, &kept[at - 1]) < 0; at--) {
        kept[at] = kept[at - 1];
    }
    kept[at] = suggestion;
    result->suggestion_count = count;
}

static void keep_if_it_helps(struct what_if *what_if)
{
    struct explain_state *state = what_if->state;
    const struct snapshot *snapshot = state->snapshot;

    if (!what_if->suggestion.kinds) {
        return;
    }
    what_if->suggestion.cost = cost_of(snapshot, what_if->node, &what_if->request).total;
    if (is_worth_keeping(state->result, &what_if->suggestion) && what_if_fits(what_if)) {
        keep(state->result, what_if->suggestion);
    }
}

/* `other_pool` is NULL to keep the pod's own resource. */
static void try_both_ways(struct explain_state *state, const struct node_info *node,
                          const struct node_verdict *verdict, const struct pool *other_pool)
{
    static void (*const ways[])(struct what_if *) = {what_if_shrink, what_if_wait};

    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        struct what_if what_if;

        what_if_begin(&what_if, state, node);
        what_if.suggestion.node = verdict->node;
        if (other_pool) {
            what_if_switch_resource(&what_if, other_pool);
        }
        what_if_suit_node(&what_if, verdict->refusal);
        ways[i](&what_if);
        keep_if_it_helps(&what_if);
        what_if_end(&what_if);
    }
}

/* Several slices or replicas do not do the work of several cards. */
static bool keeps_count_meaningful(const struct pool *pool, const struct gpu_request *wanted)
{
    return wanted->units == 1 || pool->mode == MODE_WHOLE ||
           (pool->mode == MODE_MIG && text_starts_with(wanted->resource, NVIDIA_MIG_PREFIX));
}

int64_t largest_card_for(const struct snapshot *snapshot, const struct pod_request *request)
{
    int64_t largest = 0;

    FOR_EACH_NODE(node, snapshot) {
        const struct pool *pool = node_pool(node, request->gpus[0].resource);

        if (pool && pool->mode == MODE_WHOLE && pool->allocatable > 0) {
            largest = max64(largest, pool->device_memory > 0 ? pool->device_memory : INT64_MAX);
        }
    }
    return largest;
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

    if (promised > 0) {
        return nominal_memory(pool) >= promised && (may_share || !pool_is_shared(pool));
    }
    if (!same_text(own, NVIDIA_GPU) || request->wants_part || request->gpu_memory > 0 ||
        state->largest_card == 0) {
        return true;
    }
    return !pool_is_shared(pool) && nominal_memory(pool) >= state->largest_card;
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
static bool try_preempting(struct explain_state *state, const struct node_info *node,
                           const struct node_verdict *verdict)
{
    struct pod_list victims = find_shared_gpu_victims(&state->fit, node, NULL, NULL);
    struct suggestion suggestion = {
        verdict->node, .changes = ARENA_NEW(&state->scratch, struct change, victims.count),
        .kinds = BIT(CHANGE_PREEMPT), .size = (double)victims.count};

    FOR_EACH_POD(info, victims) {
        const char *path =
            arena_printf(&state->scratch, "%s/%s", info->pod->namespace_name, info->name);

        suggestion.changes[suggestion.change_count++] = (struct change){CHANGE_PREEMPT, path, ""};
    }
    pod_list_free(&victims);
    if (suggestion.change_count > 0 && is_worth_keeping(state->result, &suggestion)) {
        keep(state->result, suggestion);
    }
    return suggestion.change_count > 0;
}

void find_remedies(struct explain_state *state, const struct node_info *node,
                   const struct node_verdict *verdict)
{
    if (try_preempting(state, node, verdict)) {
        return;
    }
    if (!(verdict->obstacles & BIT(OBSTACLE_NO_SUCH_GPU))) {
        try_both_ways(state, node, verdict, NULL);
    }
    for (size_t i = 0; i < node->pool_count; i++) {
        if (could_stand_in(state, &node->pools[i])) {
            try_both_ways(state, node, verdict, &node->pools[i]);
        }
    }
}
