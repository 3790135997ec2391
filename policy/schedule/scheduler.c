#include "policy/schedule/scheduler.h"

#include "policy/model/allocator.h"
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

struct ranking filter_candidates(struct fit *fit, enum filters filters,
                                 struct candidate *candidates, size_t count)
{
    struct ranking ranking = {fit->snapshot, fit->pod, fit->request,
                              .candidates = xreallocarray(NULL, count, sizeof *candidates)};

    for (size_t i = 0; i < count; i++) {
        struct candidate *candidate = &candidates[i];

        prefetch_ahead(candidates, i, count);
        if (filters == FILTERS_OURS) {
            candidate->refusal = fit_refusal(fit, candidate->node);
        }
        if (filters == FILTERS_OURS ? candidate->refusal == REFUSAL_NONE
                                    : fit_accepts(fit, candidate->node)) {
            ranking.candidates[ranking.count++] = *candidate;
        }
    }
    return ranking;
}

/* Which pool a claim gets depends on the node, and one that has a name may get more pods. */
bool may_share_on(const struct node_info *node, const struct pod_request *request)
{
    const bool has_claims = request_claims_gpus(request);

    for (size_t i = 0; node && i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        if (pool_is_shared(pool) && (has_claims || gpu_request_for(request, pool->resource))) {
            return true;
        }
    }
    for (size_t i = 0; has_claims && i < request->claims->count; i++) {
        if (request->claims->items[i].is_named && request->claims->items[i].gpu_requests != 0) {
            return true;
        }
    }
    return false;
}

bool ranking_may_share(const struct ranking *ranking)
{
    for (size_t i = 0; i < ranking->count; i++) {
        if (may_share_on(ranking->candidates[i].node, ranking->request)) {
            return true;
        }
    }
    return false;
}

static struct ranking rank_fitting(const struct scheduler *scheduler, struct fit *fit)
{
    struct candidate *all = xreallocarray(NULL, scheduler->position_count, sizeof *all);

    for (size_t i = 0; i < scheduler->position_count; i++) {
        all[i] = candidate_of(fit->snapshot->nodes[scheduler->positions[i]]);
    }
    struct ranking ranking = filter_candidates(fit, FILTERS_ALL, all, scheduler->position_count);

    free(all);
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
    const struct node_info *node = ranking.count > 0 ? ranking_best(&ranking)->node : NULL;

    free(ranking.candidates);
    return node;
}

/* The candidates as a heap, with the best on top. */

static void sift_down(struct ranking *ranking, size_t at)
{
    struct candidate *heap = ranking->candidates;
    const struct candidate sinking = heap[at];

    for (size_t child = 2 * at + 1; child < ranking->count; child = 2 * at + 1) {
        child += child + 1 < ranking->count &&
                 ranks_before(&heap[child + 1], &heap[child], ranking->request);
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
    size_t placed = 0;

    if (ranking.count > 0) {
        place_on(scheduler->overlay, fit, &ranking, &heap[ranking_best(&ranking) - heap],
                 pods[placed++]);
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
