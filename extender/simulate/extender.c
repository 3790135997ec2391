/* slicewise as kube-scheduler uses it: filter, then prioritize, and its scores added to stock's. */
#include "cache/decision.h"
#include "decode/decode.h"
#include "policy/plan/right_size.h"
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

static struct decision ask_about_choices(struct run *run, const struct job *job)
{
    list_candidates(run);
    return (struct decision){
        .pod = job->pod,
        .candidates = run->candidates,
        .count = run->choice_count,
    };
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

void extender_score(struct run *run, const struct job *job)
{
    double worth = (double)run->policy->extender_weight * POINTS_PER_EXTENDER_SCORE;
    int64_t now_ms = llround(run->now * 1000);
    struct decision filter = ask_about_choices(run, job);

    decide_filter(run->store, &filter, now_ms);
    drop_refused_choices(run);
    if (run->choice_count <= 1) {
        return;
    }
    struct decision prioritize = ask_about_choices(run, job);

    decide_prioritize(run->store, &prioritize, BINDING_GUESSED, now_ms);
    for (size_t i = 0; i < run->choice_count; i++) {
        run->choices[i].score = worth * run->candidates[i].score;
    }
    /* kube-scheduler knows nothing of our reservation. */
    store_put_pod_on(run->store, job->pod, NULL);
    add_stock_scores(run, job);
}
