/* The smallest changes that would place a pod: on each node, try each way, and keep the best of
 * each kind. */
#include "policy/gpu/mig.h"
#include "trial.h"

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

static void keep_if_it_helps(struct trial *trial)
{
    struct inquiry *inquiry = trial->inquiry;
    const struct snapshot *snapshot = inquiry->snapshot;

    if (!trial->suggestion.kinds) {
        return;
    }
    trial->suggestion.cost =
        cost_of(snapshot->settings, snapshot->mix, trial->node, &trial->request, false).total;
    if (is_worth_keeping(inquiry->result, &trial->suggestion) && trial_fits(trial)) {
        keep(inquiry->result, trial->suggestion);
    }
}

/* `other_pool` is NULL to keep the pod's own resource. */
static void try_both_ways(struct inquiry *inquiry, const struct node_info *node,
                          const struct node_verdict *verdict, const struct pool *other_pool)
{
    static void (*const ways[])(struct trial *) = {trial_shrink, trial_wait};

    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        struct trial trial;

        trial_begin(&trial, inquiry, node);
        trial.suggestion.node = verdict->node;
        if (other_pool) {
            trial_switch_resource(&trial, other_pool);
        }
        trial_suit_node(&trial, verdict->refusal);
        ways[i](&trial);
        keep_if_it_helps(&trial);
        trial_end(&trial);
    }
}

static bool could_stand_in(const struct pool *pool, const struct pod_request *request)
{
    return request->gpu_count == 1 && pool->allocatable > 0 && is_nvidia_resource(pool->resource) &&
           is_nvidia_resource(request->gpus[0].resource) &&
           !same_text(pool->resource, request->gpus[0].resource);
}

void find_remedies(struct inquiry *inquiry, const struct node_info *node,
                   const struct node_verdict *verdict)
{
    if (!(verdict->obstacles & BIT(OBSTACLE_NO_SUCH_GPU))) {
        try_both_ways(inquiry, node, verdict, NULL);
    }
    for (size_t i = 0; i < node->pool_count; i++) {
        if (could_stand_in(&node->pools[i], inquiry->request)) {
            try_both_ways(inquiry, node, verdict, &node->pools[i]);
        }
    }
}
