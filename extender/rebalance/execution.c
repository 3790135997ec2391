/* One plan, one eviction at a time. Before each, the planner is asked again, with a choice of only
 * the plan's own pods. */
#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "holds.h"

enum {
    /* A budget's status and our own watch can lag the last move. */
    RECHECK_MS = 3000,
};

struct execution {
    struct rebalancer *rebalancer;
    const struct plan *plan;
    struct holds holds;
    const char *purpose;

    /* The move in hand. */
    struct rebalance_report check;
    const struct placement *victim; /* of that check; NULL if no eviction is left */
    int64_t waiting_since_ms;
};

static bool passes_dry_runs(struct rebalancer *rebalancer, const struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct placements *evicted = &plan->proposals[i].evicted;

        for (size_t victim = 0; victim < evicted->count; victim++) {
            const struct pod *pod = evicted->items[victim].pod;

            if (!evict(rebalancer, pod, true)) {
                spare_pod(rebalancer, pod);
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
    if (execution->plan->pod) {
        return true;
    }
    const struct node_info *node =
        snapshot_find_node(check->snapshot, execution->plan->proposals[0].node);
    return !node || node->non_daemon_pods == 0;
}

static bool pause_briefly(struct execution *execution)
{
    return rebalancer_rest(execution->rebalancer, POLL_MS) &&
           (execution->holds.until == 0 || holds_keep(&execution->holds));
}

/* Sets the next victim. */
static bool recheck(struct execution *execution)
{
    const int64_t deadline_ms = clock_monotonic_ms() + RECHECK_MS;
    const struct advice *advice = &execution->check.advice;

    do {
        rebalance_report_free(&execution->check);
        make_report(execution->rebalancer, execution->plan, false, &execution->check);
        execution->victim = advice->plan_count > 0 ? advice->proposals[0].evicted.items : NULL;
        if (still_helps(execution) &&
            (!execution->victim || !execution->holds.are_placed ||
             holds_are_shown(&execution->holds, execution->check.snapshot))) {
            return true;
        }
        if (clock_monotonic_ms() >= deadline_ms) {
            return STOP(execution->rebalancer,
                        "the cluster has changed, and the plan no longer helps");
        }
    } while (pause_briefly(execution));
    return false;
}

/* The pods that were waiting have their room, so the rest of it is free for others. */
static void release_if_served(struct execution *execution, const struct snapshot *snapshot)
{
    size_t bound = 0;

    if (execution->holds.are_placed && execution->plan->pod &&
        are_served(snapshot, execution->plan, &bound)) {
        tell_step(execution->rebalancer, bound > 0 ? "placed" : "gone",
                  bound > 1   ? "%s and the rest of its gang have nodes."
                  : bound > 0 ? "%s has a node."
                              : "%s no longer waits.",
                  execution->purpose);
        holds_remove(&execution->holds);
    }
}

static bool has_been_replaced(struct execution *execution, const struct snapshot *snapshot)
{
    struct rebalancer *rebalancer = execution->rebalancer;
    struct lease *lease = &rebalancer->lease;
    const struct replacement found =
        find_replacement(snapshot, execution->check.snapshot, execution->victim->pod);

    /* A pod may use all of its grace period, and some are replaced only after it. */
    if (found.victim && found.victim->eviction.deletion_time > time(NULL)) {
        execution->waiting_since_ms = clock_monotonic_ms();
    }
    if (found.victim || !found.pod) {
        return false;
    }
    if (found.new_pods == 1) {
        lease->moves[lease->move_count - 1].move.uid = arena_strdup(&lease->arena, found.pod->uid);
    }
    tell_step(rebalancer, "replaced", "Its replacement %s/%s is ready on %s.",
              found.pod->namespace_name, found.pod->name, found.pod->node_name);
    return true;
}

static bool has_been_served(struct execution *execution, const struct snapshot *snapshot)
{
    (void)snapshot;
    return !execution->holds.are_placed || !execution->plan->pod;
}

static bool wait_until(struct execution *execution,
                       bool (*is_met)(struct execution *, const struct snapshot *),
                       const char *failure)
{
    struct rebalancer *rebalancer = execution->rebalancer;

    execution->waiting_since_ms = clock_monotonic_ms();
    do {
        const struct snapshot *snapshot = cache_snapshot(rebalancer->wiring.cache);

        release_if_served(execution, snapshot);
        bool is_done = is_met(execution, snapshot);
        snapshot_release(snapshot);
        if (is_done) {
            return true;
        }
        if (clock_monotonic_ms() - execution->waiting_since_ms >=
            rebalancer->settings.timeout * 1000) {
            return STOP(rebalancer, "%s within %" PRId64 " s", failure,
                        rebalancer->settings.timeout);
        }
    } while (pause_briefly(execution));
    return false;
}

static void announce(struct execution *execution, const struct pod *pod)
{
    struct rebalancer *rebalancer = execution->rebalancer;
    const char *why =
        arena_printf(&execution->holds.arena, "from %s %s %s", pod->node_name,
                     execution->plan->pod ? "to make room for" : "for", execution->purpose);

    rebalancer->counts.moves++;
    tell_step(rebalancer, "evicted", "Evicted %s/%s %s.", pod->namespace_name, pod->name, why);
    if (!record_event(rebalancer, pod, arena_printf(&execution->holds.arena, "Evicted %s", why))) {
        tell_step(rebalancer, "warning", "Could not record an Event: %s.", rebalancer->error.text);
    }
}

/* The move is on record before it is made, so that a rebalancer that dies forgets none. That write
 * also proves that no other has taken over. An eviction that fails may yet have happened. */
static bool move(struct execution *execution)
{
    struct rebalancer *rebalancer = execution->rebalancer;
    const struct pod *pod = execution->victim->pod;

    if (!holds_keep(&execution->holds) || !evict(rebalancer, pod, true)) {
        return false;
    }
    lease_add_move(&rebalancer->lease,
                   (struct past_move){time(NULL), {.workload = pod->traits->workload.id}});
    if (!lease_write(rebalancer) || !evict(rebalancer, pod, false)) {
        return false;
    }
    announce(execution, pod);
    return wait_until(execution, has_been_replaced,
                      "the evicted pod was not replaced by a ready one");
}

/* The wait for a server takes time, in which the cluster can change. */
static bool prepare_move(struct execution *execution)
{
    bool was_held = execution->holds.are_placed;

    if (!holds_confirm(&execution->holds, execution->victim->pod)) {
        return false;
    }
    for (size_t i = 0; !was_held && i < execution->plan->count; i++) {
        tell_step(execution->rebalancer, "held", "Holding %s for %s.",
                  execution->plan->proposals[i].node, execution->purpose);
    }
    return recheck(execution);
}

static bool make_moves(struct execution *execution)
{
    for (size_t moves = 0; moves < execution->plan->evictions; moves++) {
        if (!recheck(execution) || (execution->victim && !prepare_move(execution))) {
            return false;
        }
        if (!execution->victim) {
            break;
        }
        if (!move(execution)) {
            return false;
        }
    }
    return wait_until(execution, has_been_served, "the waiting pod got no node");
}

bool carry_out(struct rebalancer *rebalancer, const struct plan *plan)
{
    struct execution execution = {rebalancer, plan, .holds = {rebalancer, .plan = plan}};

    execution.purpose = plan_purpose(plan, &execution.holds.arena);
    bool is_done = passes_dry_runs(rebalancer, plan) &&
                   victims_would_be_replaced(rebalancer, plan) && make_moves(&execution);

    holds_remove(&execution.holds);
    rebalance_report_free(&execution.check);
    arena_free(&execution.holds.arena);
    return is_done;
}
