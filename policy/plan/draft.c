/* The plan that is being put together, with the record that undoes it. */
#include "planner.h"
#include "policy/model/memory.h"

/* One of the three is set, and what it was before. */
struct change {
    struct planned_pod *pod;
    const struct node *object;
    int64_t *count;

    struct planned_node *node;
    int64_t value;
};

static void record(struct planner *planner, struct change change)
{
    planner->changes = xreallocarray(planner->changes, planner->change_count + 1, sizeof change);
    planner->changes[planner->change_count++] = change;
}

static void move_pod(struct overlay *overlay, struct planned_pod *pod, struct planned_node *node)
{
    if (pod->home) {
        uint32_t position = pod->home->node->position;

        overlay_remove_pod(overlay, position, pod->info);
        pod->home->node = overlay->snapshot.nodes[position];
    }
    if (node) {
        uint32_t position = node->node->position;

        overlay_add_pod(overlay, position, pod->info);
        node->node = overlay->snapshot.nodes[position];
    }
    pod->home = node;
}

static void replace_object(struct overlay *overlay, struct planned_node *node,
                           const struct node *object)
{
    uint32_t position = node->node->position;

    overlay_set_object(overlay, position, object);
    node->node = overlay->snapshot.nodes[position];
}

void put_pod(struct planner *planner, struct planned_pod *pod, struct planned_node *node)
{
    record(planner, (struct change){pod, .node = pod->home});
    move_pod(&planner->overlay, pod, node);
}

void put_object(struct planner *planner, struct planned_node *node, const struct node *object)
{
    record(planner, (struct change){.object = node->node->object, .node = node});
    replace_object(&planner->overlay, node, object);
}

void put_count(struct planner *planner, int64_t *count, int64_t value)
{
    record(planner, (struct change){.count = count, .value = *count});
    *count = value;
}

void put_proposal(struct planner *planner, struct proposal proposal)
{
    struct advice *advice = planner->advice;

    proposal.plan = advice->plan_count;
    advice->proposals =
        xreallocarray(advice->proposals, advice->proposal_count + 1, sizeof proposal);
    advice->proposals[advice->proposal_count++] = proposal;
}

struct checkpoint draft_checkpoint(const struct planner *planner)
{
    return (struct checkpoint){planner->change_count, planner->advice->proposal_count};
}

void draft_roll_back(struct planner *planner, struct checkpoint checkpoint)
{
    while (planner->change_count > checkpoint.changes) {
        const struct change *change = &planner->changes[--planner->change_count];

        if (change->pod) {
            move_pod(&planner->overlay, change->pod, change->node);
        } else if (change->object) {
            replace_object(&planner->overlay, change->node, change->object);
        } else {
            *change->count = change->value;
        }
    }
    planner->advice->proposal_count = checkpoint.proposals;
}

static void add_plan(struct advice *advice, const struct draft *draft,
                     const struct snapshot *snapshot)
{
    struct plan *plan = &advice->plans[advice->plan_count];

    *plan = (struct plan){
        .pod = draft->pod ? draft->pod->pod : NULL,
        .evictions = (size_t)draft->evictions,
        .is_costly = draft->loss > 0 && draft->purpose != FOR_HIGHER_PRIORITY,
        .purpose = draft->purpose,
        .snapshot = snapshot,
    };
    for (size_t i = 0; i < advice->proposal_count; i++) {
        plan->count += advice->proposals[i].plan == advice->plan_count;
    }
    advice->plan_count += plan->count > 0;
}

void draft_commit(struct planner *planner)
{
    struct planned_pods *queue = &planner->queue;
    size_t left = 0;

    add_plan(planner->advice, &planner->draft, planner->overlay.base);
    for (size_t i = 0; i < queue->count; i++) {
        if (!queue->items[i]->home) {
            queue->items[left++] = queue->items[i];
        }
    }
    queue->count = left;
    planner->change_count = 0;
    planner->draft = (struct draft){.serial = planner->draft.serial + 1};
}
