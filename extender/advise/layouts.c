/* New MIG layouts. Nothing shows which card a pod is on, so every GPU pod of the node has to go. */
#include "kube/decode.h"
#include "mig_node.h"
#include "planner.h"
#include "policy/mig.h"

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
    planner->out_of_memory |= !name;
    return (struct label){MIG_CONFIG_LABEL, name};
}

/* Ends a rehearsal that has begun, and keeps it if the layout helps. */
static bool conclude(struct rehearsal *rehearsal, const struct mig_change *mig, bool is_mixed)
{
    struct planner *planner = rehearsal->planner;
    struct proposal proposal = {
        .kind = PROPOSAL_MIG_LAYOUT,
        .label = layout_label(planner, mig),
        .mig = *mig,
    };
    const struct node_object *changed =
        node_with_layout(planner, &rehearsal->original, &proposal, is_mixed);
    bool helps = changed && rehearsal_reopen(rehearsal, changed) && rehearsal_helps(rehearsal);

    node_release(changed);
    if (helps) {
        rehearsal_keep(rehearsal, proposal);
    } else {
        rehearsal_undo(rehearsal);
    }
    return helps;
}

static bool add_demand(struct mig_devices *devices, const struct gpu_card *card,
                       const struct demand *demand)
{
    for (size_t i = 0; i < demand->gpu_count; i++) {
        if (!mig_devices_add(devices, card, demand->gpus[i].resource, demand->gpus[i].units)) {
            return false;
        }
    }
    return true;
}

/* The pod would fit if the node had plenty of each device that it names. */
static bool could_run(struct planner *planner, const struct pod_entry *pod, struct node node,
                      const struct gpu_card *card)
{
    const struct demand *demand = &pod->demand;
    struct pool pools[MAX_GPU_REQUESTS];

    for (size_t i = 0; i < demand->gpu_count; i++) {
        const struct pool *existing = node_pool(&node, demand->gpus[i].resource);
        struct mig_profile profile = {.gigabytes = card->gigabytes};
        bool is_instance = mig_resource_parse(demand->gpus[i].resource, &profile);

        pools[i] = (struct pool){
            .resource = demand->gpus[i].resource,
            .mode = is_instance ? MODE_MIG : MODE_WHOLE,
            .allocatable = MAX_UNITS,
            .device_memory = existing ? existing->device_memory : mig_profile_memory(&profile),
        };
    }
    node.pool_count = demand->gpu_count;
    memcpy(node.pools, pools, demand->gpu_count * sizeof *pools);
    return pod_fits(planner, pod, &node);
}

/* Adds waiting pods to `wanted` in their order, while the node and its cards can hold them. `node`
 * carries the load that stays. Fails if it can add none. */
static bool plan_mixed(struct planner *planner, struct node node, struct mig_devices wanted,
                       struct mig_change *mig)
{
    size_t added = 0;
    size_t misses = 0;

    for (size_t i = 0; i < planner->queue.count && misses < MOST_MISSES; i++) {
        const struct pod_entry *pod = planner->queue.items[i];
        struct mig_devices more = wanted;

        planner->effort--;
        if (!planner_helps(planner, pod) || !add_demand(&more, mig->card, &pod->demand) ||
            !could_run(planner, pod, node, mig->card)) {
            continue;
        }
        planner->effort -= PACKING_EFFORT;
        if (mig_pack(mig->card, mig->before.card_count, &more, &mig->after)) {
            wanted = more;
            node_charge(&node, &pod->demand);
            added++;
        } else {
            misses += added > 0;
        }
    }
    return added > 0 && mig_rearrange(mig->card, &mig->before, &wanted, &mig->after);
}

/* With `keeps_room` the layout has room for all the node's pods. Without, it has room only for
 * those that no other node is sure to take. */
static bool try_mixed(struct planner *planner, struct node_entry *node, struct mig_change *mig,
                      bool keeps_room)
{
    struct pod_list pods = gpu_pods_of(planner, node);
    struct mig_devices wanted = {0};
    struct rehearsal rehearsal;

    if (rehearsal_begin(&rehearsal, planner, node, pods, planner_top_priority(planner))) {
        struct node load = node->node;

        for (size_t i = 0; i < pods.count; i++) {
            if (keeps_room || !pods.items[i]->home ||
                (pods.items[i]->pod->features & UNCHECKED_FEATURES)) {
                add_demand(&wanted, mig->card, &pods.items[i]->demand);
                node_charge(&load, &pods.items[i]->demand);
            }
        }
        if (plan_mixed(planner, load, wanted, mig) &&
            memcmp(&mig->before, &mig->after, sizeof mig->after) != 0) {
            return conclude(&rehearsal, mig, true);
        }
    }
    rehearsal_undo(&rehearsal);
    return false;
}

/* Evictions are dear to simulate, so first see whether even an empty node would help. */
static void propose_mixed(struct planner *planner, const struct site *site, struct mig_change *mig)
{
    struct node empty = site->node->node;

    node_seat(&empty, NULL);
    if (plan_mixed(planner, empty, (struct mig_devices){0}, mig) &&
        !try_mixed(planner, site->node, mig, true) && site->gpu_pods > 0) {
        try_mixed(planner, site->node, mig, false);
    }
}

static bool someone_waits_for(struct planner *planner, enum gpu_mode mode)
{
    for (size_t i = 0; i < planner->queue.count; i++, planner->effort--) {
        const struct demand *demand = &planner->queue.items[i]->demand;

        if (demand_request(demand, NVIDIA_GPU) && (demand->accept & MODE_BIT(mode)) &&
            (mode == MODE_WHOLE || demand->wants_part)) {
            return true;
        }
    }
    return false;
}

static bool try_uniform(struct planner *planner, struct node_entry *node, struct mig_change *mig,
                        struct mig_devices each)
{
    struct rehearsal rehearsal;

    if (mig_devices_equal(&each, &mig->before.cards[0]) ||
        !someone_waits_for(planner, each.whole ? MODE_WHOLE : MODE_MIG)) {
        return false;
    }
    mig->after = (struct mig_layout){.card_count = mig->before.card_count};
    for (int32_t i = 0; i < mig->after.card_count; i++) {
        mig->after.cards[i] = each;
    }
    if (rehearsal_begin(&rehearsal, planner, node, gpu_pods_of(planner, node),
                        planner_top_priority(planner))) {
        return conclude(&rehearsal, mig, false);
    }
    rehearsal_undo(&rehearsal);
    return false;
}

static bool someone_names_a_profile(struct planner *planner, const struct gpu_card *card)
{
    for (size_t i = 0; i < planner->queue.count; i++, planner->effort--) {
        struct mig_devices devices = {0};

        if (add_demand(&devices, card, &planner->queue.items[i]->demand) && devices.whole == 0) {
            return true;
        }
    }
    return false;
}

/* The single strategy allows one profile on a node. The smallest that helps serves the most. */
static void propose_single(struct planner *planner, struct node_entry *node, struct mig_change *mig)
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
        planner_note(planner, OBSTACLE_SINGLE_STRATEGY, node);
    }
}

static void propose_for(struct planner *planner, const struct site *site)
{
    struct mig_change mig = {0};
    enum mig_reading reading = mig_node_read(&site->node->node, &mig);

    if (reading == MIG_UNKNOWN_CARD) {
        planner_note(planner, OBSTACLE_UNKNOWN_CARD, site->node);
    } else if (reading == MIG_UNCLEAR_LAYOUT) {
        planner_note(planner, OBSTACLE_UNCLEAR_LAYOUT, site->node);
    } else if (reading == MIG_READ && mig_node_is_mixed(&site->node->node)) {
        propose_mixed(planner, site, &mig);
    } else if (reading == MIG_READ) {
        propose_single(planner, site->node, &mig);
    }
}

void propose_layouts(struct planner *planner, bool idle_only)
{
    const struct site *sites = list_sites(planner);

    for (size_t i = 0;
         sites && i < planner->node_count && planner->queue.count > 0 && planner_goes_on(planner);
         i++) {
        bool is_idle = sites[i].is_partitioned && sites[i].gpu_pods == 0;

        if (is_idle == idle_only && planner_may_change(planner, sites[i].node)) {
            propose_for(planner, &sites[i]);
            arena_reset(&planner->scratch);
        }
    }
}
