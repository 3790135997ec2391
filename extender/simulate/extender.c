/* slicewise as kube-scheduler uses it: filter, then prioritize, and its scores added to stock's. */
#include <stdlib.h>

#include "decode/decode.h"
#include "policy/model/allocator.h"
#include "policy/plan/right_size.h"
#include "policy/schedule/scheduler.h"
#include "run.h"

enum {
    POINTS_PER_EXTENDER_SCORE = 10, /* kube-scheduler scales 0..10 to its own 0..100 */
};

static bool right_sizes(const struct run *run)
{
    return run->policy->kind == POLICY_SLICEWISE && run->policy->sized_pods != SIZED_NONE &&
           run->policy->config->admission.right_size;
}

struct job job_admitted(struct run *run, const struct job *job)
{
    const char *own = job->request.gpus[0].resource;
    struct sizing sizing = {.resource = own};
    struct job admitted = *job;

    if (own && right_sizes(run)) {
        store_update_mix(run->store);
        sizing = right_size(store_view(run->store), job->pod);
    }
    if (!sizing.resource || same_text(sizing.resource, own)) {
        pod_retain(job->pod);
    } else {
        admitted.pod = pod_replicate_renamed(job->pod, job->pod->uid, own, sizing.resource);
        admitted.request.gpus[0].resource = sizing.resource;
    }
    return admitted;
}

static void drop_refused_choices(struct run *run)
{
    size_t kept = 0;

    for (size_t i = 0; i < run->choice_count; i++) {
        if (run->candidates[i].refusal == REFUSAL_NONE) {
            run->choices[kept++] = run->choices[i];
        }
    }
    run->choice_count = kept;
}

/* The pod's own shape is part of the mix, as the watch would have shown it waiting. */
void extender_score(struct run *run, const struct job *job)
{
    double worth = (double)run->policy->extender_weight * POINTS_PER_EXTENDER_SCORE;

    store_put_pod_on(run->store, job->pod, NULL);
    store_update_mix(run->store);
    list_candidates(run);

    struct fit fit =
        fit_begin(store_view(run->store), store_place_of(run->store, job->pod->uid).info);
    struct ranking ranking =
        filter_candidates(&fit, FILTERS_OURS, run->candidates, run->choice_count);

    drop_refused_choices(run);
    if (ranking.count > 1 && !request_has_only_unread_claims(ranking.request)) {
        rank_candidates(&ranking);
    }
    for (size_t i = 0; i < ranking.count; i++) {
        run->choices[i].score = worth * ranking.candidates[i].score;
    }
    /* Filter leaves a pod that may get a shared GPU only its best node. */
    if (ranking.favourite && ranking_may_share(&ranking)) {
        run->choices[0] = run->choices[ranking.favourite - ranking.candidates];
        run->choice_count = 1;
    }
    free(ranking.candidates);
    fit_end(&fit);
    add_stock_scores(run, job);
}
