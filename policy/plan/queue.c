/* Moves for the waiting pods in turn, and for a gang wholly or not at all. */
#include "planner.h"

enum {
    REMEMBERED_FAILURES = 16,
    MOST_AVOIDED_NODES = 3,
};

bool is_due(const struct planner *planner, const struct planned_pod *pod)
{
    const struct rebalance_options *rebalance = planner->rebalance;

    if (rebalance && rebalance->only) {
        return plan_has_pod(rebalance->only, pod->pod);
    }
    return planner_helps(planner, pod) &&
           (!rebalance || planner->options->now - pod->pod->created >= rebalance->min_wait);
}

bool is_passed_over(const struct planner *planner, const struct planned_pod *pod)
{
    return planner->rebalance &&
           (ignores_holds(planner, pod->pod) || may_wait_despite_room(planner, pod));
}

/* A member that has room already needs it held, until the rest have theirs. */
static void hold_placed_members(struct planner *planner, struct planned_pods members)
{
    for (size_t i = 0; i < members.count; i++) {
        put_proposal(planner,
                     (struct proposal){PROPOSAL_MOVES, .node = members.items[i]->home->name,
                                       .served = placements_of(
                                           planner, (struct planned_pods){&members.items[i], 1})});
    }
}

/* Adds moves to the draft until a member finds no room, and returns how many then have some. */
static size_t place_gang(struct planner *planner, struct planned_pods gang, int64_t most_evictions)
{
    struct planned_pods with_room = {
        .items = ARENA_NEW(&planner->scratch, struct planned_pod *, gang.count)};
    size_t placed = 0;
    bool goes_on = true;

    for (size_t i = 0; i < gang.count; i++) {
        struct planned_pod *member = gang.items[i];

        put_count(planner, &member->served_in, planner->draft.serial);
        if (member->home && planner->rebalance) {
            put_count(planner, &member->home->closed_in, planner->draft.serial);
            with_room.items[with_room.count++] = member;
        }
    }
    for (size_t i = 0; i < gang.count && goes_on; i++) {
        goes_on = gang.items[i]->home || (!is_passed_over(planner, gang.items[i]) &&
                                          make_room(planner, gang.items[i], most_evictions));
    }
    for (size_t i = 0; i < gang.count; i++) {
        placed += gang.items[i]->home != NULL;
    }
    hold_placed_members(planner, with_room);
    arena_reset(&planner->scratch);
    return placed;
}

static bool has_movable_gpu_pod(struct planner *planner, const struct planned_node *node)
{
    FOR_EACH_POD(info, node_gpu_pods(node->node)) {
        const struct eviction_context context =
            context_for(planner, info->pod, planner->draft.pod->pod->priority);
        const struct eviction eviction = eviction_of(&context, info->pod);

        if (eviction_class(&eviction) <= planner->worst_allowed &&
            why_it_stays(planner, planned_pod_of(planner, info), &eviction) == STAY_NONE) {
            return true;
        }
    }
    return false;
}

/* One that moves might have freed, had the draft not sent a replacement there. NULL if none. */
static struct planned_node *node_taken_by_replacement(struct planner *planner)
{
    for (size_t i = 0; i < planner->node_count; i++, planner->effort--) {
        struct planned_node *node = planner->nodes[i];

        if (node->entered_in == planner->draft.serial && has_movable_gpu_pod(planner, node)) {
            return node;
        }
    }
    return NULL;
}

/* The pods moved for one member may go to a node that the next needs. Then it begins again, and
 * keeps them off that node. Returns the most members that had room. */
static size_t place_gang_with_retries(struct planner *planner, struct planned_pods gang,
                                      int64_t most_evictions)
{
    struct checkpoint before = draft_checkpoint(planner);
    size_t most = place_gang(planner, gang, most_evictions);

    for (size_t i = 0; i < MOST_AVOIDED_NODES && most > 0 && most < gang.count; i++) {
        struct planned_node *avoided = node_taken_by_replacement(planner);

        if (!avoided) {
            break;
        }
        draft_roll_back(planner, before);
        put_count(planner, &avoided->closed_in, planner->draft.serial);
        before = draft_checkpoint(planner);
        most = (size_t)max64((int64_t)most, (int64_t)place_gang(planner, gang, most_evictions));
    }
    return most;
}

/* Tries the pod's gang, and keeps the plan if it is whole and `keeps`. */
static struct outlook try_gang(struct planner *planner, struct planned_pod *pod,
                               int64_t most_evictions, bool keeps)
{
    const struct checkpoint before = draft_checkpoint(planner);
    const struct planned_pods gang = gang_of(planner, pod);
    const struct gpu_request *gpu = &pod->request->gpus[0];
    struct outlook outlook = {
        .lacks_gpus = !keeps && free_units_of(planner, gpu->resource).in_all < gpu->units,
        .lacks_peers = gang_lacks_pods(planner, pod),
        .is_passed_over = is_passed_over(planner, pod),
        .peers = gang.count,
    };

    planner->draft.pod = pod;
    outlook.peers_placed =
        outlook.lacks_peers ? 0 : place_gang_with_retries(planner, gang, most_evictions);
    outlook.moves_needed =
        outlook.peers_placed == gang.count ? (size_t)planner->draft.evictions : 0;
    if (keeps && outlook.moves_needed > 0) {
        draft_commit(planner);
    } else {
        draft_roll_back(planner, before);
        planner->draft.pod = NULL;
    }
    for (size_t i = 0; i < gang.count; i++) {
        gang.items[i]->tried_in = planner->stage;
        gang.items[i]->outlook = keeps ? gang.items[i]->outlook : outlook;
    }
    free((void *)gang.items);
    return outlook;
}

/* Its shape, priority and scheduler alone decide which moves would place it. */
static bool is_plain_and_alone(const struct planner *planner, const struct planned_pod *pod)
{
    return needs_only_its_shape(planner, pod) && !is_passed_over(planner, pod) &&
           gang_size(planner, pod) == 1 && !gang_lacks_pods(planner, pod);
}

static bool are_twins(const struct planner *planner, const struct planned_pod *a,
                      const struct planned_pod *b)
{
    struct shape shapes[] = {shape_of(a->request), shape_of(b->request)};

    if (shape_compare(&shapes[0], &shapes[1]) != 0) {
        return false;
    }
    return (a->request->workload != 0 && a->request->workload == b->request->workload) ||
           (a->pod->priority == b->pod->priority &&
            same_text(pod_scheduler(a->pod), pod_scheduler(b->pod)) &&
            is_plain_and_alone(planner, a) && is_plain_and_alone(planner, b));
}

/* The pods for which a search has failed since the last plan. Only the latest are kept. */
struct failures {
    const struct planned_pod *pods[REMEMBERED_FAILURES];
    size_t count;
};

static const struct planned_pod *failed_twin(const struct planner *planner,
                                             const struct failures *failures,
                                             const struct planned_pod *pod)
{
    for (size_t i = 0; i < failures->count && i < REMEMBERED_FAILURES; i++) {
        if (are_twins(planner, failures->pods[i], pod)) {
            return failures->pods[i];
        }
    }
    return NULL;
}

static void go_through_queue(struct planner *planner, int64_t most_evictions, bool keeps)
{
    struct failures failures = {0};

    for (size_t i = 0; i < planner->queue.count && planner_goes_on(planner); i++) {
        struct planned_pod *pod = planner->queue.items[i];

        if (pod->tried_in == planner->stage) {
            continue;
        }
        if (!is_due(planner, pod)) {
            pod->outlook.is_too_recent = pod->outlook.peers == 0;
            continue;
        }
        const struct planned_pod *hopeless = failed_twin(planner, &failures, pod);

        if (hopeless) {
            pod->tried_in = planner->stage;
            pod->outlook = keeps ? pod->outlook : hopeless->outlook;
        } else if (try_gang(planner, pod, most_evictions, keeps).moves_needed > 0 && keeps) {
            failures.count = 0;
            i = SIZE_MAX; /* pods have left the queue, so it begins again */
        } else {
            failures.pods[failures.count++ % REMEMBERED_FAILURES] = pod;
        }
    }
}

void propose_moves(struct planner *planner)
{
    if (planner->queue.count > 0) {
        find_least_losses(planner);
    }
    go_through_queue(planner, planner->options->most_moves, true);
}

void find_outlooks(struct planner *planner)
{
    bool was_cut_short = planner->advice->cut_short;

    go_through_queue(planner, ADVISE_MOST_MOVES, false);
    planner->advice->cut_short = was_cut_short;
}
