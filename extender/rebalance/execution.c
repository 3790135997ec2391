/* The waits and the records that every kind of plan shares. */
#include "execution.h"

#include <inttypes.h>
#include <time.h>

#include "base/clock.h"

bool pause_briefly(struct execution *execution)
{
    return rebalancer_rest(execution->rebalancer, POLL_MS) && holds_keep(&execution->holds);
}

/* The pods that were waiting have their room, so the rest of it is free for others. */
static void release_if_served(struct execution *execution, const struct snapshot *snapshot)
{
    struct holds *holds = &execution->holds;
    size_t bound = 0;

    if (holds->frees_nodes && !holds->is_closed && execution->plan->pod &&
        are_served(snapshot, execution->plan, &bound)) {
        tell_step(execution->rebalancer, bound > 0 ? "placed" : "gone",
                  bound > 1   ? "%s and the other pods of the plan have nodes."
                  : bound > 0 ? "%s has a node."
                              : "%s no longer waits.",
                  execution->purpose);
        holds->frees_nodes = false;
        holds_write(holds);
    }
}

bool await(struct execution *execution, struct wait wait)
{
    struct rebalancer *rebalancer = execution->rebalancer;

    execution->waiting_since_ms = clock_monotonic_ms();
    do {
        const struct snapshot *snapshot = cache_snapshot(rebalancer->wiring.cache);

        release_if_served(execution, snapshot);
        const enum progress progress = wait.look(execution, snapshot, wait.context);

        snapshot_release(snapshot);
        if (progress != PROGRESS_WAITS) {
            return progress == PROGRESS_DONE;
        }
        if (clock_monotonic_ms() - execution->waiting_since_ms >= wait.seconds * 1000) {
            return STOP(rebalancer, "%s within %" PRId64 " s", wait.failure, wait.seconds);
        }
    } while (pause_briefly(execution));
    return false;
}

int64_t seconds_to_start(const struct execution *execution)
{
    const struct pod *pod = execution->victim->pod;
    const struct deployment *deployment = snapshot_deployment_of(execution->check.snapshot, pod);

    return execution->rebalancer->settings.timeout + pod->eviction.start_seconds +
           (deployment ? deployment->min_ready_seconds : 0);
}

/* A preempted pod's siblings are not to be spared for it. */
bool record_move(struct execution *execution)
{
    struct history *history = &execution->rebalancer->lease.history;
    const struct placement *victim = execution->victim;
    const bool is_preempted = victim->eviction.order == ORDER_PREEMPTED;
    const struct recent_move move = {victim->pod->traits->workload.id,
                                     is_preempted ? arena_strdup(&history->arena, victim->pod->uid)
                                                  : NULL};

    history_add_move(history, (struct past_move){time(NULL), move});
    return lease_write(execution->rebalancer);
}

void note_replacement(struct execution *execution, const struct replacement *found)
{
    struct history *history = &execution->rebalancer->lease.history;
    const struct pod *pod = found->info->pod;

    if (found->new_pods == 1) {
        history->moves[history->move_count - 1].move.uid = arena_strdup(&history->arena, pod->uid);
    }
    tell_step(execution->rebalancer, "replaced", "Its replacement %s/%s is ready on %s.",
              pod->namespace_name, pod->name, pod->node_name);
}

void announce_eviction(struct execution *execution)
{
    struct rebalancer *rebalancer = execution->rebalancer;
    const struct pod *pod = execution->victim->pod;
    const char *why =
        arena_printf(&execution->holds.arena, "from %s %s %s", pod->node_name,
                     execution->plan->pod ? "to make room for" : "for", execution->purpose);

    rebalancer->counts.moves++;
    tell_step(rebalancer, "evicted", "Evicted %s/%s %s.", pod->namespace_name, pod->name, why);
    record_event(rebalancer, pod, arena_printf(&execution->holds.arena, "Evicted %s", why));
}

/* A pod may use all of its grace period. */
static enum progress look_for_departure(struct execution *execution,
                                        const struct snapshot *snapshot, void *context)
{
    const struct pod *victim =
        find_replacement(snapshot, execution->check.snapshot, execution->victim->pod).victim;

    (void)context;
    if (victim && victim->eviction.deletion_time > time(NULL)) {
        execution->waiting_since_ms = clock_monotonic_ms();
    }
    return victim ? PROGRESS_WAITS : PROGRESS_DONE;
}

bool await_departure(struct execution *execution)
{
    return await(execution,
                 (struct wait){look_for_departure, NULL, execution->rebalancer->settings.timeout,
                               "the evicted pod did not end"});
}
