/* Evicts a pod whose replacement cannot start beside it. */
#include <time.h>

#include "execution.h"

struct whereabouts {
    bool has_node;
    bool is_pinned_back;
};

static enum progress look_for_replacement(struct execution *execution,
                                          const struct snapshot *snapshot, void *context)
{
    const struct pod *victim = execution->victim->pod;
    const struct replacement found = find_replacement(snapshot, execution->check.snapshot, victim);
    struct whereabouts *whereabouts = context;

    if (!whereabouts->has_node && found.info && found.info->pod->node_name) {
        whereabouts->has_node = true;
        holds_end_destination(&execution->holds, victim);
        holds_write(&execution->holds);
    }
    if (!found.info || !found.info->pod->eviction.is_ready) {
        return PROGRESS_WAITS;
    }
    note_replacement(execution, &found);
    whereabouts->is_pinned_back = found.info->pod->has_topology_assignment &&
                                  same_text(found.info->pod->node_name, victim->node_name);
    return PROGRESS_DONE;
}

static void note_unreplaced(struct history *history, const struct pod *pod)
{
    struct arena *arena = &history->arena;

    history->unreplaced = (struct unreplaced_pod){
        time(NULL),
        arena_printf(arena, "%s/%s", pod->namespace_name, pod->name),
        pod->traits->workload.id,
        arena_strdup(arena, pod->owner_kind),
        {arena_strdup(arena, pod->namespace_name), .name = arena_strdup(arena, pod->owner_name)},
    };
}

/* An eviction that fails may yet have happened, so the pod stays on record as unreplaced. */
bool stop_first(struct execution *execution)
{
    struct rebalancer *rebalancer = execution->rebalancer;
    const struct pod *pod = execution->victim->pod;
    const bool is_preempted = execution->victim->eviction.order == ORDER_PREEMPTED;
    struct whereabouts whereabouts = {0};

    if (!holds_keep(&execution->holds) ||
        evict(rebalancer, pod, (struct eviction_request){.is_dry_run = true}) / 100 != 2) {
        return false;
    }
    if (!is_preempted) {
        note_unreplaced(&rebalancer->lease.history, pod);
    }
    if (!record_move(execution) ||
        evict(rebalancer, pod, (struct eviction_request){0}) / 100 != 2) {
        return false;
    }
    announce_eviction(execution);
    if (is_preempted) {
        return await_departure(execution);
    }
    if (!await_departure(execution) ||
        !await(execution,
               (struct wait){look_for_replacement, &whereabouts, seconds_to_start(execution),
                             "the evicted pod was not replaced by a ready one"})) {
        return false;
    }
    rebalancer->lease.history.unreplaced.name = NULL;
    return !whereabouts.is_pinned_back ||
           STOP(rebalancer, "Kueue pinned the replacement to %s again", pod->node_name);
}
