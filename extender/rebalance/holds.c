#include "holds.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "policy/model/memory.h"

enum {
    CONFIRM_MS = 10000,
};

/* What is held */

static bool needs_whole_node(const struct snapshot *snapshot, const struct placement *move)
{
    const struct pod *pod = move->pod;
    const struct node_info *node = snapshot_find_node(snapshot, move->node);
    const struct pool *pool =
        pod->request_count > 0 ? node_pool(node, pod->requests[0].resource) : NULL;

    return pod->resource_claim_count > 0 || pod->request_count > 1 ||
           (pod->request_count == 1 && (!pool || pool_is_shared(pool)));
}

static bool has_destination(const struct holds *holds, const struct placement *move)
{
    for (size_t i = 0; i < holds->destination_count; i++) {
        if (same_text(holds->destinations[i].pod->uid, move->pod->uid)) {
            return same_text(holds->destinations[i].node, move->node);
        }
    }
    return false;
}

/* The plan's own copy outlasts each check. */
static const struct pod *as_planned(const struct plan *plan, const struct pod *pod)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct placements *evicted = &plan->proposals[i].evicted;

        for (size_t victim = 0; victim < evicted->count; victim++) {
            if (same_text(evicted->items[victim].pod->uid, pod->uid)) {
                return evicted->items[victim].pod;
            }
        }
    }
    return NULL;
}

bool holds_expect(struct holds *holds, const struct rebalance_report *check)
{
    const struct plan *rest = &check->advice.plans[0];
    struct destination wanted[ADVISE_MOST_MOVES];
    size_t count = 0;
    bool differs = false;

    for (size_t i = 0; rest->purpose != FOR_HIGHER_PRIORITY && i < rest->count; i++) {
        const struct placements *evicted = &rest->proposals[i].evicted;

        for (size_t victim = 0; victim < evicted->count && count < ADVISE_MOST_MOVES; victim++) {
            const struct placement *move = &evicted->items[victim];

            wanted[count] = (struct destination){as_planned(holds->plan, move->pod),
                                                 arena_strdup(&holds->arena, move->node),
                                                 needs_whole_node(check->snapshot, move)};
            differs |= !has_destination(holds, move);
            count += wanted[count].pod != NULL;
        }
    }
    memcpy(holds->destinations, wanted, count * sizeof *wanted);
    holds->destination_count = count;
    return differs;
}

void holds_end_destination(struct holds *holds, const struct pod *pod)
{
    size_t kept = 0;

    for (size_t i = 0; i < holds->destination_count; i++) {
        if (!same_text(holds->destinations[i].pod->uid, pod->uid)) {
            holds->destinations[kept++] = holds->destinations[i];
        }
    }
    holds->destination_count = kept;
}

static int32_t highest_priority(const struct plan *plan)
{
    int64_t priority = plan->pod ? plan->pod->priority : INT32_MIN;

    for (size_t i = 0; i < plan->count; i++) {
        const struct placements *evicted = &plan->proposals[i].evicted;

        for (size_t victim = 0; victim < evicted->count; victim++) {
            priority = max64(priority, evicted->items[victim].pod->priority);
        }
    }
    return (int32_t)priority;
}

/* Nobody knows the UID of a running pod's replacement yet, nor of one that Kueue holds back. */
static void admit(struct node_hold *hold, const struct pod *pod)
{
    if (pod->node_name || pod->is_stand_in) {
        hold->workloads[hold->workload_count++] = pod->traits->workload.id;
    } else {
        hold->uids.items[hold->uids.count++] = pod->uid;
    }
}

static void add_room(struct node_hold *hold, const struct destination *destination)
{
    const struct pod *pod = destination->pod;
    struct held_room *room = &hold->room;

    admit(hold, pod);
    room->load.cpu_milli = saturating_add(room->load.cpu_milli, pod->cpu_milli);
    room->load.memory_bytes = saturating_add(room->load.memory_bytes, pod->memory_bytes);
    if (pod->request_count > 0) {
        hold->is_partial &= !room->resource || same_text(room->resource, pod->requests->resource);
        room->resource = pod->requests->resource;
        room->units += pod->requests->units;
    }
    hold->is_partial &= !destination->needs_whole_node;
}

static struct node_hold hold_for(const struct holds *holds, const char *node, struct arena *arena)
{
    const struct plan *plan = holds->plan;
    struct node_hold hold = {plan_purpose(plan, arena), .is_partial = true,
                             .priority = holds->is_closed ? INT32_MAX : highest_priority(plan)};
    size_t most = holds->destination_count;

    for (size_t i = 0; i < plan->count; i++) {
        most += plan->proposals[i].served.count;
    }
    hold.uids.items = ARENA_NEW(arena, const char *, most);
    hold.workloads = ARENA_NEW(arena, uint64_t, most);
    for (size_t i = 0; holds->frees_nodes && i < plan->count; i++) {
        const struct proposal *proposal = &plan->proposals[i];
        const bool is_here = same_text(proposal->node, node);

        hold.is_partial &= !is_here;
        for (size_t k = 0; is_here && !holds->is_closed && k < proposal->served.count; k++) {
            admit(&hold, proposal->served.items[k].pod);
        }
    }
    for (size_t i = 0; i < holds->destination_count; i++) {
        if (same_text(holds->destinations[i].node, node)) {
            add_room(&hold, &holds->destinations[i]);
        }
    }
    if (same_text(holds->checked_node, node)) {
        hold.check_id = holds->check_id;
        hold.checked_pod = *holds->checked_pod;
    }
    return hold;
}

/* Writing */

/* The list is from malloc. */
static void add_name(struct names *names, const char *name)
{
    if (!names_contain(names, name)) {
        names->items = xreallocarray((void *)names->items, names->count + 1, sizeof *names->items);
        names->items[names->count++] = name;
    }
}

/* The check goes last: a server that has seen it has seen the other holds too. */
static struct names list_wanted(const struct holds *holds)
{
    const size_t freed = holds->frees_nodes ? holds->plan->count : 0;
    struct names nodes = {0};

    for (size_t i = 0; i < freed + holds->destination_count; i++) {
        const char *node =
            i < freed ? holds->plan->proposals[i].node : holds->destinations[i - freed].node;

        if (!same_text(node, holds->checked_node)) {
            add_name(&nodes, node);
        }
    }
    if (holds->checked_node) {
        add_name(&nodes, holds->checked_node);
    }
    return nodes;
}

static bool is_freed_by(const struct plan *plan, const char *node)
{
    for (size_t i = 0; plan->purpose != FOR_WHOLE_GPU && i < plan->count; i++) {
        if (same_text(plan->proposals[i].node, node)) {
            return true;
        }
    }
    return false;
}

/* Without the lease, a hold may be another's by now. Ours lapse by themselves. */
static void remove_others(struct holds *holds, const struct names *wanted)
{
    struct names *written = &holds->written;
    size_t kept = 0;

    for (size_t i = 0; i < written->count; i++) {
        const char *node = written->items[i];

        if (names_contain(wanted, node) || !lease_is_ours(holds->rebalancer) ||
            !write_hold(holds->rebalancer, node, NULL)) {
            written->items[kept++] = node;
        } else if (is_freed_by(holds->plan, node)) {
            tell_step(holds->rebalancer, "released", "Released %s.", node);
        }
    }
    written->count = kept;
}

bool holds_write(struct holds *holds)
{
    const int64_t until = time(NULL) + holds->rebalancer->settings.hold;
    const struct names wanted = list_wanted(holds);
    struct arena arena = {0};
    bool is_done = lease_write(holds->rebalancer);

    for (size_t i = 0; is_done && i < wanted.count; i++) {
        struct node_hold hold = hold_for(holds, wanted.items[i], &arena);

        hold.until = until;
        add_name(&holds->written, wanted.items[i]);
        is_done = write_hold(holds->rebalancer, wanted.items[i], &hold);
    }
    if (is_done) {
        holds->until = until;
        remove_others(holds, &wanted);
    }
    arena_free(&arena);
    free((void *)wanted.items);
    return is_done;
}

/* A renewal that fails is tried again, for as long as the last one lasts. */
bool holds_keep(struct holds *holds)
{
    struct rebalancer *rebalancer = holds->rebalancer;
    const int64_t left = holds->until - time(NULL);

    if (holds->until == 0 || left > rebalancer->settings.hold * 2 / 3) {
        return true;
    }
    if (left <= 0) {
        return STOP(rebalancer, "the hold lapsed, as it could not be renewed in time");
    }
    return holds_write(holds) || lease_is_ours(rebalancer);
}

static bool is_answered(struct holds *holds, bool needs_call)
{
    struct arena arena = {0};
    int status = 0;
    const cJSON *pod = get_pod(holds->rebalancer, holds->checked_pod, &arena, &status);
    const cJSON *annotations = json_object(json_object(pod, "metadata"), "annotations");
    const bool is_read = json_string_is(annotations, ANNOTATION_HOLD_READ, holds->check_id);

    holds->is_called = json_string_is(annotations, ANNOTATION_HOLD_SEEN, holds->check_id);
    arena_free(&arena);
    return holds->is_called || (is_read && !needs_call);
}

static bool await_answer(struct holds *holds, bool needs_call)
{
    struct rebalancer *rebalancer = holds->rebalancer;
    const int64_t deadline_ms = clock_monotonic_ms() + CONFIRM_MS;
    const char *scheduler = pod_scheduler(holds->checked_pod);

    while (clock_monotonic_ms() < deadline_ms) {
        if (!rebalancer_rest(rebalancer, POLL_MS) || !holds_keep(holds)) {
            return false;
        }
        if (is_answered(holds, needs_call)) {
            return true;
        }
    }
    snprintf(rebalancer->unheld_scheduler, sizeof rebalancer->unheld_scheduler, "%s", scheduler);
    return STOP(
        rebalancer,
        "no server confirmed the hold on %s. That takes a `slicewise serve` that scheduler "
        "%s calls, that is not in observeOnly, and that has wakePods and the right to patch "
        "pods/status. Try slicewise doctor",
        holds->checked_node, scheduler);
}

bool holds_confirm(struct holds *holds, const struct pod *pod, const char *node, bool needs_call)
{
    holds->check_id = arena_printf(&holds->arena, "%s-%" PRId64, holds->rebalancer->identity,
                                   clock_monotonic_ms());
    holds->checked_node = arena_strdup(&holds->arena, node);
    holds->checked_pod = pod;

    const bool is_confirmed = holds_write(holds) && await_answer(holds, needs_call);

    holds->checked_node = NULL;
    return is_confirmed;
}

bool holds_are_shown(const struct holds *holds, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < holds->written.count; i++) {
        const struct node_info *node = snapshot_find_node(snapshot, holds->written.items[i]);

        if (!node || !node_hold_at(node, snapshot->now)) {
            return false;
        }
    }
    return true;
}

void holds_end(struct holds *holds)
{
    struct rebalancer *rebalancer = holds->rebalancer;
    const enum rebalance_outcome outcome = rebalancer->outcome;
    const struct error error = rebalancer->error;

    remove_others(holds, &(struct names){0});
    free((void *)holds->written.items);
    arena_free(&holds->arena);
    rebalancer->outcome = outcome;
    rebalancer->error = error;
}
