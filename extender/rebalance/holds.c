#include "holds.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"

enum {
    CONFIRM_MS = 10000,
};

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

/* A pod that runs already will come as a replacement, whose UID nobody knows yet. */
static void admit(struct node_hold *hold, const struct placements *served)
{
    for (size_t i = 0; i < served->count; i++) {
        const struct pod *pod = served->items[i].pod;

        if (pod->node_name) {
            hold->workload = pod->traits->workload.id;
        } else {
            hold->uids.items[hold->uids.count++] = pod->uid;
        }
    }
}

static struct node_hold hold_for(struct holds *holds, const char *node, int64_t until)
{
    const struct plan *plan = holds->plan;
    struct node_hold hold = {plan_purpose(plan, &holds->arena), until,
                             .priority = highest_priority(plan)};
    size_t served = 0;

    for (size_t i = 0; i < plan->count; i++) {
        served += plan->proposals[i].served.count;
    }
    hold.uids.items = ARENA_NEW(&holds->arena, const char *, served);
    for (size_t i = 0; i < plan->count; i++) {
        if (same_text(plan->proposals[i].node, node)) {
            admit(&hold, &plan->proposals[i].served);
        }
    }
    return hold;
}

/* Members of a gang may share a node. */
static bool is_first_on_its_node(const struct plan *plan, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        if (same_text(plan->proposals[i].node, plan->proposals[index].node)) {
            return false;
        }
    }
    return true;
}

static bool renew(struct holds *holds)
{
    const struct plan *plan = holds->plan;
    const int64_t until = time(NULL) + holds->rebalancer->settings.hold;
    bool is_done = lease_write(holds->rebalancer);

    for (size_t i = 0; is_done && holds->are_placed && i < plan->count; i++) {
        const struct node_hold hold = hold_for(holds, plan->proposals[i].node, until);

        is_done = !is_first_on_its_node(plan, i) ||
                  write_hold(holds->rebalancer, plan->proposals[i].node, &hold);
    }
    holds->until = is_done ? until : holds->until;
    return is_done;
}

/* The check goes last: a server that has seen it has seen the other holds too. */
static bool ask(struct holds *holds, const struct pod *victim, const char *id)
{
    holds->are_placed = true;
    if (!renew(holds)) {
        return false;
    }
    struct node_hold hold = hold_for(holds, victim->node_name, holds->until);

    hold.check_id = id;
    hold.next_victim = *victim;
    return write_hold(holds->rebalancer, victim->node_name, &hold);
}

static bool is_due(const struct holds *holds)
{
    return holds->until - time(NULL) <= holds->rebalancer->settings.hold * 2 / 3;
}

bool holds_confirm(struct holds *holds, const struct pod *victim)
{
    struct rebalancer *rebalancer = holds->rebalancer;
    const int64_t deadline_ms = clock_monotonic_ms() + CONFIRM_MS;
    const char *id = arena_printf(&holds->arena, "%s-%" PRId64, rebalancer->identity, deadline_ms);

    for (bool is_first = true; clock_monotonic_ms() < deadline_ms; is_first = false) {
        if (((is_first || is_due(holds)) && !ask(holds, victim, id)) ||
            !rebalancer_rest(rebalancer, POLL_MS)) {
            return false;
        }
        if (has_answered_check(rebalancer, victim, id)) {
            return true;
        }
    }
    snprintf(rebalancer->unheld_scheduler, sizeof rebalancer->unheld_scheduler, "%s",
             pod_scheduler(victim));
    return STOP(rebalancer,
                "no server confirmed the hold on %s. That takes a `slicewise serve` that scheduler "
                "%s has called since it started, that is not in observeOnly, and that has wakePods "
                "and the right to patch pods/status. Try slicewise doctor",
                victim->node_name, pod_scheduler(victim));
}

/* A renewal that fails is tried again, for as long as the last one lasts. */
bool holds_keep(struct holds *holds)
{
    struct rebalancer *rebalancer = holds->rebalancer;

    if (time(NULL) >= holds->until) {
        return STOP(rebalancer, "the hold lapsed, as it could not be renewed in time");
    }
    return !is_due(holds) || renew(holds) || lease_is_ours(rebalancer);
}

bool holds_are_shown(const struct holds *holds, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < holds->plan->count; i++) {
        const struct node_info *node = snapshot_find_node(snapshot, holds->plan->proposals[i].node);

        if (!node || !node_hold_at(node, snapshot->now)) {
            return false;
        }
    }
    return true;
}

/* Without the lease, a hold may be another's by now. Ours lapse by themselves. */
void holds_remove(struct holds *holds)
{
    struct rebalancer *rebalancer = holds->rebalancer;
    const enum rebalance_outcome outcome = rebalancer->outcome;
    const struct error error = rebalancer->error;
    const struct plan *plan = holds->plan;

    for (size_t i = 0; holds->are_placed && i < plan->count && lease_is_ours(rebalancer); i++) {
        const char *node = plan->proposals[i].node;

        if (is_first_on_its_node(plan, i) && write_hold(rebalancer, node, NULL)) {
            tell_step(rebalancer, "released", "Released %s.", node);
        }
    }
    holds->are_placed = false;
    rebalancer->outcome = outcome;
    rebalancer->error = error;
}
