/* slicewise as kube-scheduler uses it: filter, then prioritize, and its scores added to stock's. */
#include "cache/decision.h"
#include "cache/right_size.h"
#include "decode/decode.h"
#include "run.h"

enum {
    POINTS_PER_EXTENDER_SCORE = 10, /* kube-scheduler scales 0..10 to its own 0..100 */
};

bool extender_start(struct run *run)
{
    run->candidates = ARENA_NEW(&run->arena, struct candidate, run->node_count);
    return run->candidates != NULL;
}

static bool right_sizes(const struct run *run)
{
    return run->policy->kind == POLICY_SLICEWISE && run->policy->sized_pods != SIZED_NONE &&
           run->store->config->admission.right_size;
}

struct job job_admitted(struct run *run, const struct job *job)
{
    const char *own = job->request.gpus[0].resource;
    struct sizing sizing = {.resource = own};
    struct job admitted = *job;

    arena_reset(&run->scratch);
    if (own && right_sizes(run) && !right_size(run->store, &run->scratch, job->pod, &sizing)) {
        admitted.pod = NULL;
    } else if (!sizing.resource || same_text(sizing.resource, own)) {
        pod_retain(job->pod);
    } else {
        admitted.pod = pod_replicate_renamed(job->pod, job->pod->uid, own, sizing.resource);
        admitted.request.gpus[0].resource = sizing.resource;
    }
    return admitted;
}

static struct decision ask_about_choices(struct run *run, const struct job *job)
{
    for (size_t i = 0; i < run->choice_count; i++) {
        run->candidates[i] = (struct candidate){.name = run->choices[i].target->name};
    }
    return (struct decision){
        .arena = &run->scratch,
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

static void add_up_scores(struct run *run, const struct job *job)
{
    double worth = (double)run->policy->extender_weight * POINTS_PER_EXTENDER_SCORE;
    double best = 0;

    for (size_t i = 0; i < run->choice_count; i++) {
        struct choice *choice = &run->choices[i];

        choice->score = worth * run->candidates[i].score;
        if (choice->score + STOCK_TOP_SCORE >= best) {
            choice->score += (double)stock_node_score(choice->target, &job->request);
            best = fmax(best, choice->score);
        }
    }
}

bool extender_score(struct run *run, const struct job *job)
{
    int64_t now_ms = llround(job->arrival * 1000);
    struct decision filter = ask_about_choices(run, job);

    arena_reset(&run->scratch);
    if (!decide_filter(run->store, &filter, now_ms)) {
        return false;
    }
    drop_refused_choices(run);
    if (run->choice_count <= 1) {
        return true;
    }
    struct decision prioritize = ask_about_choices(run, job);
    if (!decide_prioritize(run->store, &prioritize, BINDING_GUESSED, now_ms)) {
        return false;
    }
    add_up_scores(run, job);
    return true;
}
