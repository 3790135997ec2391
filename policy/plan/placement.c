/* Where a pod, or its replacement, would run. */
#include "planner.h"
#include "policy/model/affinity.h"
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

/* Fills the planner's positions, and returns how many. */
static size_t list_open_nodes(struct planner *planner)
{
    size_t count = 0;

    for (uint32_t i = 0; i < planner->overlay.snapshot.positions; i++) {
        if (planner->by_position[i].name && !is_closed(planner, &planner->by_position[i])) {
            planner->positions[count++] = i;
        }
    }
    return count;
}

static struct planned_node *best_of(struct planner *planner, const struct planned_pod *pod,
                                    size_t count)
{
    struct scheduler scheduler = {&planner->overlay, planner->positions, .position_count = count};
    const struct node_info *best = scheduler_choose(&scheduler, pod->info);

    planner->effort -= scheduler.work;
    return best ? &planner->by_position[best->position] : NULL;
}

struct planned_node *best_node(struct planner *planner, const struct planned_pod *pod)
{
    return best_of(planner, pod, list_open_nodes(planner));
}

/* kube-scheduler counts the old pod in the rules of a replacement that starts beside it. */
static size_t keep_nodes_open_beside(struct planner *planner, const struct planned_pod *pod,
                                     size_t count)
{
    struct fit fit = fit_begin(&planner->overlay.snapshot, pod->info);
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        if (fit_accepts(&fit, planner->by_position[planner->positions[i]].node)) {
            planner->positions[kept++] = planner->positions[i];
        }
    }
    planner->effort -= fit.work;
    fit_end(&fit);
    return kept;
}

/* Puts those first that could not harm the pod, and returns how many they are. */
static size_t sort_out_lesser_nodes(struct planner *planner, const struct planned_pod *pod,
                                    const struct node_info *own, size_t count)
{
    const bool may_take_spot = node_is_spot(own);
    uint32_t *positions = planner->positions;
    size_t good = 0;

    for (size_t i = 0; i < count; i++) {
        const uint32_t position = positions[i];
        const struct node_info *node = planner->by_position[position].node;

        if (!is_lesser_place(&planner->overlay.snapshot, pod->info, own, node) &&
            (may_take_spot || !node_is_spot(node))) {
            positions[i] = positions[good];
            positions[good++] = position;
        }
    }
    return good;
}

struct planned_node *take_off_for_move(struct planner *planner, struct planned_pod *pod,
                                       enum move_order order)
{
    size_t count = list_open_nodes(planner);

    if (order == ORDER_STARTS_FIRST && pod->pod->traits->affinity) {
        count = keep_nodes_open_beside(planner, pod, count);
    }
    /* Only a hold can lead the replacement to another node than the scheduler's own choice. */
    const size_t good = order == ORDER_BY_HAND || order == ORDER_PREEMPTED
                            ? count
                            : sort_out_lesser_nodes(planner, pod, pod->home->node, count);

    put_pod(planner, pod, NULL);
    struct planned_node *node = best_of(planner, pod, good);

    return node || good == count ? node : best_of(planner, pod, count);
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

bool gets_unwanted_part(const struct planned_pod *pod, const struct node_info *node)
{
    const struct pool *pool = pool_of_unmarked(pod->request, node);

    return pool && pool->mode != MODE_WHOLE && pool->mode != MODE_UNKNOWN;
}

static bool would_probably_fail(const struct measurements *measurements,
                                const struct planned_pod *pod)
{
    const struct measured_fit fit = measured_fit_on(measurements, pod->home->node, pod->request,
                                                    memory_need_of(measurements, pod->request));

    return pod->request->gpu_count > 0 && !same_text(pod->home->name, pod->pod->node_name) &&
           (measured_fit_lacks_memory(&fit) || fit.suspect);
}

enum stay_reason why_worse_off(const struct planner *planner, const struct planned_pod *pod,
                               const struct node_info *own)
{
    if (!pod->home) {
        return STAY_NO_PLACE;
    }
    return is_lesser_place(&planner->overlay.snapshot, pod->info, own, pod->home->node) ||
                   would_probably_fail(planner->overlay.base->measurements, pod)
               ? STAY_LESSER_PLACE
               : STAY_NONE;
}

static bool breaks_a_preference(struct planner *planner, struct planned_pod *pod,
                                const struct planned_node *own)
{
    const struct checkpoint before = draft_checkpoint(planner);
    const struct planned_node *other = pod->home;

    if (other == own || !prefers_by_other_pods(pod->pod->traits->affinity)) {
        return false;
    }
    put_pod(planner, pod, NULL);
    bool suits = peers_suit_as_well(&planner->overlay.snapshot, pod->info, own->node, other->node);
    draft_roll_back(planner, before);
    return !suits;
}

/* Replicas that move in turn are spread between their moves, and may end as the plan found them. */
unsigned costs_of_new_place(struct planner *planner, struct planned_pod *pod,
                            const struct planned_node *own)
{
    const struct plan *under_way = planner->rebalance ? planner->rebalance->only : NULL;
    const struct snapshot *before = under_way ? under_way->snapshot : planner->overlay.base;

    return exposure_costs(before, &planner->overlay.snapshot, pod->request) |
           (breaks_a_preference(planner, pod, own) ? BIT(COST_PREFERENCE) : 0);
}
