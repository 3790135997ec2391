/* The order of events is that of the printed steps: cordon, evict, change, uncordon. */
#include "planner.h"
#include "policy/model/memory.h"

struct victim {
    struct eviction_context context;
    struct eviction eviction;
};

static void note_victim(const struct dry_run *run, size_t index, enum stay_reason reason)
{
    planner_note_staying(run->planner, run->node, run->evicted.items[index]->pod, reason,
                         run->victims[index].eviction);
}

/* Notes every protected pod, not only the first, so that one run shows all that is in the way. */
static bool may_evict_all(struct dry_run *run, int32_t priority)
{
    struct planner *planner = run->planner;
    struct draft *draft = &planner->draft;
    bool may = true;

    for (size_t i = 0; i < run->evicted.count; i++) {
        const struct planned_pod *pod = run->evicted.items[i];
        struct victim *victim = &run->victims[i];

        victim->context = context_for(planner, pod->pod, priority);
        victim->eviction = eviction_of(&victim->context, pod->pod);
        count_eviction(planner, pod->pod, victim->eviction.order);
        put_count(planner, &draft->evictions, draft->evictions + 1);
        put_count(planner, &draft->loss, draft->loss + eviction_loss(&victim->eviction));
        if (!is_settled(pod) || pod->request->is_daemon) {
            note_victim(run, i, STAY_UNSETTLED);
        } else if (eviction_class(&victim->eviction) == EVICTION_PROTECTED) {
            note_victim(run, i, STAY_PROTECTED);
        }
        may = may && is_settled(pod) && eviction_class(&victim->eviction) <= planner->worst_allowed;
    }
    return may;
}

static void place_replacement(struct planner *planner, struct planned_pod *pod,
                              enum move_order order)
{
    struct planned_node *node = take_off_for_move(planner, pod, order);

    if (node && (order != ORDER_PREEMPTED || pod->pod->owner_kind)) {
        put_pod(planner, pod, node);
        put_count(planner, &node->entered_in, planner->draft.serial);
    }
}

bool dry_run_begin(struct dry_run *run, struct planner *planner, struct planned_node *node,
                   struct planned_pods evicted, int32_t priority)
{
    *run = (struct dry_run){planner,
                            node,
                            evicted,
                            draft_checkpoint(planner),
                            node_copy(node->node),
                            .victims = NEW(struct victim, evicted.count)};
    put_count(planner, &node->closed_in, planner->draft.serial);
    if (!may_evict_all(run, priority)) {
        return false;
    }
    for (size_t i = 0; i < evicted.count; i++) {
        const enum move_order order = run->victims[i].eviction.order;

        if (!budgets_allow(planner, evicted.items[i]->pod, order, true)) {
            note_victim(run, i, STAY_BUDGET);
            return false;
        }
        place_replacement(planner, evicted.items[i], order);
    }
    return true;
}

static bool enters(const struct dry_run *run, struct planned_pod *pod)
{
    bool fits = !pod->home && pod_fits(run->planner, pod, run->node->node);

    if (fits) {
        put_pod(run->planner, pod, run->node);
    }
    return fits;
}

bool dry_run_admit(struct dry_run *run, struct planned_pod *pod)
{
    if (!enters(run, pod)) {
        return false;
    }
    run->served.items = xreallocarray((void *)run->served.items, run->served.count + 1,
                                      sizeof(struct planned_pod *));
    run->served.items[run->served.count++] = pod;
    return true;
}

/* Replacements are younger than the queue, so they go before it only with a higher priority. */
static void readmit_above(struct dry_run *run, int64_t priority)
{
    for (size_t i = 0; i < run->evicted.count; i++) {
        if (run->evicted.items[i]->request->priority > priority) {
            enters(run, run->evicted.items[i]);
        }
    }
}

/* Rebalance holds the node for the pods that the stage is trying to help. */
static bool passes_hold(const struct planner *planner, const struct planned_pod *pod)
{
    const struct planned_pod *served = planner->draft.pod;

    return !planner->rebalance || (served && (pod->request->priority > served->request->priority ||
                                              pod->served_in == planner->draft.serial));
}

/* Only this node has gained room, so the queue is tried on no other. */
static void admit_queue(struct dry_run *run)
{
    const struct planner *planner = run->planner;

    for (size_t i = 0; i < planner->queue.count; i++) {
        struct planned_pod *pod = planner->queue.items[i];

        readmit_above(run, pod->request->priority);
        if (passes_hold(planner, pod)) {
            dry_run_admit(run, pod);
        }
    }
    readmit_above(run, INT64_MIN);
}

static bool may_bear_new_place(const struct dry_run *run, size_t index)
{
    struct planner *planner = run->planner;
    struct eviction *eviction = &run->victims[index].eviction;
    const int64_t loss_before = eviction_loss(eviction);

    eviction->costs |= costs_of_new_place(planner, run->evicted.items[index], run->node);
    put_count(planner, &planner->draft.loss,
              planner->draft.loss + eviction_loss(eviction) - loss_before);
    return eviction_class(eviction) <= planner->worst_allowed;
}

bool dry_run_places_all(const struct dry_run *run)
{
    for (size_t i = 0; i < run->evicted.count; i++) {
        enum stay_reason reason = why_worse_off(run->planner, run->evicted.items[i], run->original);

        if (reason != STAY_NONE) {
            note_victim(run, i, reason);
            return false;
        }
    }
    for (size_t i = 0; i < run->evicted.count; i++) {
        if (!may_bear_new_place(run, i)) {
            return false;
        }
    }
    return true;
}

void dry_run_reopen(struct dry_run *run, const struct node *changed)
{
    if (changed) {
        put_object(run->planner, run->node, changed);
    }
    admit_queue(run);
}

/* Only now is it known for whom the pods were evicted. */
static bool may_evict_for(const struct dry_run *run, const struct pod *served)
{
    bool may = true;

    for (size_t i = 0; i < run->evicted.count; i++) {
        const struct pod *pod = run->evicted.items[i]->pod;
        struct eviction_context context = run->victims[i].context;

        context.priority = served->priority;
        struct eviction eviction = eviction_of(&context, pod);
        if (eviction_class(&eviction) == EVICTION_PROTECTED) {
            planner_note_staying(run->planner, run->node, pod, STAY_PROTECTED, eviction);
            may = false;
        }
    }
    return may;
}

bool dry_run_suits_served(const struct dry_run *run)
{
    for (size_t i = 0; i < run->served.count; i++) {
        if (gets_unwanted_part(run->served.items[i], run->node->node)) {
            planner_note(SKIP_UNWANTED_PART, run->node);
            return false;
        }
    }
    return true;
}

/* The first pod that counts has the highest priority of them. */
bool dry_run_helps(const struct dry_run *run)
{
    for (size_t i = 0; i < run->served.count; i++) {
        struct planned_pod *pod = run->served.items[i];

        if (planner_helps(run->planner, pod) &&
            (run->evicted.count == 0 || gang_is_placed(run->planner, pod))) {
            return dry_run_suits_served(run) && dry_run_places_all(run) &&
                   may_evict_for(run, pod->pod);
        }
    }
    return false;
}

struct placements placements_of(struct planner *planner, struct planned_pods pods)
{
    struct placements placements = {
        .items = ARENA_NEW(&planner->advice->arena, struct placement, pods.count),
    };

    for (; placements.count < pods.count; placements.count++) {
        const struct planned_pod *pod = pods.items[placements.count];
        placements.items[placements.count] =
            (struct placement){pod->pod, pod->home ? pod->home->name : NULL,
                               .is_in_doubt = is_hard_to_follow(planner, pod)};
    }
    return placements;
}

static void dry_run_free(struct dry_run *run)
{
    node_free(run->original);
    free(run->victims);
    free((void *)run->served.items);
}

void dry_run_keep(struct dry_run *run, struct proposal proposal)
{
    proposal.node = run->node->name;
    proposal.evicted = placements_of(run->planner, run->evicted);
    for (size_t i = 0; i < proposal.evicted.count; i++) {
        proposal.evicted.items[i].eviction = run->victims[i].eviction;
    }
    proposal.served = placements_of(run->planner, run->served);
    put_proposal(run->planner, proposal);
    dry_run_free(run);
}

void dry_run_undo(struct dry_run *run)
{
    draft_roll_back(run->planner, run->before);
    dry_run_free(run);
}

bool dry_run_end(struct dry_run *run, bool helps, struct proposal proposal)
{
    if (helps) {
        dry_run_keep(run, proposal);
        draft_commit(run->planner);
    } else {
        dry_run_undo(run);
        run->planner->draft.pod = NULL;
        run->planner->draft.purpose = FOR_WAITING_POD;
    }
    return helps;
}
