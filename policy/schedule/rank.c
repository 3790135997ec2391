/* From costs to the scores 0 to 10. */
#include <math.h>

#include "policy/cost.h"

/* Costs are rounded to this, so that the order of a sum never decides between equal nodes. */
static const double cost_resolution = 1e-6;

/* kube-scheduler offers only nodes with room. If our books disagree, either a guess was wrong or
 * the watch is behind, and the cost means little: such a node comes last. */
static const double no_room_cost = 1e6;

static bool is_described(const struct node *node, const struct demand *demand)
{
    for (size_t i = 0; node && i < demand->gpu_count; i++) {
        const struct pool *pool = node_pool(node, demand->gpus[i].resource);

        if (pool && pool->mode == MODE_UNKNOWN) {
            return false;
        }
    }
    return node != NULL;
}

static double candidate_cost(const struct settings *settings, const struct mix *mix,
                             const struct node *node, const struct demand *demand)
{
    if (!is_described(node, demand)) {
        return NAN;
    }
    double cost = cost_of(settings, mix, node, demand).total;
    cost = rint(cost / cost_resolution) * cost_resolution;
    return node_has_room(node, demand) ? cost : cost + no_room_cost;
}

static int64_t free_cpu(const struct node *node)
{
    return node->cpu_milli - node->cpu_used;
}

/* Among equals, a pod without GPUs goes where most CPU is free, as kube-scheduler would have it.
 * The name decides last, so that the order of the request never does. */
static bool is_better(const struct candidate *candidate, const struct candidate *best,
                      const struct demand *demand)
{
    if (!best || candidate->cost != best->cost) {
        return !best || candidate->cost < best->cost;
    }
    if (demand->gpu_count == 0 && free_cpu(candidate->node) != free_cpu(best->node)) {
        return free_cpu(candidate->node) > free_cpu(best->node);
    }
    return strcmp(candidate->name, best->name) < 0;
}

/* Nodes within one step of the best lose a single point, which a preferred affinity outweighs.
 * Each doubling of the excess loses another. */
static int score_behind(double excess, double step)
{
    int score = SCORE_TOP - 1;

    /* No early exit, which the processor would mispredict for most nodes. */
    for (int doubling = 0; doubling < SCORE_TOP - 1; doubling++) {
        score -= excess >= step;
        step *= 2;
    }
    return score;
}

static bool is_plain_node_for_plain_pod(const struct candidate *candidate,
                                        const struct demand *demand)
{
    return demand->gpu_count == 0 && candidate->node && candidate->node->cards == 0;
}

const struct candidate *rank_candidates(const struct settings *settings, const struct mix *mix,
                                        const struct demand *demand, struct candidate *candidates,
                                        size_t count)
{
    const struct candidate *best = NULL;
    bool plain_nodes_win = false;

    for (size_t i = 0; i < count; i++) {
        struct candidate *candidate = &candidates[i];

        prefetch_ahead(candidates, i, count);
        if (is_plain_node_for_plain_pod(candidate, demand)) {
            plain_nodes_win = true;
            candidate->cost = 0;
        } else {
            candidate->cost = candidate_cost(settings, mix, candidate->node, demand);
        }
        if (!isnan(candidate->cost) && is_better(candidate, best, demand)) {
            best = candidate;
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct candidate *candidate = &candidates[i];

        if (!best || isnan(candidate->cost)) {
            candidate->score = SCORE_NEUTRAL;
        } else if (plain_nodes_win ? is_plain_node_for_plain_pod(candidate, demand)
                                   : candidate == best) {
            candidate->score = SCORE_TOP;
        } else {
            candidate->score = score_behind(candidate->cost - best->cost, settings->score_step);
        }
    }
    return plain_nodes_win ? NULL : best;
}
