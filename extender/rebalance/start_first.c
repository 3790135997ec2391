/* Moves a Deployment's replica without a gap. The pod is released, so that its ReplicaSet makes
 * another while it serves, and is evicted only once that one is available in a good place. If
 * anything else happens it is restored, and nothing has been lost. */
#include <stdio.h>

#include "base/clock.h"
#include "base/http_status.h"
#include "execution.h"
#include "policy/plan/move.h"

enum {
    /* Its room is held, so only a refusal or a gate takes longer. */
    BINDING_SECONDS = 30,

    /* For a budget to count the replacement. */
    BUDGET_LAG_MS = 15000,

    /* For the ReplicaSet to end the replacement of a restored pod. */
    UNDO_MS = 5000,
};

/* Below any that a server sets. */
#define SURPLUS_DELETION_COST "-100"

struct move {
    const struct deployment *deployment; /* as it was before */
    int64_t released_until;
    char judged_uid[POD_KEY_BYTES]; /* the replacement whose node was found good */
    int64_t ready_since_ms;         /* 0 while it is not ready */
    int64_t refused_since_ms;       /* when the eviction was first refused; else 0 */
};

/* Every wait calls this first. */
static bool may_go_on(struct execution *execution, struct move *move,
                      const struct snapshot *snapshot, const struct replacement *found)
{
    struct rebalancer *rebalancer = execution->rebalancer;
    const struct pod *victim = execution->victim->pod;
    const struct deployment *deployment = snapshot_deployment_of(snapshot, victim);

    if (!deployment || deployment->spec != move->deployment->spec) {
        return STOP(rebalancer, "Deployment %s/%s was %s during the move", victim->namespace_name,
                    victim->owner_name, deployment ? "changed" : "deleted");
    }
    if (deployment->is_refused) {
        return STOP(rebalancer, "the replacement was refused: see kubectl describe -n %s deploy/%s",
                    victim->namespace_name, victim->owner_name);
    }
    if (!found->victim || found->new_pods > 1) {
        return STOP(rebalancer, "a replica of %s/%s ended during the move", victim->namespace_name,
                    victim->owner_name);
    }
    if (move->released_until == execution->holds.until) {
        return true;
    }
    if (renew_release(rebalancer, victim, execution->holds.until)) {
        move->released_until = execution->holds.until;
        return true;
    }
    return rebalancer->outcome == REBALANCE_FAILED; /* a failed request is tried again */
}

/* The planner has judged the node that it chose. */
static bool is_well_placed(struct execution *execution, struct move *move,
                           const struct snapshot *snapshot, const struct pod_info *info)
{
    const struct snapshot *before = execution->check.snapshot;
    const struct placement *victim = execution->victim;
    const struct pod *pod = info->pod;

    if (same_text(move->judged_uid, pod->uid) || same_text(pod->node_name, victim->node) ||
        replacement_is_as_well_off(execution->plan->snapshot,
                                   snapshot_find_node(before, victim->pod->node_name), snapshot,
                                   info)) {
        snprintf(move->judged_uid, sizeof move->judged_uid, "%s", pod->uid);
        return true;
    }
    return STOP(execution->rebalancer, "the replacement %s/%s went to %s in place of %s, %s",
                pod->namespace_name, pod->name, pod->node_name, victim->node,
                same_text(pod->node_name, victim->pod->node_name) ? "so it has not moved"
                                                                  : "and that suits it less");
}

static enum progress look_for_binding(struct execution *execution, const struct snapshot *snapshot,
                                      void *move)
{
    const struct replacement found =
        find_replacement(snapshot, execution->check.snapshot, execution->victim->pod);

    if (!may_go_on(execution, move, snapshot, &found)) {
        return PROGRESS_ENDED;
    }
    return found.info && found.info->pod->node_name ? PROGRESS_DONE : PROGRESS_WAITS;
}

/* The Deployment's status may still be from before the release, so the time is measured here too.
 */
static bool is_available(const struct execution *execution, struct move *move,
                         const struct snapshot *snapshot, const struct pod *replacement)
{
    const int64_t now_ms = clock_monotonic_ms();

    if (!replacement || !replacement->eviction.is_ready) {
        move->ready_since_ms = 0;
        return false;
    }
    move->ready_since_ms = move->ready_since_ms ? move->ready_since_ms : now_ms;
    return now_ms - move->ready_since_ms >= (int64_t)move->deployment->min_ready_seconds * 1000 &&
           snapshot_deployment_of(snapshot, execution->victim->pod)->is_available;
}

/* The version makes the eviction fail if a server restores the pod meanwhile. */
static enum progress try_evicting(struct execution *execution, struct move *move)
{
    struct rebalancer *rebalancer = execution->rebalancer;
    const struct pod *victim = execution->victim->pod;
    struct eviction_request request = {0};
    struct arena arena = {0};
    const int status = read_released_pod(rebalancer, victim, &arena, &request.version)
                           ? evict(rebalancer, victim, request)
                           : 0;

    arena_free(&arena);
    if (status != HTTP_TOO_MANY_REQUESTS && status != HTTP_CONFLICT) {
        return status / 100 == 2 ? PROGRESS_DONE : PROGRESS_ENDED;
    }
    execution->waiting_since_ms = clock_monotonic_ms();
    move->refused_since_ms = move->refused_since_ms ? move->refused_since_ms : clock_monotonic_ms();
    return clock_monotonic_ms() - move->refused_since_ms < BUDGET_LAG_MS ? PROGRESS_WAITS
                                                                         : PROGRESS_ENDED;
}

static enum progress evict_when_replaced(struct execution *execution,
                                         const struct snapshot *snapshot, void *context)
{
    struct move *move = context;
    const struct replacement found =
        find_replacement(snapshot, execution->check.snapshot, execution->victim->pod);
    const struct pod *pod = found.info && found.info->pod->node_name ? found.info->pod : NULL;

    if (!may_go_on(execution, move, snapshot, &found) ||
        (pod && !is_well_placed(execution, move, snapshot, found.info))) {
        return PROGRESS_ENDED;
    }
    if (!is_available(execution, move, snapshot, pod)) {
        return PROGRESS_WAITS;
    }
    const enum progress progress = try_evicting(execution, move);

    if (progress == PROGRESS_DONE) {
        note_replacement(execution, &found);
    }
    return progress;
}

/* By now its scheduler has called any server that it is going to. */
static bool end_destination(struct execution *execution)
{
    struct holds *holds = &execution->holds;
    const struct pod *victim = execution->victim->pod;

    holds_end_destination(holds, victim);
    return holds->is_called ? holds_write(holds)
                            : holds_confirm(holds, victim, victim->node_name, true);
}

static bool replace(struct execution *execution, struct move *move)
{
    struct rebalancer *rebalancer = execution->rebalancer;
    const struct placement *victim = execution->victim;

    if (!release_pod(rebalancer, victim->pod, move->released_until)) {
        return false;
    }
    tell_step(rebalancer, "starting", "Starting a replacement for %s/%s on %s.",
              victim->pod->namespace_name, victim->pod->name, victim->node);
    return await(execution, (struct wait){look_for_binding, move,
                                          min64(rebalancer->settings.timeout, BINDING_SECONDS),
                                          "the replacement was not created, or got no node,"}) &&
           end_destination(execution) &&
           await(execution, (struct wait){evict_when_replaced, move, seconds_to_start(execution),
                                          "the replacement was not available"});
}

/* The ReplicaSet ends an unready pod first, but among ready ones it might keep the replacement. */
static void mark_surplus(struct execution *execution, const struct move *move)
{
    const struct pod *victim = execution->victim->pod;
    const struct snapshot *snapshot = cache_snapshot(execution->rebalancer->wiring.cache);
    const struct deployment *deployment = snapshot_deployment_of(snapshot, victim);
    const struct replacement found = find_replacement(snapshot, execution->check.snapshot, victim);

    if (deployment && deployment->spec == move->deployment->spec && found.new_pods == 1 &&
        found.victim && !found.victim->terminating) {
        patch_pod(
            execution->rebalancer, found.info->pod,
            (struct pod_patch){.annotations = {{ANNOTATION_DELETION_COST, SURPLUS_DELETION_COST}}});
    }
    snapshot_release(snapshot);
}

static bool has_surplus(struct execution *execution, const struct move *move)
{
    const struct pod *victim = execution->victim->pod;
    const struct snapshot *snapshot = cache_snapshot(execution->rebalancer->wiring.cache);
    const struct deployment *deployment = snapshot_deployment_of(snapshot, victim);
    const bool has = deployment && deployment->spec == move->deployment->spec &&
                     (!deployment->is_available ||
                      find_replacement(snapshot, execution->check.snapshot, victim).new_pods > 0);

    snapshot_release(snapshot);
    return has;
}

/* Keeps the outcome and the error as they are. */
static void undo(struct execution *execution, const struct move *move)
{
    struct rebalancer *rebalancer = execution->rebalancer;
    const enum rebalance_outcome outcome = rebalancer->outcome;
    const struct error error = rebalancer->error;

    mark_surplus(execution, move);
    if (restore_pod(rebalancer, execution->victim->pod)) {
        const int64_t deadline_ms = clock_monotonic_ms() + UNDO_MS;

        rebalancer->lease.history.move_count--;
        while (pause_briefly(execution) && has_surplus(execution, move) &&
               clock_monotonic_ms() < deadline_ms) {
        }
    }
    if (!rebalancer->is_interrupted) {
        spare_workload(rebalancer, execution->victim->pod);
    }
    rebalancer->outcome = outcome;
    rebalancer->error = error;
}

bool start_first(struct execution *execution)
{
    struct rebalancer *rebalancer = execution->rebalancer;
    const struct snapshot *before = execution->check.snapshot;
    struct move move = {.deployment = snapshot_deployment_of(before, execution->victim->pod)};

    if (!move.deployment || !snapshot_has_read(before, KIND_SERVICE)) {
        rebalancer->outcome = REBALANCE_FAILED;
        return FAIL(&rebalancer->error, "moving a Deployment's pod takes the right to list and "
                                        "watch deployments and services");
    }
    if (!holds_keep(&execution->holds) || !record_move(execution)) {
        return false;
    }
    move.released_until = execution->holds.until;
    if (!replace(execution, &move)) {
        undo(execution, &move);
        return false;
    }
    announce_eviction(execution);
    return await_departure(execution);
}
