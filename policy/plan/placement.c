/* The planner's questions to the scheduler, and its changes to the overlay. */
#include "planner.h"
#include "policy/schedule/unevaluated.h"

bool pod_fits(struct planner *planner, const struct planned_pod *pod, const struct node_info *node)
{
    struct fit fit = fit_begin(&planner->overlay.snapshot, pod->info);
    bool fits = fit_accepts(&fit, node);

    planner->effort -= fit.work;
    fit_end(&fit);
    return fits;
}

struct planned_node *best_node(struct planner *planner, const struct planned_pod *pod,
                               const struct planned_node *closed)
{
    struct scheduler scheduler = {&planner->overlay, .positions = planner->positions};

    for (uint32_t i = 0; i < planner->overlay.snapshot.positions; i++) {
        if (planner->by_position[i].name && &planner->by_position[i] != closed) {
            planner->positions[scheduler.position_count++] = i;
        }
    }
    const struct node_info *best = scheduler_choose(&scheduler, pod->info);

    planner->effort -= scheduler.work;
    return best ? &planner->by_position[best->position] : NULL;
}

void put_pod(struct planner *planner, struct planned_pod *pod, struct planned_node *node)
{
    if (pod->home) {
        uint32_t position = pod->home->node->position;

        overlay_remove_pod(&planner->overlay, position, pod->info);
        pod->home->node = planner->overlay.snapshot.nodes[position];
    }
    if (node) {
        uint32_t position = node->node->position;

        overlay_add_pod(&planner->overlay, position, pod->info);
        node->node = planner->overlay.snapshot.nodes[position];
    }
    pod->home = node;
}

void put_object(struct planner *planner, struct planned_node *node, const struct node *object)
{
    uint32_t position = node->node->position;

    if (object != node->node->object) {
        overlay_set_object(&planner->overlay, position, object);
        node->node = planner->overlay.snapshot.nodes[position];
    }
}

bool is_settled(const struct planned_pod *pod)
{
    return pod->home && same_text(pod->home->name, pod->pod->node_name) && !pod->pod->terminating;
}

/* A volume may be attached for another pod too, and then cannot follow. */
bool is_hard_to_follow(const struct planner *planner, const struct planned_pod *pod)
{
    return pod->pod->has_volume_claims || fit_is_in_doubt(&planner->overlay.snapshot, pod->pod);
}

bool is_replaceable(const struct planner *planner, const struct planned_pod *pod)
{
    return is_settled(pod) && pod->pod->owner_kind && !pod->request->is_daemon &&
           !is_hard_to_follow(planner, pod);
}
