/* Gives the planner the cluster as it is now. */
#include <stdio.h>
#include <time.h>

#include "base/log.h"
#include "kube/budgets.h"
#include "kube/mig_configs.h"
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
    const struct history *history = &rebalancer->lease.history;
    struct recent_move *recent = NEW(struct recent_move, history->move_count + REMEMBERED_REFUSALS);

    for (size_t i = 0; i < history->move_count; i++) {
        if (options->advice.now - history->moves[i].time < rebalancer->settings.cooldown) {
            recent[options->recent_count++] = history->moves[i].move;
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

/* The list is from malloc. */
static struct names list_changed_nodes(const struct rebalancer *rebalancer, int64_t now)
{
    const struct history *history = &rebalancer->lease.history;
    struct names nodes = {.items = NEW(const char *, history->reconfiguration_count + 1)};

    for (size_t i = 0; i < history->reconfiguration_count; i++) {
        const struct reconfiguration *record = &history->reconfigurations[i];
        const bool is_done = record->state == RECONFIGURATION_DONE;

        if (now - record->time < (is_done ? rebalancer->settings.cooldown : LONGEST_COOLDOWN)) {
            nodes.items[nodes.count++] = record->node;
        }
    }
    return nodes;
}

static const struct mig_configs *read_mig_configs(const struct rebalancer *rebalancer,
                                                  const struct snapshot *snapshot,
                                                  struct mig_configs *listed)
{
    const struct rebalancer_wiring *wiring = &rebalancer->wiring;
    const char *namespace_name = snapshot_config(snapshot)->plugin_namespace;
    struct error error;

    if (wiring->client && rebalancer->settings.planning.reconfigurable &&
        snapshot->waiting.count > 0 &&
        !mig_configs_list(listed, wiring->client, namespace_name, &error)) {
        LOG(LOG_WARN, "going on without the MIG manager's layouts", LOG_TEXT("error", error.text));
    }
    return wiring->client ? listed : wiring->dumped_mig_configs;
}

void make_report(struct rebalancer *rebalancer, const struct plan *only, bool explains,
                 struct rebalance_report *report)
{
    const struct rebalancer_wiring *wiring = &rebalancer->wiring;
    struct rebalance_options options = rebalancer->settings.planning;
    struct budgets listed = {0};
    struct mig_configs mig_configs = {0};
    struct budgets *budgets = wiring->client ? &listed : wiring->dumped_budgets;

    error_set(&report->budget_problem, NO_BUDGETS_IN_DUMP);
    if (wiring->client) {
        budgets_list(budgets, wiring->client, &report->budget_problem);
    }
    options.advice.now = time(NULL);
    options.explains = explains;
    options.only = only;
    options.unheld_scheduler = rebalancer->unheld_scheduler;
    options.changed_nodes = list_changed_nodes(rebalancer, options.advice.now);
    report->unreplaced = rebalancer->lease.history.unreplaced.name;
    options.may_not_stop_first = report->unreplaced != NULL;

    /* A plan under way has been through these, and its own moves would cool its other pods. */
    struct recent_move *recent = only ? NULL : list_recent_moves(rebalancer, &options);
    report->knows_budgets = budgets->known;
    report->snapshot = cache_snapshot(wiring->cache);
    options.mig_configs = read_mig_configs(rebalancer, report->snapshot, &mig_configs);
    plan_rebalance(report->snapshot, budgets, &options, &report->advice);
    arena_free(&mig_configs.arena);
    free((void *)options.changed_nodes.items);
    free(recent);
    budgets_free(&listed);
}

void rebalance_report_free(struct rebalance_report *report)
{
    advice_free(&report->advice);
    snapshot_release(report->snapshot);
}
