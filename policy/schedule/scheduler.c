#include "policy/schedule/scheduler.h"

#include "policy/model/memory.h"
#include "steps.h"

enum {
    WORK_PER_COST = 8,
};

int queue_compare(const struct pod *a, const struct pod *b)
{
    if (a->priority != b->priority) {
        return a->priority > b->priority ? -1 : 1;
    }
    if (a->created != b->created) {
        return a->created < b->created ? -1 : 1;
    }
    int order = strcmp(a->namespace_name, b->namespace_name);
    return order ? order : strcmp(a->name, b->name);
}

static struct ranking rank_fitting(const struct scheduler *scheduler, struct fit *fit)
{
    struct ranking ranking = {fit->snapshot, fit->pod, fit->request, .count = 0};

    ranking.candidates = xreallocarray(NULL, scheduler->position_count, sizeof *ranking.candidates);
    for (size_t i = 0; i < scheduler->position_count; i++) {
        const struct node_info *node = fit->snapshot->nodes[scheduler->positions[i]];

        if (fit_accepts(fit, node)) {
            ranking.candidates[ranking.count++] =
                (struct candidate){node->object->name, .node = node};
        }
    }
    if (ranking.count > 0) {
        rank_candidates(&ranking);
        fit->work +=
            (int64_t)(ranking.count * WORK_PER_COST + fit->snapshot->positions / WORK_PER_COST);
    }
    return ranking;
}

struct ranking scheduler_rank(struct scheduler *scheduler, const struct pod_info *info)
{
    struct fit fit = fit_begin(&scheduler->overlay->snapshot, info);
    const struct ranking ranking = rank_fitting(scheduler, &fit);

    scheduler->work += fit.work;
    fit_end(&fit);
    return ranking;
}

const struct node_info *scheduler_choose(struct scheduler *scheduler, const struct pod_info *info)
{
    const struct ranking ranking = scheduler_rank(scheduler, info);
    const struct candidate *best = NULL;
    const struct node_info *node = ranking_leaders(&ranking, &best, 1) > 0 ? best->node : NULL;

    free(ranking.candidates);
    return node;
}

/* The candidates as a heap, with the best on top. */

static void sift_down(struct ranking *ranking, size_t at)
{
    struct candidate *heap = ranking->candidates;
    const struct candidate sinking = heap[at];

    for (size_t child = 2 * at + 1; child < ranking->count; child = 2 * at + 1) {
        child +=
            child + 1 < ranking->count && ranks_before(&heap[child + 1], &heap[child], ranking->request);
        if (!ranks_before(&heap[child], &sinking, ranking->request)) {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = sinking;
}

static void place_on(struct overlay *overlay, struct fit *fit, const struct ranking *ranking,
                     struct candidate *candidate, const struct pod_info *info)
{
    uint32_t position = candidate->node->position;

    overlay_add_pod(overlay, position, info);
    candidate->node = overlay->snapshot.nodes[position];
    fit_add_pod(fit, candidate->node, info);
    update_standing(ranking, candidate);
    update_cost(ranking, candidate);
}

/* Places pods from one ranking, and returns how many. */
static size_t place_round(struct scheduler *scheduler, struct fit *fit,
                          const struct pod_info *const *pods, size_t count)
{
    struct ranking ranking = rank_fitting(scheduler, fit);
    struct candidate *heap = ranking.candidates;
    const struct candidate *best = NULL;
    size_t placed = 0;

    if (ranking_leaders(&ranking, &best, 1) > 0) {
        place_on(scheduler->overlay, fit, &ranking, &heap[best - heap], pods[placed++]);
    }
    for (size_t i = ranking.count / 2; i > 0 && placed < count; i--) {
        sift_down(&ranking, i - 1);
    }
    while (placed < count && ranking.count > 0) {
        if (fit_accepts(fit, heap->node)) {
            place_on(scheduler->overlay, fit, &ranking, heap, pods[placed++]);
        } else {
            *heap = heap[--ranking.count];
        }
        sift_down(&ranking, 0);
    }
    free(heap);
    return placed;
}

/* Under a topology spread, a node that was passed over can fit again. */
size_t scheduler_place(struct scheduler *scheduler, const struct pod_info *const *pods,
                       size_t count)
{
    struct fit fit = fit_begin(&scheduler->overlay->snapshot, pods[0]);
    bool may_reopen = pods[0]->request->traits->affinity != NULL;
    size_t placed = 0;
    size_t lately = 0;

    do {
        lately = place_round(scheduler, &fit, pods + placed, count - placed);
        placed += lately;
    } while (may_reopen && lately > 0 && placed < count);
    scheduler->work += fit.work;
    fit_end(&fit);
    return placed;
}
