#include "policy/plan/move.h"

#include "policy/gpu/mig.h"
#include "policy/schedule/overlay.h"
#include "policy/schedule/rank.h"

static bool has_volume_for_one_writer(const struct snapshot *snapshot, const struct pod *pod)
{
    for (size_t i = 0; i < pod->volume_claims.count; i++) {
        const struct volume_claim *claim =
            snapshot_volume_claim(snapshot, pod->namespace_name, pod->volume_claims.items[i]);

        if (!claim || !claim->is_for_many_nodes) {
            return true;
        }
    }
    return pod->eviction.has_disk;
}

enum move_order order_of_move(const struct snapshot *snapshot, const struct pod *pod)
{
    const struct deployment *deployment = snapshot_deployment_of(snapshot, pod);

    if (!same_text(pod->owner_kind, "Deployment") ||
        (!deployment && snapshot_has_read(snapshot, KIND_DEPLOYMENT))) {
        return ORDER_NOT_A_DEPLOYMENT;
    }
    if (deployment && !deployment->may_surge) {
        return ORDER_NO_SURGE;
    }
    if (has_volume_for_one_writer(snapshot, pod)) {
        return ORDER_ONE_WRITER;
    }
    return snapshot_selects_revision(snapshot, pod) ? ORDER_SELECTED_BY_REVISION
                                                    : ORDER_STARTS_FIRST;
}

const struct pool *pool_of_unmarked(const struct pod_request *request, const struct node_info *node)
{
    bool is_unmarked = !request->wants_part && gpu_request_for(request, NVIDIA_GPU);

    return is_unmarked ? node_pool(node, NVIDIA_GPU) : NULL;
}

/* Cards that are sold as the same size differ by a few percent. */
static bool has_less_memory(const struct pool *a, const struct pool *b)
{
    int64_t memory = pool_usable_memory(a);

    return memory > 0 && memory < pool_usable_memory(b) / 10 * 9;
}

/* A pod that states its memory has been through the filter. For any other, nothing says how fast a
 * model is, so another model has to be a larger one. */
static bool gets_lesser_gpu(const struct pod_request *request, const struct node_info *own,
                            const struct node_info *other)
{
    const struct pool *before = pool_of_unmarked(request, own);
    const struct pool *after = pool_of_unmarked(request, other);

    if (!before || !after || after->unit_share < before->unit_share) {
        return before && after;
    }
    bool is_other_model = *own->model && *other->model && !same_text(own->model, other->model);
    return request->gpu_memory == 0 &&
           (is_other_model ? !has_less_memory(before, after) : has_less_memory(after, before));
}

bool is_lesser_place(const struct snapshot *snapshot, const struct pod_info *info,
                     const struct node_info *own, const struct node_info *other)
{
    return gets_lesser_gpu(info->request, own, other) ||
           !node_suits_as_well(snapshot, info, own, other);
}

unsigned exposure_costs(const struct snapshot *before, const struct snapshot *after,
                        const struct pod_request *request)
{
    if (!is_service_kind(request->traits->workload.kind)) {
        return 0;
    }
    const struct exposure was = exposure_of(before, request);
    const struct exposure is = exposure_of(after, request);

    return (is.concentration > was.concentration ? BIT(COST_SPREAD) : 0) |
           (is.is_only_on_spot && !was.is_only_on_spot ? BIT(COST_SPOT) : 0);
}

/* The old pod is released, but still has the labels that preferences select. */
static bool keeps_peers(const struct snapshot *after, const struct pod_info *replacement,
                        const struct node_info *own, const struct node_info *other)
{
    struct overlay overlay;

    overlay_init(&overlay, after);
    overlay_remove_pod(&overlay, other->position, replacement);
    FOR_EACH_POD(info, own->pods) {
        if (info->request->traits->has_release_note) {
            overlay_remove_pod(&overlay, own->position, info);
        }
    }
    bool keeps =
        peers_suit_as_well(&overlay.snapshot, replacement, overlay.snapshot.nodes[own->position],
                           overlay.snapshot.nodes[other->position]);
    overlay_free(&overlay);
    return keeps;
}

bool replacement_is_as_well_off(const struct snapshot *before, const struct node_info *own,
                                const struct snapshot *after, const struct pod_info *replacement)
{
    const struct node_info *left = snapshot_find_node(after, own->object->name);
    const struct node_info *other = snapshot_find_node(after, replacement->pod->node_name);

    return other && other != left && !is_lesser_place(after, replacement, own, other) &&
           exposure_costs(before, after, replacement->request) == 0 &&
           (!left || keeps_peers(after, replacement, left, other));
}
