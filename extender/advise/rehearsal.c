/* The order of events is that of the printed steps: cordon, evict, change, uncordon. */
#include "cluster/other_resources.h"
#include "kube/decode.h"
#include "planner.h"
#include "policy/mig.h"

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
static bool may_evict_all(struct rehearsal *rehearsal, int32_t priority)
{
    struct planner *planner = rehearsal->planner;
    bool may = true;

    for (size_t i = 0; i < rehearsal->evicted.count; i++) {
        const struct pod_entry *pod = rehearsal->evicted.items[i];
        struct victim *victim = &rehearsal->victims[i];

        victim->context = context_for(planner, pod->pod, priority);
        victim->eviction = eviction_of(&victim->context, pod->pod);
        count_eviction(planner, pod->pod, 1);
        rehearsal->loss += eviction_loss(&victim->eviction);
        if (!is_settled(pod) || pod->demand.is_daemon) {
            planner_note(planner, OBSTACLE_IMMOVABLE_PODS, rehearsal->node);
        } else if (eviction_class(&victim->eviction) == EVICTION_PROTECTED) {
            planner_note_protected(planner, rehearsal->node, pod->pod, victim->eviction);
        }
        may = may && is_settled(pod) && eviction_class(&victim->eviction) <= planner->worst_allowed;
    }
    return may;
}

bool rehearsal_begin(struct rehearsal *rehearsal, struct planner *planner, struct node_entry *node,
                     struct pod_list evicted, int32_t priority)
{
    *rehearsal = (struct rehearsal){planner, node, evicted, .original = node->node};
    node_retain(rehearsal->original.object);
    rehearsal->victims = planner_scratch(planner, evicted.count, sizeof *rehearsal->victims);
    if (!rehearsal->victims || !may_evict_all(rehearsal, priority)) {
        return false;
    }
    for (; rehearsal->gone < evicted.count; rehearsal->gone++) {
        struct pod_entry *pod = evicted.items[rehearsal->gone];

        if (!draw_on_budget(planner, pod->pod, &rehearsal->victims[rehearsal->gone].budget)) {
            planner_note(planner, OBSTACLE_BUDGET, node);
            return false;
        }
        put_pod(planner, pod, NULL);
        put_pod(planner, pod, best_node(planner, pod, node));
    }
    return true;
}

/* NULL unless the pod asks for nvidia.com/gpu and has not said that part of a card will do. */
static const struct pool *pool_of_unmarked(const struct pod_entry *pod, const struct node *node)
{
    bool is_unmarked = !pod->demand.wants_part && demand_request(&pod->demand, NVIDIA_GPU);

    return is_unmarked ? node_pool(node, NVIDIA_GPU) : NULL;
}

/* Cards that are sold as the same size differ by a few percent. */
static bool has_less_memory(const struct pool *after, const struct pool *before)
{
    int64_t memory = pool_usable_memory(after);

    return memory > 0 && memory < pool_usable_memory(before) / 10 * 9;
}

static bool is_worse_off(const struct rehearsal *rehearsal, const struct pod_entry *pod)
{
    if (!pod->home) {
        return true;
    }
    const struct pool *before = pool_of_unmarked(pod, &rehearsal->original);
    const struct pool *after = pool_of_unmarked(pod, &pod->home->node);
    if (!before || !after) {
        return false;
    }
    /* A pod that states its memory has been through the filter. */
    return after->unit_share < before->unit_share ||
           (pod->demand.gpu_memory == 0 && has_less_memory(after, before));
}

static bool is_admitted(const struct rehearsal *rehearsal, const struct pod_entry *pod)
{
    const struct node *node = &rehearsal->node->node;

    return pod_fits(rehearsal->planner, pod, node) &&
           other_resources_fit(node, pod->pod, &pod->demand);
}

/* Replacements are younger than the queue, so they go before it only with a higher priority. */
static void readmit_above(struct rehearsal *rehearsal, int64_t priority)
{
    for (size_t i = 0; i < rehearsal->evicted.count; i++) {
        const struct pod_entry *pod = rehearsal->evicted.items[i];

        if (!pod->home && pod->demand.priority > priority && is_admitted(rehearsal, pod)) {
            put_pod(rehearsal->planner, pod, rehearsal->node);
        }
    }
}

/* Only this node has gained room, so the queue is tried on no other. */
static bool admit_queue(struct rehearsal *rehearsal)
{
    struct planner *planner = rehearsal->planner;

    rehearsal->served.items =
        planner_scratch(planner, planner->queue.count, sizeof(struct pod_entry *));
    for (size_t i = 0; rehearsal->served.items && i < planner->queue.count; i++) {
        struct pod_entry *pod = planner->queue.items[i];

        readmit_above(rehearsal, pod->demand.priority);
        if (is_admitted(rehearsal, pod)) {
            put_pod(planner, pod, rehearsal->node);
            rehearsal->served.items[rehearsal->served.count++] = pod;
        }
    }
    readmit_above(rehearsal, INT64_MIN);
    return rehearsal->served.items != NULL;
}

bool rehearsal_reopen(struct rehearsal *rehearsal, const struct node_object *changed)
{
    if (changed) {
        store_put_node(rehearsal->planner->store, changed);
    }
    if (!admit_queue(rehearsal)) {
        return false;
    }
    for (size_t i = 0; i < rehearsal->evicted.count; i++) {
        if (is_worse_off(rehearsal, rehearsal->evicted.items[i])) {
            return false;
        }
    }
    return true;
}

/* Only now is it known for whom the pods were evicted. */
static bool may_evict_for(const struct rehearsal *rehearsal, const struct pod *served)
{
    bool may = true;

    for (size_t i = 0; i < rehearsal->evicted.count; i++) {
        const struct pod *pod = rehearsal->evicted.items[i]->pod;
        struct eviction_context context = rehearsal->victims[i].context;

        context.priority = served->priority;
        struct eviction eviction = eviction_of(&context, pod);
        if (eviction_class(&eviction) == EVICTION_PROTECTED) {
            planner_note_protected(rehearsal->planner, rehearsal->node, pod, eviction);
            may = false;
        }
    }
    return may;
}

/* The first pod that counts has the highest priority of them. */
bool rehearsal_helps(const struct rehearsal *rehearsal)
{
    const struct node *node = &rehearsal->node->node;
    bool is_changed = node->object != rehearsal->original.object;

    for (size_t i = 0; i < rehearsal->served.count; i++) {
        const struct pod_entry *pod = rehearsal->served.items[i];
        const struct pool *pool = pool_of_unmarked(pod, node);

        /* An unmarked pod may be a training job: it is no reason to divide a card. */
        if (planner_helps(rehearsal->planner, pod) &&
            !(is_changed && pool && pool->mode != MODE_WHOLE)) {
            return may_evict_for(rehearsal, pod->pod);
        }
    }
    return false;
}

static struct landings landings_of(struct planner *planner, struct pod_list pods)
{
    struct landings landings = {
        .items = ARENA_NEW(&planner->advice->arena, struct landing, pods.count),
    };

    planner->out_of_memory |= !landings.items;
    for (; landings.items && landings.count < pods.count; landings.count++) {
        const struct pod_entry *pod = pods.items[landings.count];
        landings.items[landings.count] = (struct landing){pod->pod, .node = pod->home->name};
    }
    return landings;
}

void rehearsal_keep(struct rehearsal *rehearsal, struct proposal proposal)
{
    struct planner *planner = rehearsal->planner;
    struct pod_list *queue = &planner->queue;
    size_t left = 0;

    proposal.node = rehearsal->node->name;
    proposal.evicted = landings_of(planner, rehearsal->evicted);
    for (size_t i = 0; i < proposal.evicted.count; i++) {
        proposal.evicted.items[i].eviction = rehearsal->victims[i].eviction;
    }
    proposal.served = landings_of(planner, rehearsal->served);
    planner->advice->proposals[planner->advice->proposal_count++] = proposal;

    for (size_t i = 0; i < queue->count; i++) {
        if (!queue->items[i]->home) {
            queue->items[left++] = queue->items[i];
        }
    }
    queue->count = left;
    node_release(rehearsal->original.object);
}

void rehearsal_undo(struct rehearsal *rehearsal)
{
    for (size_t i = 0; i < rehearsal->served.count; i++) {
        put_pod(rehearsal->planner, rehearsal->served.items[i], NULL);
    }
    store_put_node(rehearsal->planner->store, rehearsal->original.object);
    for (size_t i = 0; i < rehearsal->gone; i++) {
        put_pod(rehearsal->planner, rehearsal->evicted.items[i], rehearsal->node);
        if (rehearsal->victims[i].budget) {
            rehearsal->victims[i].budget->allowed++;
        }
    }
    for (size_t i = 0; rehearsal->victims && i < rehearsal->evicted.count; i++) {
        count_eviction(rehearsal->planner, rehearsal->evicted.items[i]->pod, -1);
    }
    node_release(rehearsal->original.object);
}
