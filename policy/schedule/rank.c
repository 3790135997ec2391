#include "policy/model/allocator.h"
#include "policy/model/obstacles.h"
#include "steps.h"

/* Costs are rounded to this, so that the order of a sum never decides between equal nodes. */
static const double cost_resolution = 1e-6;

/* kube-scheduler offers only nodes with room. If our cache disagrees, either a guess was wrong or
 * the watch is behind, and the cost means little: such a node comes last among its equals. */
static const double no_room_cost = 1e6;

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
    return cost_of(ranking->snapshot, node, request);
}

struct cost candidate_cost(const struct ranking *ranking, const struct candidate *candidate)
{
    bool has_room = false;

    return cost_on(ranking, candidate, &has_room);
}

void update_cost(const struct ranking *ranking, struct candidate *candidate)
{
    bool has_room = false;
    const double cost = cost_on(ranking, candidate, &has_room).total;

    candidate->cost =
        rint(cost / cost_resolution) * cost_resolution + (has_room ? 0 : no_room_cost);
}

/* For a pod without GPUs, every node without them comes before every node with. */
static bool has_enough_plain_nodes(const struct ranking *ranking)
{
    size_t count = 0;

    if (ranking->request->gpu_count > 0 || ranking->lacks_peers) {
        return false;
    }
    for (size_t i = 0; i < ranking->count && count < ranking->wanted; i++) {
        const struct candidate *candidate = &ranking->candidates[i];

        count += candidate->standing == ranking->first_standing &&
                 is_plain_node_for_plain_pod(candidate->node, ranking->request);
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

/* Also finds the favourite. The sum is most of the work, so among many nodes it is spared for those
 * that are sure to score least. */
static void set_costs(struct ranking *ranking)
{
    const struct pod_request *request = ranking->request;
    const bool spares = ranking->wanted > 0 && ranking->count > ranking->wanted;
    const bool spares_gpu_nodes =
        spares && !ranking->has_unread_preferences && has_enough_plain_nodes(ranking);
    const struct candidate *best = NULL;

    for (size_t i = 0; i < ranking->count; i++) {
        struct candidate *candidate = &ranking->candidates[i];
        const struct node_info *node = candidate->node;
        bool is_first = candidate->standing == ranking->first_standing;

        prefetch_ahead(ranking->candidates, i, ranking->count);
        if (spares && node &&
            (!is_first || (spares_gpu_nodes && node->cards > 0) ||
             (best && best->cost < no_room_cost / 2 && !may_have_room(node, request)))) {
            candidate->cost = 2 * no_room_cost;
            continue;
        }
        update_cost(ranking, candidate);
        if (is_first && !isnan(candidate->cost) &&
            (!best || ranks_before(candidate, best, request))) {
            best = candidate;
        }
    }
    ranking->favourite = best;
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

static bool has_more_trouble(const struct ranking *ranking, const struct candidate *candidate)
{
    return trouble_of(candidate->standing) > trouble_of(ranking->first_standing);
}

static int score_of(const struct ranking *ranking, const struct candidate *candidate)
{
    const struct candidate *best = ranking->favourite;

    if (candidate == best) {
        return SCORE_TOP;
    }
    /* One point is less than a preference is worth to kube-scheduler, which has read them all. */
    if (ranking->has_unread_preferences) {
        return has_more_trouble(ranking, candidate) ? 0 : SCORE_TOP - 1;
    }
    if (candidate->node && candidate->standing != ranking->first_standing) {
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

static void set_scores(struct ranking *ranking)
{
    const bool is_open = leaves_choice_open(ranking);

    ranking->has_unread_preferences |= ranking->lacks_peers && !is_open;
    for (size_t i = 0; i < ranking->count; i++) {
        struct candidate *candidate = &ranking->candidates[i];
        bool ties =
            is_open && is_plain_node_for_plain_pod(candidate->node, ranking->request) &&
            !has_more_trouble(ranking, candidate) &&
            candidate->precedence.concentration <= ranking->favourite->precedence.concentration;

        candidate->score = (uint8_t)(ties ? SCORE_TOP : score_of(ranking, candidate));
    }
    ranking->favourite = is_open ? NULL : ranking->favourite;
}

void rank_candidates(struct ranking *ranking)
{
    judge_precedence(ranking);
    set_costs(ranking);
    if (ranking->favourite && ranking->request->gpu_count > 0) {
        break_ties(ranking);
    }
    set_scores(ranking);
}

/* Only a tie can make the favourite of a node that is not first in order. */
static bool leads(const struct ranking *ranking, const struct candidate *a,
                  const struct candidate *b)
{
    return a->score != b->score ? a->score > b->score : ranks_before(a, b, ranking->request);
}

size_t ranking_leaders(const struct ranking *ranking, const struct candidate **leaders,
                       size_t limit)
{
    size_t count = 0;

    for (size_t i = 0; i < ranking->count; i++) {
        const struct candidate *candidate = &ranking->candidates[i];

        if (count == limit && !leads(ranking, candidate, leaders[limit - 1])) {
            continue;
        }
        size_t place = count < limit ? count++ : limit - 1;
        for (; place > 0 && leads(ranking, candidate, leaders[place - 1]); place--) {
            leaders[place] = leaders[place - 1];
        }
        leaders[place] = candidate;
    }
    return count;
}

const struct candidate *ranking_best(const struct ranking *ranking)
{
    const struct candidate *best = ranking->favourite;

    if (!best) {
        ranking_leaders(ranking, &best, 1);
    }
    return best;
}
