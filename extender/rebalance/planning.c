/* Gives the planner the cluster as it is now. */
#include <stdio.h>
#include <time.h>

#include "kube/budgets.h"
#include "policy/model/memory.h"
#include "rebalancer.h"

enum {
    LONGEST_REFUSAL_SECONDS = 15 * 60,
};

static void spare(struct rebalancer *rebalancer, const struct pod *pod, const char *uid,
                  int64_t seconds)
{
    struct refused_pod *refused =
        &rebalancer->refused[rebalancer->refusal_count++ % REMEMBERED_REFUSALS];

    *refused = (struct refused_pod){time(NULL) + seconds, .workload = pod->traits->workload.id};
    snprintf(refused->uid, sizeof refused->uid, "%s", uid);
}

void spare_pod(struct rebalancer *rebalancer, const struct pod *pod)
{
    spare(rebalancer, pod, pod->uid, min64(rebalancer->settings.cooldown, LONGEST_REFUSAL_SECONDS));
}

void spare_workload(struct rebalancer *rebalancer, const struct pod *pod)
{
    spare(rebalancer, pod, "", LONGEST_REFUSAL_SECONDS);
    rebalancer->spared_workloads++;
}

/* From malloc. */
static struct recent_move *list_recent_moves(const struct rebalancer *rebalancer,
                                             struct rebalance_options *options)
{
    const struct lease *lease = &rebalancer->lease;
    struct recent_move *recent = NEW(struct recent_move, lease->move_count + REMEMBERED_REFUSALS);

    for (size_t i = 0; i < lease->move_count; i++) {
        if (options->advice.now - lease->moves[i].time < rebalancer->settings.cooldown) {
            recent[options->recent_count++] = lease->moves[i].move;
        }
    }
    for (size_t i = 0; i < REMEMBERED_REFUSALS; i++) {
        const struct refused_pod *refused = &rebalancer->refused[i];

        if (options->advice.now < refused->until) {
            recent[options->recent_count++] =
                (struct recent_move){refused->workload, *refused->uid ? refused->uid : NULL};
        }
    }
    options->recent = recent;
    return recent;
}

void make_report(struct rebalancer *rebalancer, const struct plan *only, bool explains,
                 struct rebalance_report *report)
{
    const struct rebalancer_wiring *wiring = &rebalancer->wiring;
    struct rebalance_options options = rebalancer->settings.planning;
    struct budgets listed = {0};
    struct budgets *budgets = wiring->client ? &listed : wiring->dumped_budgets;

    error_set(&report->budget_problem, NO_BUDGETS_IN_DUMP);
    if (wiring->client) {
        budgets_list(budgets, wiring->client, &report->budget_problem);
    }
    options.advice.now = time(NULL);
    options.explains = explains;
    options.only = only;
    options.unheld_scheduler = rebalancer->unheld_scheduler;
    options.consolidates = only ? !only->pod : options.consolidates;

    /* A plan under way has been through these, and its own moves would cool its other pods. */
    struct recent_move *recent = only ? NULL : list_recent_moves(rebalancer, &options);
    report->knows_budgets = budgets->known;
    report->snapshot = cache_snapshot(wiring->cache);
    plan_rebalance(report->snapshot, budgets, &options, &report->advice);
    free(recent);
    budgets_free(&listed);
}

void rebalance_report_free(struct rebalance_report *report)
{
    advice_free(&report->advice);
    snapshot_release(report->snapshot);
}
