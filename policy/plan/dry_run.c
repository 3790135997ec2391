/* The order of events is that of the printed steps: cordon, evict, change, uncordon. */
#include "planner.h"
#include "policy/gpu/mig.h"

/* The Eviction API also refuses a pod that several budgets cover. */
static bool draw_on_budget(struct planner *planner, const struct pod *pod, struct budget **drawn)
{
    struct budget *found = NULL;

    planner->effort -= (int64_t)planner->budgets->count;
    for (struct budget *budget = planner->budgets->first; budget; budget = budget->next) {
        if (!budget_covers(budget, pod)) {
            continue;
        }
        if (found || budget->allowed <= 0) {
            return false;
        }
        found = budget;
    }
    if (found) {
        found->allowed--;
    }
    *drawn = found;
    return true;
}

/* Notes every protected pod, not only the first, so that one run shows all that is in the way. */
static bool may_evict_all(struct dry_run *run, int32_t priority)
{
    struct planner *planner = run->planner;
    bool may = true;

    for (size_t i = 0; i < run->evicted.count; i++) {
        const struct planned_pod *pod = run->evicted.items[i];
        struct victim *victim = &run->victims[i];

        victim->context = context_for(planner, pod->pod, priority);
        victim->eviction = eviction_of(&victim->context, pod->pod);
        count_eviction(planner, pod->pod, 1);
        run->loss += eviction_loss(&victim->eviction);
        if (!is_settled(pod) || pod->request->is_daemon) {
            planner_note(SKIP_IMMOVABLE_PODS, run->node);
        } else if (eviction_class(&victim->eviction) == EVICTION_PROTECTED) {
            planner_note_protected(planner, run->node, pod->pod, victim->eviction);
        }
        may = may && is_settled(pod) && eviction_class(&victim->eviction) <= planner->worst_allowed;
    }
    return may;
}

bool dry_run_begin(struct dry_run *run, struct planner *planner, struct planned_node *node,
                   struct planned_pods evicted, int32_t priority)
{
    *run = (struct dry_run){planner, node, evicted, .original = node_copy(node->node)};
    run->victims = arena_calloc(&planner->scratch, evicted.count, sizeof *run->victims);
    if (!may_evict_all(run, priority)) {
        return false;
    }
    for (; run->gone < evicted.count; run->gone++) {
        struct planned_pod *pod = evicted.items[run->gone];

        if (!draw_on_budget(planner, pod->pod, &run->victims[run->gone].budget)) {
            planner_note(SKIP_BUDGET, node);
            return false;
        }
        put_pod(planner, pod, NULL);
        put_pod(planner, pod, best_node(planner, pod, node));
    }
    return true;
}

/* NULL unless the pod asks for nvidia.com/gpu and has not said that part of a card will do. */
static const struct pool *pool_of_unmarked(const struct planned_pod *pod,
                                           const struct node_info *node)
{
    bool is_unmarked = !pod->request->wants_part && gpu_request_for(pod->request, NVIDIA_GPU);

    return is_unmarked ? node_pool(node, NVIDIA_GPU) : NULL;
}

/* Cards that are sold as the same size differ by a few percent. */
static bool has_less_memory(const struct pool *after, const struct pool *before)
{
    int64_t memory = pool_usable_memory(after);

    return memory > 0 && memory < pool_usable_memory(before) / 10 * 9;
}

static bool is_worse_off(const struct dry_run *run, const struct planned_pod *pod)
{
    if (!pod->home) {
        return true;
    }
    const struct pool *before = pool_of_unmarked(pod, run->original);
    const struct pool *after = pool_of_unmarked(pod, pod->home->node);
    if (!before || !after) {
        return false;
    }
    /* A pod that states its memory has been through the filter. */
    return after->unit_share < before->unit_share ||
           (pod->request->gpu_memory == 0 && has_less_memory(after, before));
}

static bool is_admitted(const struct dry_run *run, const struct planned_pod *pod)
{
    return pod_fits(run->planner, pod, run->node->node);
}

/* Replacements are younger than the queue, so they go before it only with a higher priority. */
static void readmit_above(struct dry_run *run, int64_t priority)
{
    for (size_t i = 0; i < run->evicted.count; i++) {
        struct planned_pod *pod = run->evicted.items[i];

        if (!pod->home && pod->request->priority > priority && is_admitted(run, pod)) {
            put_pod(run->planner, pod, run->node);
        }
    }
}

/* Only this node has gained room, so the queue is tried on no other. */
static void admit_queue(struct dry_run *run)
{
    struct planner *planner = run->planner;

    run->served.items =
        arena_calloc(&planner->scratch, planner->queue.count, sizeof(struct planned_pod *));
    for (size_t i = 0; i < planner->queue.count; i++) {
        struct planned_pod *pod = planner->queue.items[i];

        readmit_above(run, pod->request->priority);
        if (is_admitted(run, pod)) {
            put_pod(planner, pod, run->node);
            run->served.items[run->served.count++] = pod;
        }
    }
    readmit_above(run, INT64_MIN);
}

bool dry_run_reopen(struct dry_run *run, const struct node *changed)
{
    if (changed) {
        put_object(run->planner, run->node, changed);
    }
    admit_queue(run);
    for (size_t i = 0; i < run->evicted.count; i++) {
        if (is_worse_off(run, run->evicted.items[i])) {
            return false;
        }
    }
    return true;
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
            planner_note_protected(run->planner, run->node, pod, eviction);
            may = false;
        }
    }
    return may;
}

/* The first pod that counts has the highest priority of them. */
bool dry_run_helps(const struct dry_run *run)
{
    const struct node_info *node = run->node->node;
    bool is_changed = node->object != run->original->object;

    for (size_t i = 0; i < run->served.count; i++) {
        const struct planned_pod *pod = run->served.items[i];
        const struct pool *pool = pool_of_unmarked(pod, node);

        /* An unmarked pod may be a training job: it is no reason to divide a card. */
        if (planner_helps(run->planner, pod) && !(is_changed && pool && pool->mode != MODE_WHOLE)) {
            return may_evict_for(run, pod->pod);
        }
    }
    return false;
}

static struct placements placements_of(struct planner *planner, struct planned_pods pods)
{
    struct placements placements = {
        .items = ARENA_NEW(&planner->advice->arena, struct placement, pods.count),
    };

    for (; placements.count < pods.count; placements.count++) {
        const struct planned_pod *pod = pods.items[placements.count];
        placements.items[placements.count] = (struct placement){
            pod->pod, pod->home->name, .is_in_doubt = is_hard_to_follow(planner, pod)};
    }
    return placements;
}

void dry_run_keep(struct dry_run *run, struct proposal proposal)
{
    struct planner *planner = run->planner;
    struct planned_pods *queue = &planner->queue;
    size_t left = 0;

    proposal.node = run->node->name;
    proposal.evicted = placements_of(planner, run->evicted);
    for (size_t i = 0; i < proposal.evicted.count; i++) {
        proposal.evicted.items[i].eviction = run->victims[i].eviction;
    }
    proposal.served = placements_of(planner, run->served);
    planner->advice->proposals[planner->advice->proposal_count++] = proposal;

    for (size_t i = 0; i < queue->count; i++) {
        if (!queue->items[i]->home) {
            queue->items[left++] = queue->items[i];
        }
    }
    queue->count = left;
    node_free(run->original);
}

void dry_run_undo(struct dry_run *run)
{
    for (size_t i = 0; i < run->served.count; i++) {
        put_pod(run->planner, run->served.items[i], NULL);
    }
    put_object(run->planner, run->node, run->original->object);
    for (size_t i = 0; i < run->gone; i++) {
        put_pod(run->planner, run->evicted.items[i], run->node);
        if (run->victims[i].budget) {
            run->victims[i].budget->allowed++;
        }
    }
    for (size_t i = 0; i < run->evicted.count; i++) {
        count_eviction(run->planner, run->evicted.items[i]->pod, -1);
    }
    node_free(run->original);
}
