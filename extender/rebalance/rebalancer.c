/* One round: plan, take the lease if there is work, and carry plans out one by one. */
#include "rebalancer.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"
#include "policy/model/memory.h"
#include "policy/model/release.h"

enum {
    HOUR = 3600,
};

struct rebalancer *rebalancer_new(const struct rebalance_settings *settings,
                                  struct rebalancer_wiring wiring)
{
    struct rebalancer *rebalancer = NEW(struct rebalancer, 1);
    char host[IDENTITY_BYTES / 2] = "";

    *rebalancer = (struct rebalancer){*settings, .wiring = wiring};
    gethostname(host, sizeof host - 1);
    snprintf(rebalancer->identity, sizeof rebalancer->identity, "%s_%d_%lld", host, getpid(),
             (long long)time(NULL));
    return rebalancer;
}

void rebalancer_free(struct rebalancer *rebalancer)
{
    history_free(&rebalancer->lease.history);
    free(rebalancer);
}

const struct rebalance_counts *rebalancer_counts(const struct rebalancer *rebalancer)
{
    return &rebalancer->counts;
}

void rebalancer_report(struct rebalancer *rebalancer, struct rebalance_report *report)
{
    if (rebalancer->wiring.client && !lease_read(rebalancer)) {
        LOG(LOG_WARN, "going on without the recent moves",
            LOG_TEXT("error", rebalancer->error.text));
    }
    review_unreplaced(rebalancer);
    make_report(rebalancer, NULL, true, report);
}

static size_t moves_left(const struct rebalancer *rebalancer)
{
    const struct history *history = &rebalancer->lease.history;
    const int64_t now = time(NULL);
    int64_t left = rebalancer->settings.moves_per_hour;

    for (size_t i = 0; i < history->move_count; i++) {
        left -= now - history->moves[i].time < HOUR;
    }
    return (size_t)max64(left, 0);
}

/* Sets `plan` to the first that the limit allows, or to NULL if there is none at all. */
static bool choose_plan(struct rebalancer *rebalancer, const struct rebalance_report *report,
                        const struct plan **plan)
{
    const struct advice *advice = &report->advice;

    *plan = NULL;
    if (!report->knows_budgets) {
        rebalancer->outcome = REBALANCE_FAILED;
        return FAIL(&rebalancer->error, "cannot read the disruption budgets: %s",
                    report->budget_problem.text);
    }
    for (size_t i = 0; i < advice->plan_count && !*plan; i++) {
        *plan = advice->plans[i].evictions <= moves_left(rebalancer) ? &advice->plans[i] : NULL;
    }
    rebalancer->is_at_limit = !*plan && advice->plan_count > 0;
    return !rebalancer->is_at_limit ||
           STOP(rebalancer, "the next plan would pass --max-moves-per-hour, which is %d",
                rebalancer->settings.moves_per_hour);
}

static bool has_released_pod(const struct node_info *node)
{
    FOR_EACH_POD(info, node->has_release_notes ? node->pods : (struct pod_list){0}) {
        if (release_of(info->pod).state != RELEASE_NONE) {
            return true;
        }
    }
    return false;
}

/* Of a run that is under way, or that was killed. */
static bool has_leftovers(const struct rebalancer *rebalancer, const struct snapshot *snapshot)
{
    FOR_EACH_NODE(node, snapshot) {
        if (node->has_hold || has_released_pod(node)) {
            return true;
        }
    }
    return history_unfinished(&rebalancer->lease.history) != NULL;
}

/* Whoever released them has lost the lease. One that cannot be restored yet blocks nothing. */
static bool restore_released_pods(struct rebalancer *rebalancer)
{
    const struct snapshot *snapshot = cache_snapshot(rebalancer->wiring.cache);
    bool has_lease = true;

    FOR_EACH_NODE(node, snapshot) {
        FOR_EACH_POD(info, node->has_release_notes ? node->pods : (struct pod_list){0}) {
            if (has_lease && release_of(info->pod).state != RELEASE_NONE) {
                restore_pod(rebalancer, info->pod);
                has_lease = lease_write(rebalancer);
            }
        }
    }
    snapshot_release(snapshot);
    return has_lease;
}

/* Whoever wrote them has lost the lease. */
static bool remove_old_holds(struct rebalancer *rebalancer)
{
    const struct snapshot *snapshot = cache_snapshot(rebalancer->wiring.cache);
    bool is_done = true;

    FOR_EACH_NODE(node, snapshot) {
        if (node->has_hold && is_done) {
            is_done = write_hold(rebalancer, node->object->name, NULL);
        }
    }
    snapshot_release(snapshot);
    return is_done;
}

static bool clear_leftovers(struct rebalancer *rebalancer)
{
    struct reconfiguration *unfinished = history_unfinished(&rebalancer->lease.history);

    review_unreplaced(rebalancer);
    return restore_released_pods(rebalancer) &&
           (!unfinished || resume_reconfiguration(rebalancer, unfinished)) &&
           remove_old_holds(rebalancer);
}

static bool carry_out_plans(struct rebalancer *rebalancer)
{
    const struct plan *plan = NULL;
    bool goes_on = clear_leftovers(rebalancer);

    do {
        struct rebalance_report report;

        if (!goes_on || !rebalancer_rest(rebalancer, WATCH_LAG_MS)) {
            return false;
        }
        make_report(rebalancer, NULL, false, &report);
        goes_on = choose_plan(rebalancer, &report, &plan) && (!plan || carry_out(rebalancer, plan));
        rebalancer->counts.plans[REBALANCE_DONE] += goes_on && plan;
        rebalance_report_free(&report);
    } while (goes_on && plan);
    return goes_on;
}

/* Most rounds find nothing, and write nothing. */
static bool look_for_work(struct rebalancer *rebalancer, bool *has_work)
{
    struct rebalance_report report;
    const struct plan *plan = NULL;

    if (!lease_read(rebalancer)) {
        return false;
    }
    *has_work = review_unreplaced(rebalancer);
    make_report(rebalancer, NULL, false, &report);
    *has_work |= has_leftovers(rebalancer, report.snapshot);

    const bool may_go_on = *has_work || choose_plan(rebalancer, &report, &plan);

    *has_work |= plan != NULL;
    rebalance_report_free(&report);
    return may_go_on;
}

static enum rebalance_outcome run_once(struct rebalancer *rebalancer)
{
    bool has_work = false;

    rebalancer->is_at_limit = false;
    bool is_done = look_for_work(rebalancer, &has_work) &&
                   (!has_work || (lease_acquire(rebalancer) && carry_out_plans(rebalancer)));
    const enum rebalance_outcome outcome = is_done ? REBALANCE_DONE : rebalancer->outcome;

    rebalancer->counts.last_round = time(NULL);
    if (!is_done) {
        rebalancer->counts.plans[outcome] += !rebalancer->is_at_limit;
        tell_step(rebalancer, outcome == REBALANCE_FAILED ? "failed" : "stopped", "Stopped: %s.",
                  rebalancer->error.text);
    }
    lease_release(rebalancer);
    return outcome;
}

/* One workload that cannot be replaced must not block the plans that do without it. */
static enum rebalance_outcome run_sparing_workloads(struct rebalancer *rebalancer)
{
    const size_t before = rebalancer->spared_workloads;
    enum rebalance_outcome outcome = run_once(rebalancer);

    for (size_t runs = 1;
         runs < REMEMBERED_REFUSALS && rebalancer->spared_workloads == before + runs; runs++) {
        outcome = run_once(rebalancer) == REBALANCE_FAILED ? REBALANCE_FAILED : outcome;
    }
    return outcome;
}

/* Beside a second scheduler, one pod of the first would otherwise block every later plan. */
enum rebalance_outcome rebalancer_run(struct rebalancer *rebalancer)
{
    enum rebalance_outcome outcome = run_sparing_workloads(rebalancer);

    if (*rebalancer->unheld_scheduler && run_sparing_workloads(rebalancer) == REBALANCE_FAILED) {
        outcome = REBALANCE_FAILED;
    }
    *rebalancer->unheld_scheduler = '\0';
    return outcome;
}
