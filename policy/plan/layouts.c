/* New MIG layouts. Nothing shows which card a pod is on, so every GPU pod of the node has to go. */
#include "mig_node.h"
#include "planner.h"
#include "policy/gpu/mig.h"

enum {
    PACKING_EFFORT = 200,
    MOST_MISSES = 16, /* waiting pods that a layout has no room for, before it is taken as full */
};

/* The MIG manager acts when the label changes, so the name follows from the contents (FNV-1a). */
static struct label layout_label(struct planner *planner, const struct mig_change *mig)
{
    const uint32_t prime = 16777619U;
    uint32_t hash = (uint32_t)mig->card->gigabytes;

    for (int32_t card = 0; card < mig->after.card_count; card++) {
        hash = (hash ^ (uint32_t)mig->after.cards[card].whole) * prime;
        for (size_t i = 0; i < mig->card->profile_count; i++) {
            hash = (hash ^ (uint32_t)mig->after.cards[card].instances[i]) * prime;
        }
    }
    const char *name = arena_printf(&planner->advice->arena, "slicewise-%08x", hash);
    return (struct label){MIG_CONFIG_LABEL, name};
}

/* Ends a dry run that has begun, and keeps it if the layout helps. */
static bool conclude(struct dry_run *run, const struct mig_change *mig, bool is_mixed)
{
    struct planner *planner = run->planner;
    struct proposal proposal = {
        .kind = PROPOSAL_MIG_LAYOUT,
        .label = layout_label(planner, mig),
        .mig = *mig,
    };

    dry_run_reopen(run, node_with_layout(planner, run->original, &proposal, is_mixed));
    return dry_run_end(run, dry_run_helps(run), proposal);
}

static bool add_request(struct mig_devices *devices, const struct gpu_card *card,
                        const struct pod_request *request)
{
    for (size_t i = 0; i < request->gpu_count; i++) {
        if (!mig_devices_add(devices, card, request->gpus[i].resource, request->gpus[i].units)) {
            return false;
        }
    }
    return true;
}

/* The pod would fit if the node had plenty of each device that it names. */
static bool could_run(struct planner *planner, const struct planned_pod *pod,
                      const struct node_info *node, const struct gpu_card *card)
{
    const struct pod_request *request = pod->request;
    struct node_info *plenty = node_new(request->gpu_count);

    *plenty = *node;
    plenty->pool_count = request->gpu_count;
    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *existing = node_pool(node, request->gpus[i].resource);
        struct mig_profile profile = {.gigabytes = card->gigabytes};
        bool is_instance = mig_resource_parse(request->gpus[i].resource, &profile);

        plenty->pools[i] = (struct pool){
            .resource = request->gpus[i].resource,
            .mode = is_instance ? MODE_MIG : MODE_WHOLE,
            .replicas = 1,
            .allocatable = MAX_UNITS,
            .device_memory = existing ? existing->device_memory : mig_profile_memory(&profile),
        };
    }
    bool fits = pod_fits(planner, pod, plenty);
    free(plenty); /* it only borrows the list of pods */
    return fits;
}

/* Adds waiting pods to `wanted` in their order, while the node and its cards can hold them. `node`
 * carries the load that stays. Fails if it can add none. */
static bool plan_mixed(struct planner *planner, struct node_info *node, struct mig_devices wanted,
                       struct mig_change *mig)
{
    size_t added = 0;
    size_t misses = 0;

    for (size_t i = 0; i < planner->queue.count && misses < MOST_MISSES; i++) {
        const struct planned_pod *pod = planner->queue.items[i];
        struct mig_devices more = wanted;

        planner->effort--;
        if (!planner_helps(planner, pod) || !add_request(&more, mig->card, pod->request) ||
            !could_run(planner, pod, node, mig->card)) {
            continue;
        }
        planner->effort -= PACKING_EFFORT;
        if (mig_pack(mig->card, mig->before.card_count, &more, &mig->after)) {
            wanted = more;
            node_add_pod(node, pod->info);
            added++;
        } else {
            misses += added > 0;
        }
    }
    return added > 0 && mig_rearrange(mig->card, &mig->before, &wanted, &mig->after);
}

/* With `keeps_room` the layout has room for all the node's pods. Without, it has room only for
 * those that no other node is sure to take. */
static bool try_mixed(struct planner *planner, struct planned_node *node, struct mig_change *mig,
                      bool keeps_room)
{
    struct planned_pods pods = gpu_pods_of(planner, node);
    struct mig_devices wanted = {0};
    struct dry_run run;

    if (dry_run_begin(&run, planner, node, pods, planner_top_priority(planner))) {
        struct node_info *load = node_copy(node->node);

        for (size_t i = 0; i < pods.count; i++) {
            if (keeps_room || !pods.items[i]->home || is_hard_to_follow(planner, pods.items[i])) {
                add_request(&wanted, mig->card, pods.items[i]->request);
                node_add_pod(load, pods.items[i]->info);
            }
        }
        bool is_planned = plan_mixed(planner, load, wanted, mig);
        node_free(load);
        if (is_planned && memcmp(&mig->before, &mig->after, sizeof mig->after) != 0) {
            return conclude(&run, mig, true);
        }
    }
    dry_run_undo(&run);
    return false;
}

static bool holds_gpus(const struct pod_info *info, const void *context)
{
    (void)context;
    return info->request->gpu_count > 0;
}

/* Evictions are dear to simulate, so first see whether they could help at all. */
static void propose_mixed(struct planner *planner, const struct drain_cost *drain,
                          struct mig_change *mig)
{
    struct node_info *drained = node_copy(drain->node->node);

    node_remove_pods(drained, holds_gpus, NULL);
    if (plan_mixed(planner, drained, (struct mig_devices){0}, mig) &&
        !try_mixed(planner, drain->node, mig, true) && drain->gpu_pods > 0) {
        try_mixed(planner, drain->node, mig, false);
    }
    node_free(drained);
}

static bool someone_waits_for(struct planner *planner, enum gpu_mode mode)
{
    for (size_t i = 0; i < planner->queue.count; i++, planner->effort--) {
        const struct pod_request *request = planner->queue.items[i]->request;

        if (gpu_request_for(request, NVIDIA_GPU) && (request->accept & MODE_BIT(mode)) &&
            (mode == MODE_WHOLE || request->wants_part)) {
            return true;
        }
    }
    return false;
}

static bool try_uniform(struct planner *planner, struct planned_node *node, struct mig_change *mig,
                        struct mig_devices each)
{
    struct dry_run run;

    if (mig_devices_equal(&each, &mig->before.cards[0]) ||
        !someone_waits_for(planner, each.whole ? MODE_WHOLE : MODE_MIG)) {
        return false;
    }
    mig->after = (struct mig_layout){.card_count = mig->before.card_count};
    for (int32_t i = 0; i < mig->after.card_count; i++) {
        mig->after.cards[i] = each;
    }
    if (dry_run_begin(&run, planner, node, gpu_pods_of(planner, node),
                      planner_top_priority(planner))) {
        return conclude(&run, mig, false);
    }
    dry_run_undo(&run);
    return false;
}

static bool someone_names_a_profile(struct planner *planner, const struct gpu_card *card)
{
    for (size_t i = 0; i < planner->queue.count; i++, planner->effort--) {
        struct mig_devices devices = {0};

        if (add_request(&devices, card, planner->queue.items[i]->request) && devices.whole == 0) {
            return true;
        }
    }
    return false;
}

/* The single strategy allows one profile on a node. The smallest that helps serves the most. */
static void propose_single(struct planner *planner, struct planned_node *node,
                           struct mig_change *mig)
{
    for (size_t i = 0; i < mig->card->profile_count; i++) {
        struct mig_devices each = {0};

        each.instances[i] = mig->card->profiles[i].maximum;
        if (mig->card->profiles[i].compute_slices == mig->card->compute_slices) {
            break; /* a whole card does as well, and only variants follow */
        }
        if (try_uniform(planner, node, mig, each)) {
            return;
        }
    }
    if (!try_uniform(planner, node, mig, (struct mig_devices){.whole = 1}) &&
        someone_names_a_profile(planner, mig->card)) {
        planner_note(SKIP_SINGLE_STRATEGY, node);
    }
}

static void propose_for(struct planner *planner, const struct drain_cost *drain)
{
    struct mig_change mig = {0};
    enum mig_reading reading = mig_node_read(drain->node->node, &mig);

    if (reading == MIG_UNKNOWN_CARD) {
        planner_note(SKIP_UNKNOWN_CARD, drain->node);
    } else if (reading == MIG_UNCLEAR_LAYOUT) {
        planner_note(SKIP_UNCLEAR_LAYOUT, drain->node);
    } else if (reading == MIG_READ && mig_node_is_mixed(drain->node->node)) {
        propose_mixed(planner, drain, &mig);
    } else if (reading == MIG_READ) {
        propose_single(planner, drain->node, &mig);
    }
}

void propose_layouts(struct planner *planner, bool idle_only)
{
    const struct drain_cost *drains = list_drain_costs(planner);

    for (size_t i = 0;
         i < planner->node_count && planner->queue.count > 0 && planner_goes_on(planner); i++) {
        bool is_idle = drains[i].is_partitioned && drains[i].gpu_pods == 0;

        if (is_idle == idle_only && planner_may_change(planner, drains[i].node)) {
            propose_for(planner, &drains[i]);
            arena_reset(&planner->scratch);
        }
    }
}
