/* One plan, one move at a time. Before each, the planner is asked again, with a choice of only the
 * plan's own pods. */
#include "base/clock.h"
#include "base/http_status.h"
#include "execution.h"

enum {
    /* A budget's status and our own watch can lag the last move. */
    RECHECK_MS = 3000,
    MOST_CONFIRMATIONS = 3,
};

/* A budget that refuses now will allow it once the replacement is ready. */
static bool may_begin_move(struct rebalancer *rebalancer, const struct placement *victim)
{
    const enum move_order order = victim->eviction.order;
    const int status =
        evict(rebalancer, victim->pod, (struct eviction_request){.is_dry_run = true});

    if (status / 100 != 2 && !(order == ORDER_STARTS_FIRST && status == HTTP_TOO_MANY_REQUESTS)) {
        spare_pod(rebalancer, victim->pod);
        return false;
    }
    return order == ORDER_STARTS_FIRST || order == ORDER_PREEMPTED ||
           would_be_replaced(rebalancer, victim->pod);
}

static bool may_begin(struct rebalancer *rebalancer, const struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct placements *evicted = &plan->proposals[i].evicted;

        for (size_t victim = 0; victim < evicted->count; victim++) {
            if (!may_begin_move(rebalancer, &evicted->items[victim])) {
                return false;
            }
        }
    }
    return true;
}

static bool is_watching(const struct rebalancer *rebalancer)
{
    return cache_feed_status(rebalancer->wiring.cache, FEED_PODS).watching &&
           cache_feed_status(rebalancer->wiring.cache, FEED_NODES).watching;
}

/* With no eviction left, the plan has helped unless one of its pods still finds no room. */
static bool still_helps(const struct execution *execution)
{
    const struct rebalance_report *check = &execution->check;
    const struct placements *unserved = &check->advice.unserved;

    if (check->advice.plan_count > 0) {
        return check->knows_budgets && is_watching(execution->rebalancer);
    }
    for (size_t i = 0; i < unserved->count; i++) {
        if (plan_has_pod(execution->plan, unserved->items[i].pod)) {
            return false;
        }
    }
    if (execution->plan->purpose != FOR_CONSOLIDATION) {
        return execution->plan->pod != NULL;
    }
    const struct node_info *node =
        snapshot_find_node(check->snapshot, execution->plan->proposals[0].node);
    return !node || node->non_daemon_pods == 0;
}

/* Sets the next victim. */
static bool recheck(struct execution *execution)
{
    const int64_t deadline_ms = clock_monotonic_ms() + RECHECK_MS;
    const struct advice *advice = &execution->check.advice;

    do {
        rebalance_report_free(&execution->check);
        make_report(execution->rebalancer, execution->plan, false, &execution->check);
        execution->victim = advice->plan_count > 0 && advice->proposals[0].evicted.count > 0
                                ? advice->proposals[0].evicted.items
                                : NULL;
        if (still_helps(execution) &&
            (!execution->victim || holds_are_shown(&execution->holds, execution->check.snapshot))) {
            return true;
        }
        if (clock_monotonic_ms() >= deadline_ms) {
            return STOP(execution->rebalancer,
                        "the cluster has changed, and the plan no longer helps");
        }
    } while (pause_briefly(execution));
    return false;
}

/* A replacement that starts first shows by itself whether its scheduler calls. */
static bool confirm_holds(struct execution *execution)
{
    const struct placement *victim = execution->victim;
    const bool is_first = execution->holds.until == 0;

    if (!holds_confirm(&execution->holds, victim->pod, victim->pod->node_name,
                       victim->eviction.order != ORDER_STARTS_FIRST)) {
        return false;
    }
    for (size_t i = 0; is_first && execution->holds.frees_nodes && i < execution->plan->count;
         i++) {
        tell_step(execution->rebalancer, "held", "Holding %s for %s.",
                  execution->plan->proposals[i].node, execution->purpose);
    }
    return true;
}

/* The wait for a server takes time, in which the cluster can change. */
static bool prepare_move(struct execution *execution)
{
    if (!recheck(execution)) {
        return false;
    }
    for (int tries = 0; execution->victim; tries++) {
        if (!holds_expect(&execution->holds, &execution->check) && tries > 0) {
            return true;
        }
        if (tries == MOST_CONFIRMATIONS) {
            return STOP(execution->rebalancer, "the cluster keeps changing, and so does the plan");
        }
        if (!confirm_holds(execution) || !recheck(execution)) {
            return false;
        }
    }
    return true;
}

static bool make_moves(struct execution *execution)
{
    for (size_t moves = 0; moves < execution->plan->evictions; moves++) {
        if (!prepare_move(execution)) {
            return false;
        }
        if (!execution->victim) {
            break;
        }
        const bool starts_first = execution->victim->eviction.order == ORDER_STARTS_FIRST;

        if (!(starts_first ? start_first(execution) : stop_first(execution))) {
            return false;
        }
    }
    execution->holds.destination_count = 0;
    return true;
}

/* Without a plan left, the waiting pods have found room elsewhere. */
static bool set_label(struct execution *execution)
{
    if (!execution->plan->proposals[0].label.key) {
        return true;
    }
    return recheck(execution) &&
           (execution->check.advice.plan_count == 0 || reconfigure(execution));
}

static enum progress look_for_served(struct execution *execution, const struct snapshot *snapshot,
                                     void *context)
{
    const bool waits =
        execution->holds.frees_nodes && execution->holds.until > 0 && execution->plan->pod;

    (void)snapshot;
    (void)context;
    return waits ? PROGRESS_WAITS : PROGRESS_DONE;
}

bool carry_out(struct rebalancer *rebalancer, const struct plan *plan)
{
    struct execution execution = {
        rebalancer, plan,
        .holds = {rebalancer, plan, .frees_nodes = plan->purpose != FOR_WHOLE_GPU}};

    execution.purpose = plan_purpose(plan, &execution.holds.arena);
    bool is_done =
        may_begin(rebalancer, plan) && make_moves(&execution) && set_label(&execution) &&
        await(&execution, (struct wait){look_for_served, NULL, rebalancer->settings.timeout,
                                        "the waiting pod got no node"});

    holds_end(&execution.holds);
    rebalance_report_free(&execution.check);
    return is_done;
}
