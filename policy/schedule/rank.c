#include <math.h>

#include "policy/model/allocator.h"
#include "policy/model/hold.h"
#include "policy/model/obstacles.h"
#include "policy/schedule/rejections.h"
#include "steps.h"

/* Costs are rounded to this, so that the order of a sum never decides between equal nodes. */
static const double cost_resolution = 1e-6;

/* kube-scheduler offers only nodes with room. If our cache disagrees, either a guess was wrong or
 * the watch is behind, and the cost means little: such a node comes last among its equals. */
static const double no_room_cost = 1e6;

static uint8_t count_fallbacks(const struct node_info *node, const struct pod_request *request)
{
    struct allocation allocation;

    return allocate(request->claims, node, &allocation) == ALLOCATED ? allocation.fallbacks
                                                                     : UINT8_MAX;
}

static void find_trouble(struct ranking *ranking)
{
    for (size_t i = 0; i < ranking->count; i++) {
        struct candidate *candidate = &ranking->candidates[i];
        const struct node_info *node = candidate->node;

        prefetch_ahead(ranking->candidates, i, ranking->count);
        candidate->precedence = (struct precedence){
            .is_held = node && node_is_held_against(node, ranking->pod, ranking->snapshot->now)};
        if (node && ranking->request->claims && ranking->request->claims->has_choices) {
            candidate->precedence.fallbacks = count_fallbacks(node, ranking->request);
        }
        if (node && node->rejections) {
            candidate->precedence.rejections =
                (uint8_t)rejections_of_like_pods(node, ranking->request, ranking->snapshot->now)
                    .count;
        }
    }
}

/* The precedence of the nodes among which cost decides. */
static struct precedence find_first_class(const struct ranking *ranking)
{
    struct precedence first = {.is_held = true, .rejections = UINT8_MAX};

    for (size_t i = 0; i < ranking->count; i++) {
        const struct candidate *candidate = &ranking->candidates[i];

        if (candidate->node && precedence_compare(&candidate->precedence, &first) < 0) {
            first = candidate->precedence;
        }
    }
    return first;
}

static bool is_described(const struct node_info *node, const struct pod_request *request)
{
    for (size_t i = 0; node && i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        if (pool && pool->mode == MODE_UNKNOWN) {
            return false;
        }
    }
    return node != NULL;
}

/* Also says whether the node has room, by our cache. */
static struct cost cost_on(const struct ranking *ranking, const struct candidate *candidate,
                           bool *has_room)
{
    const struct pod_request *request = ranking->request;
    const struct node_info *node = candidate->node;
    enum allocation_result result = ALLOCATED;
    struct pod_request resolved;

    if (node && request_claims_gpus(request)) {
        result = request_on_node(request, node, &resolved);
        request = &resolved;
    }
    *has_room = !node || (result != NOT_ALLOCATED &&
                          (request->opened_cards > 0 || node_has_room(node, request)));
    if (result == ALLOCATION_UNKNOWN || !is_described(node, request)) {
        return (struct cost){.total = NAN};
    }
    if (is_plain_node_for_plain_pod(node, request)) {
        return (struct cost){0};
    }
    return cost_of(ranking->snapshot, node, request, candidate->is_contended);
}

struct cost candidate_cost(const struct ranking *ranking, const struct candidate *candidate)
{
    bool has_room = false;

    return cost_on(ranking, candidate, &has_room);
}

/* Returns `request` itself unless its claims are allocated there. */
static const struct pod_request *
as_on(const struct node_info *node, const struct pod_request *request, struct pod_request *resolved)
{
    return node && request_claims_gpus(request) &&
                   request_on_node(request, node, resolved) == ALLOCATED
               ? resolved
               : request;
}

/* A pod that has not said what it needs could be given part of a card here. */
static bool offers_a_part(const struct node_info *node, const struct pod_request *request)
{
    const struct pool *pool = node ? node_pool(node, request->gpus[0].resource) : NULL;

    return pool && pool->falls_short && node_has_room(node, request);
}

static bool has_choice_of_a_part(const struct ranking *ranking, const struct precedence *first)
{
    const struct pod_request *request = ranking->request;

    if (request->gpu_count != 1 || request->gpus[0].units != 1 || request->wants_part) {
        return false;
    }
    for (size_t i = 0; ranking->snapshot->mix->needing_whole && i < ranking->count; i++) {
        const struct candidate *candidate = &ranking->candidates[i];
        struct pod_request resolved;

        if (offers_a_part(candidate->node, as_on(candidate->node, request, &resolved)) &&
            precedence_compare(&candidate->precedence, first) == 0) {
            return true;
        }
    }
    return false;
}

void update_cost(const struct ranking *ranking, struct candidate *candidate)
{
    bool has_room = false;
    const double cost = cost_on(ranking, candidate, &has_room).total;

    candidate->cost =
        rint(cost / cost_resolution) * cost_resolution + (has_room ? 0 : no_room_cost);
}

/* For a pod without GPUs, every node without them comes before every node with. */
static bool has_enough_plain_nodes(const struct ranking *ranking, const struct precedence *first)
{
    size_t count = 0;

    if (ranking->request->gpu_count > 0 || ranking->wanted == 0 ||
        ranking->has_unread_preferences || ranking->lacks_peers) {
        return false;
    }
    for (size_t i = 0; i < ranking->count && count < ranking->wanted; i++) {
        const struct candidate *candidate = &ranking->candidates[i];

        count += is_plain_node_for_plain_pod(candidate->node, ranking->request) &&
                 precedence_compare(&candidate->precedence, first) == 0;
    }
    return count == ranking->wanted;
}

static bool may_have_room(const struct node_info *node, const struct pod_request *request)
{
    struct allocation allocation;

    if (!request_claims_gpus(request)) {
        return node_has_room(node, request);
    }
    return !node->only_kind || allocate(request->claims, node, &allocation) != NOT_ALLOCATED;
}

/* The sum is most of the work, so it is spared for the nodes that are sure to come last. */
static void set_costs(struct ranking *ranking, const struct precedence *first)
{
    const struct pod_request *request = ranking->request;
    bool has_choice = has_choice_of_a_part(ranking, first);
    bool spares_gpu_nodes = has_enough_plain_nodes(ranking, first);
    bool has_seen_room = false;

    for (size_t i = 0; i < ranking->count; i++) {
        struct candidate *candidate = &ranking->candidates[i];
        const struct node_info *node = candidate->node;

        prefetch_ahead(ranking->candidates, i, ranking->count);
        struct pod_request resolved;
        bool has_room = node && may_have_room(node, request);
        if (ranking->wanted > 0 && node &&
            ((spares_gpu_nodes && node->cards > 0) || (has_seen_room && !has_room))) {
            candidate->cost = 2 * no_room_cost;
            continue;
        }
        candidate->is_contended =
            has_choice && node &&
            mix_is_contended(ranking->snapshot->mix, node, as_on(node, request, &resolved));
        update_cost(ranking, candidate);
        has_seen_room |= candidate->cost < no_room_cost / 2 &&
                         precedence_compare(&candidate->precedence, first) == 0;
    }
}

static const struct candidate *find_cheapest(const struct ranking *ranking,
                                             const struct precedence *first)
{
    const struct candidate *best = NULL;

    for (size_t i = 0; i < ranking->count; i++) {
        const struct candidate *candidate = &ranking->candidates[i];

        if (!isnan(candidate->cost) && precedence_compare(&candidate->precedence, first) == 0 &&
            (!best || is_cheaper(candidate, best, ranking->request))) {
            best = candidate;
        }
    }
    return best;
}

/* Each doubling of the excess, from one step on, loses a point. */
static int score_behind(double excess, double step)
{
    int score = SCORE_RUNNER_UP;

    /* No early exit, which the processor would mispredict for most nodes. */
    for (int doubling = 1; doubling < SCORE_RUNNER_UP; doubling++) {
        score -= excess >= step;
        step *= 2;
    }
    return score;
}

static int score_of(const struct ranking *ranking, const struct candidate *candidate,
                    const struct precedence *first)
{
    const struct candidate *best = ranking->favourite;

    if (candidate == best) {
        return SCORE_TOP;
    }
    /* One point is less than a preference is worth to kube-scheduler, which has read them all. */
    if (ranking->has_unread_preferences) {
        return trouble_of(&candidate->precedence) > trouble_of(first) ? 0 : SCORE_TOP - 1;
    }
    if (candidate->node && precedence_compare(&candidate->precedence, first) != 0) {
        return 0;
    }
    return best && !isnan(candidate->cost)
               ? score_behind(candidate->cost - best->cost, ranking->snapshot->settings->score_step)
               : SCORE_RUNNER_UP;
}

/* kube-scheduler, as it is configured, chooses among the nodes without GPUs for a pod without. But
 * then we do not know where that pod is until the watch shows it. So if it matters to its siblings,
 * and a GPU node might be the better place for one of them, we choose. */
static bool leaves_choice_open(const struct ranking *ranking)
{
    const struct pod_request *request = ranking->request;

    if (!ranking->favourite || !is_plain_node_for_plain_pod(ranking->favourite->node, request)) {
        return false;
    }
    for (size_t i = 0; prefers_by_other_pods(ranking->pod->traits->affinity) && i < ranking->count;
         i++) {
        const struct node_info *node = ranking->candidates[i].node;

        if (node && node->cards > 0) {
            return false;
        }
    }
    return true;
}

static void set_scores(struct ranking *ranking, const struct precedence *first)
{
    bool is_open = leaves_choice_open(ranking);

    ranking->has_unread_preferences |= ranking->lacks_peers && !is_open;
    for (size_t i = 0; i < ranking->count; i++) {
        struct candidate *candidate = &ranking->candidates[i];
        bool ties = is_open && is_plain_node_for_plain_pod(candidate->node, ranking->request) &&
                    trouble_of(&candidate->precedence) == trouble_of(first) &&
                    candidate->precedence.concentration <= first->concentration;

        candidate->score = (int16_t)(ties ? SCORE_TOP : score_of(ranking, candidate, first));
    }
    ranking->favourite = is_open ? NULL : ranking->favourite;
}

void rank_candidates(struct ranking *ranking)
{
    find_trouble(ranking);
    score_preferences(ranking);
    judge_availability(ranking);
    const struct precedence first = find_first_class(ranking);

    set_costs(ranking, &first);
    ranking->favourite = find_cheapest(ranking, &first);
    if (ranking->favourite && ranking->request->gpu_count > 0) {
        break_ties(ranking);
    }
    set_scores(ranking, &first);
}

static bool ranks_before(const struct candidate *a, const struct candidate *b)
{
    if (a->score != b->score) {
        return a->score > b->score;
    }
    int order = precedence_compare(&a->precedence, &b->precedence);
    if (order != 0) {
        return order < 0;
    }
    if (isnan(a->cost) != isnan(b->cost)) {
        return isnan(b->cost);
    }
    if (a->cost != b->cost && !isnan(a->cost)) {
        return a->cost < b->cost;
    }
    return strcmp(a->name, b->name) < 0;
}

size_t ranking_leaders(const struct ranking *ranking, const struct candidate **leaders,
                       size_t limit)
{
    size_t count = 0;

    for (size_t i = 0; i < ranking->count; i++) {
        const struct candidate *candidate = &ranking->candidates[i];

        if (count == limit && !ranks_before(candidate, leaders[limit - 1])) {
            continue;
        }
        size_t place = count < limit ? count++ : limit - 1;
        for (; place > 0 && ranks_before(candidate, leaders[place - 1]); place--) {
            leaders[place] = leaders[place - 1];
        }
        leaders[place] = candidate;
    }
    return count;
}
