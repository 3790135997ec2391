/* kube-scheduler alone: as it comes, and tuned to pack GPUs. */
#include "policy/schedule/resource_scores.h"
#include "run.h"

enum {
    PLUGIN_TOP_SCORE = 100,
};

void list_candidates(struct run *run)
{
    for (size_t i = 0; i < run->choice_count; i++) {
        run->candidates[i] = candidate_of(run->choices[i].target->node);
    }
}

static void add_preferences(struct run *run, const struct job *job)
{
    struct ranking ranking = {store_view(run->store), job->pod, &job->request,
                              .candidates = run->candidates, .count = run->choice_count};

    list_candidates(run);
    score_as_kube_scheduler(&ranking);
    for (size_t i = 0; i < run->choice_count; i++) {
        run->choices[i].score += preference_total(&run->candidates[i].precedence);
    }
}

void add_stock_scores(struct run *run, const struct job *job)
{
    for (size_t i = 0; i < run->choice_count; i++) {
        run->choices[i].score +=
            (double)least_allocated_score(run->choices[i].target->node, &job->request);
    }
    add_preferences(run, job);
}

/* As if the pod had a preferred node affinity for such nodes. */
static int points_for_parts(const struct node_info *node, const struct pod_request *request)
{
    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        if (pool && pool->mode != MODE_WHOLE) {
            return preference_weight(PREFERENCE_NODE_AFFINITY) * PLUGIN_TOP_SCORE;
        }
    }
    return 0;
}

void tuned_score(struct run *run, const struct job *job)
{
    bool prefers_parts = run->policy->pins_modes && job->request.wants_part;

    for (size_t i = 0; i < run->choice_count; i++) {
        const struct node_info *node = run->choices[i].target->node;

        run->choices[i].score = (double)most_allocated_score(node, &job->request) +
                                (prefers_parts ? points_for_parts(node, &job->request) : 0);
    }
    add_preferences(run, job);
}
