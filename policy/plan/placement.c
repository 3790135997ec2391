/* Where a pod, or its replacement, would run. */
#include "planner.h"
#include "policy/gpu/mig.h"
#include "policy/plan/claim_faults.h"
#include "policy/schedule/unevaluated.h"

bool pod_fits(struct planner *planner, const struct planned_pod *pod, const struct node_info *node)
{
    struct fit fit = fit_begin(&planner->overlay.snapshot, pod->info);
    bool fits = fit_accepts(&fit, node);

    planner->effort -= fit.work;
    fit_end(&fit);
    return fits;
}

struct planned_node *best_node(struct planner *planner, const struct planned_pod *pod)
{
    struct scheduler scheduler = {&planner->overlay, .positions = planner->positions};

    for (uint32_t i = 0; i < planner->overlay.snapshot.positions; i++) {
        if (planner->by_position[i].name && !is_closed(planner, &planner->by_position[i])) {
            planner->positions[scheduler.position_count++] = i;
        }
    }
    const struct node_info *best = scheduler_choose(&scheduler, pod->info);

    planner->effort -= scheduler.work;
    return best ? &planner->by_position[best->position] : NULL;
}

bool needs_only_its_shape(const struct planner *planner, const struct planned_pod *planned)
{
    const struct pod *pod = planned->pod;
    const struct pod_request *request = planned->request;

    return pod->request_count == 1 && request->gpus[0].container_units == request->gpus[0].units &&
           request->ephemeral_bytes == 0 && request->max_sharers == 0 &&
           request->fault == REFUSAL_NONE && !pod->has_volume_claims && !pod->traits->affinity &&
           !pod->traits->host_ports && planner->overlay.snapshot.anti_affinity_nodes == 0;
}

bool is_settled(const struct planned_pod *pod)
{
    return pod->home && same_text(pod->home->name, pod->pod->node_name) && !pod->pod->terminating;
}

bool is_hard_to_follow(const struct planner *planner, const struct planned_pod *pod)
{
    const struct snapshot *snapshot = &planner->overlay.snapshot;

    return (pod->home && shares_attached_volume(snapshot, pod->pod, pod->home->node)) ||
           may_wait_despite_room(planner, pod);
}

bool may_wait_despite_room(const struct planner *planner, const struct planned_pod *pod)
{
    const struct snapshot *snapshot = &planner->overlay.snapshot;

    return fit_is_in_doubt(snapshot, pod->pod, pod->request) ||
           find_claim_fault(snapshot, pod->pod).problem != CLAIM_IS_SOUND;
}

enum stay_reason why_irreplaceable(const struct planner *planner, const struct planned_pod *pod)
{
    if (!is_settled(pod) || pod->request->is_daemon) {
        return STAY_UNSETTLED;
    }
    if (!pod->pod->owner_kind) {
        return STAY_NO_CONTROLLER;
    }
    return is_hard_to_follow(planner, pod) ? STAY_NOT_SIMULATED : STAY_NONE;
}

const struct pool *pool_of_unmarked(const struct planned_pod *pod, const struct node_info *node)
{
    bool is_unmarked = !pod->request->wants_part && gpu_request_for(pod->request, NVIDIA_GPU);

    return is_unmarked ? node_pool(node, NVIDIA_GPU) : NULL;
}

bool gets_unwanted_part(const struct planned_pod *pod, const struct node_info *node)
{
    const struct pool *pool = pool_of_unmarked(pod, node);

    return pool && pool->mode != MODE_WHOLE && pool->mode != MODE_UNKNOWN;
}

/* Cards that are sold as the same size differ by a few percent. */
static bool has_less_memory(const struct pool *a, const struct pool *b)
{
    int64_t memory = pool_usable_memory(a);

    return memory > 0 && memory < pool_usable_memory(b) / 10 * 9;
}

/* A pod that states its memory has been through the filter. For any other, nothing says how fast a
 * model is, so another model has to be a larger one. */
static bool gets_lesser_gpu(const struct planned_pod *pod, const struct node_info *own)
{
    const struct node_info *other = pod->home->node;
    const struct pool *before = pool_of_unmarked(pod, own);
    const struct pool *after = pool_of_unmarked(pod, other);

    if (!before || !after || after->unit_share < before->unit_share) {
        return before && after;
    }
    bool is_other_model = *own->model && *other->model && !same_text(own->model, other->model);
    return pod->request->gpu_memory == 0 &&
           (is_other_model ? !has_less_memory(before, after) : has_less_memory(after, before));
}

enum stay_reason why_worse_off(const struct planner *planner, const struct planned_pod *pod,
                               const struct node_info *own)
{
    if (!pod->home) {
        return STAY_NO_PLACE;
    }
    return gets_lesser_gpu(pod, own) ||
                   !node_suits_as_well(&planner->overlay.snapshot, pod->info, own, pod->home->node)
               ? STAY_LESSER_PLACE
               : STAY_NONE;
}
