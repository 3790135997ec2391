/* The loop that every policy shares: find nodes with room, score them, take the best. */
#include "policy/schedule/fit.h"
#include "policy/schedule/sampling.h"
#include "timeline.h"

static const struct {
    const char *name;
    policy_start *start;
    policy_score *score;
} policies[POLICY_COUNT] = {
    [POLICY_STOCK] = {"stock", NULL, add_stock_scores},
    [POLICY_TUNED] = {"tuned", NULL, tuned_score},
    [POLICY_BEST_FIT] = {"best-fit", best_fit_start, best_fit_score},
    [POLICY_FGD] = {"fgd", fgd_start, fgd_score},
    [POLICY_POOLED] = {"pooled", pooled_start, NULL},
    [POLICY_SLICEWISE] = {"slicewise", NULL, extender_score},
};

const char *policy_kind_name(enum policy_kind kind)
{
    return policies[kind].name;
}

void schedule_start(struct run *run)
{
    if (policies[run->policy->kind].start) {
        policies[run->policy->kind].start(run);
    }
}

static size_t choices_wanted(const struct run *run)
{
    switch (run->policy->kind) {
    case POLICY_STOCK:
        return nodes_to_find(run->node_count, 0);
    case POLICY_SLICEWISE:
        return nodes_to_find(run->node_count, run->policy->sample_percent);
    case POLICY_POOLED:
        return 1; /* its nodes stay empty: this only asks whether the pod could ever run */
    default:
        return run->node_count;
    }
}

/* As in kube-scheduler, each search starts where the last one stopped. */
static void find_choices(struct run *run, const struct job *job, const struct sim_node *held)
{
    struct fit fit =
        fit_begin(store_view(run->store), &(struct pod_info){&job->request, .pod = job->pod});
    size_t wanted = choices_wanted(run);
    bool pins_modes = run->policy->pins_modes && run->policy->kind != POLICY_SLICEWISE;

    fit.skips_refusals = true;
    run->choice_count = 0;
    for (size_t seen = 0; seen < run->node_count && run->choice_count < wanted; seen++) {
        struct sim_node *target = &run->nodes[run->next_node];

        run->next_node = run->next_node + 1 < run->node_count ? run->next_node + 1 : 0;
        if ((!target->is_held || target == held) && fit_accepts(&fit, target->node) &&
            !(pins_modes && is_wrong_mode(target->node, &job->request))) {
            run->choices[run->choice_count++] = (struct choice){.target = target};
        }
    }
    fit_end(&fit);
}

/* Ties are broken at random. NULL if there is no choice. */
static struct sim_node *best_choice(struct run *run)
{
    struct choice *tied = run->choices;
    size_t tied_count = 0;

    for (size_t i = 0; i < run->choice_count; i++) {
        if (run->choices[i].score > tied[0].score) {
            tied_count = 0;
        }
        if (run->choices[i].score >= tied[0].score) {
            tied[tied_count++] = run->choices[i];
        }
    }
    return tied_count > 0 ? tied[random_below(&run->random, tied_count)].target : NULL;
}

bool schedule(struct run *run, struct stay *stay)
{
    const struct job *job = &stay->job;

    find_choices(run, job, stay->held_node);
    bool has_room = run->choice_count > 0;

    if (run->pooled) {
        bool is_taken = has_room && pooled_take(run, &job->request, &stay->claim);

        stay->harm = is_taken ? stay->claim.harm : (struct harm){0};
        return is_taken;
    }
    if (has_room) {
        policies[run->policy->kind].score(run, job);
    }
    stay->target = best_choice(run);
    stay->held_back = has_room && !stay->target;
    if (!stay->target) {
        return false;
    }
    stay->target->version++;
    stay->harm = harm_on(store_view(run->store), stay->target->node,
                         &(struct pod_info){&job->request, job->pod, .state = BINDING_BOUND});
    return true;
}
