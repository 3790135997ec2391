/* Moves a pod off a shared card that is nearly out of memory. Only advise proposes this. */
#include "planner.h"
#include "policy/gpu/measured.h"

/* Where its own use is not known, it may be all of the card's. */
static struct memory_need most_it_may_use(const struct measurements *measurements,
                                          const struct node_info *node, const struct pod *pod,
                                          const struct measured_device *device)
{
    const struct measured_pod *measured = measured_pod_of(measurements, node, pod);

    return (struct memory_need){measured->use.peak_memory >= 0 ? measured->use.peak_memory
                                                               : device->recent_peak,
                                NEED_MEASURED};
}

/* It is known to have room there, and to leave a shared card with some to spare. */
static bool has_room_now(const struct planner *planner, const struct planned_pod *pod,
                         struct memory_need need)
{
    const struct node_info *node = pod->home->node;
    const struct measured_fit fit =
        measured_fit_on(planner->overlay.base->measurements, node, pod->request, need);
    const struct measured_device after = {.recent_peak = fit.device.memory + need.bytes,
                                          .capacity = fit.device.capacity};

    return fit.available >= need.bytes &&
           (fit.is_shared_and_measured ? !device_is_short_of_memory(&after)
                                       : !may_share_on(node, pod->request));
}

static bool try_moving(struct planner *planner, struct planned_pod *pod, struct memory_need need)
{
    const struct eviction_context context = context_for(planner, pod->pod, pod->pod->priority);
    const struct eviction eviction = eviction_of(&context, pod->pod);
    struct dry_run run;

    if (need.bytes == 0 || !planner_helps(planner, pod) ||
        why_it_stays(planner, pod, &eviction) != STAY_NONE) {
        return false;
    }
    planner->draft.purpose = FOR_FULL_CARD;
    const bool helps = dry_run_begin(&run, planner, pod->home, (struct planned_pods){&pod, 1},
                                     pod->pod->priority) &&
                       dry_run_places_all(&run) && has_room_now(planner, pod, need);

    return dry_run_end(&run, helps, (struct proposal){.kind = PROPOSAL_MOVES});
}

/* A pod that has the card to itself is in no danger, and one that may be on another is no help. */
static bool relieve(struct planner *planner, const struct planned_node *node,
                    const struct measured_device *device, size_t index)
{
    const struct measurements *measurements = planner->overlay.base->measurements;
    const struct planned_pods pods = gpu_pods_of(planner, node);

    for (size_t i = 0; device->units > 1 && i < pods.count; i++) {
        const struct pod *pod = pods.items[i]->pod;
        const struct measured_pod *measured = measured_pod_of(measurements, node->node, pod);

        if (measured && (measured->devices & device_bit(index)) &&
            try_moving(planner, pods.items[i],
                       most_it_may_use(measurements, node->node, pod, device))) {
            return true;
        }
    }
    return false;
}

void propose_relief_of_full_cards(struct planner *planner)
{
    for (size_t i = 0; i < planner->node_count && planner_goes_on(planner); i++) {
        const struct planned_node *node = planner->nodes[i];
        const struct measured_node *measured =
            measured_node_of(planner->overlay.base->measurements, node->node);

        for (size_t k = 0; measured && k < measured->device_count; k++) {
            const struct measured_device *device = &measured->devices[k];

            if (device_is_overloaded(node->node, device) && device_is_short_of_memory(device) &&
                planner_may_change(planner, node) && relieve(planner, node, device, k)) {
                break;
            }
        }
        arena_reset(&planner->scratch);
    }
}
