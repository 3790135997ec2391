/* Changes that rebalance makes to a node itself: one label, to a value that the GPU Operator
 * already knows. Each such value is tried, and the one that serves the most pods wins. */
#include "mig_node.h"
#include "planner.h"

struct trial {
    struct planner *planner;
    struct planned_node *node;
    struct proposal best;
    size_t most_served; /* 0 while there is no best */
    int64_t wanted_devices;
};

static bool has_like_pool(const struct node_info *node, const struct node_info *example,
                          const struct pool *kind)
{
    const struct pool *pool = node_pool(node, kind->resource);

    return pool && pool->allocatable > 0 && pool->mode == kind->mode &&
           same_text(node->model, example->model) &&
           (kind->mode != MODE_MIG || text_starts_with(kind->resource, NVIDIA_MIG_PREFIX) ||
            pool->unit_share == kind->unit_share);
}

static bool is_offered(struct planner *planner, const struct node_info *example,
                       const struct pool *kind)
{
    for (size_t i = 0; i < planner->node_count; i++, planner->effort--) {
        const struct node_info *node = planner->nodes[i]->node;

        if (node->is_in_service && has_like_pool(node, example, kind)) {
            return true;
        }
    }
    return false;
}

/* It runs on this node's, or has no node and could use them. */
static bool uses(const struct planned_pod *pod, const struct node_info *node,
                 const struct pool *kind)
{
    const struct gpu_request *gpu = gpu_request_for(pod->request, kind->resource);

    if (!gpu || pod->pod->node_name) {
        return gpu && same_text(pod->pod->node_name, node->object->name);
    }
    return !pod->home && gpu->units <= kind->allocatable &&
           (pod->request->accept & MODE_BIT(kind->mode)) && !gets_unwanted_part(pod, node) &&
           constraints_allow(pod->pod->constraints, node->object);
}

static bool takes_last_of_a_kind(const struct dry_run *run)
{
    struct planner *planner = run->planner;
    const struct node_info *before = run->original;

    for (const struct pool *kind = before->pools; kind < before->pools + before->pool_count;
         kind++) {
        const bool is_lost = !is_offered(planner, before, kind);

        for (size_t i = 0; is_lost && i < planner->pod_count; i++, planner->effort--) {
            if (uses(&planner->pods[i], before, kind)) {
                planner_note(SKIP_LAST_OF_KIND, run->node);
                return true;
            }
        }
    }
    return false;
}

/* Turning MIG on or off resets a card. Nothing shows which of a node's cards are whole now. */
static bool may_reboot_under_pods(const struct dry_run *run, const struct mig_change *mig)
{
    const int32_t whole = mig_layout_total(&mig->after).whole;
    const bool keeps_modes = whole == mig_layout_total(&mig->before).whole &&
                             (whole == 0 || whole == mig->after.card_count);

    if (keeps_modes || run->node->node->non_daemon_pods == 0 ||
        !mig_manager_may_reboot(run->planner->rebalance->mig_configs, run->node->name)) {
        return false;
    }
    planner_note(SKIP_MAY_REBOOT, run->node);
    return true;
}

static bool may_move_all(struct planner *planner, struct planned_pods pods)
{
    for (size_t i = 0; i < pods.count; i++) {
        const struct planned_pod *pod = pods.items[i];
        const struct eviction_context context =
            context_for(planner, pod->pod, planner->draft.pod->pod->priority);
        const struct eviction eviction = eviction_of(&context, pod->pod);
        const enum stay_reason reason = why_it_stays(planner, pod, &eviction);

        if (reason != STAY_NONE) {
            planner_note_staying(planner, pod->home, pod->pod, reason, eviction);
            return false;
        }
    }
    return (int64_t)pods.count <= planner->options->most_moves;
}

static bool is_wanted(const struct planner *planner, const struct planned_pod *pod)
{
    return is_due(planner, pod) && !is_passed_over(planner, pod);
}

/* Any waiting pod may land there afterwards, so all of them are tried. False if none is due. */
static bool begin_draft(struct planner *planner)
{
    planner->draft.pod = NULL;
    for (size_t i = 0; i < planner->queue.count; i++, planner->effort--) {
        struct planned_pod *pod = planner->queue.items[i];

        pod->served_in = planner->draft.serial;
        planner->draft.pod =
            !planner->draft.pod && is_wanted(planner, pod) ? pod : planner->draft.pod;
    }
    return planner->draft.pod != NULL;
}

/* Returns how many pods it serves, or 0 if it must not be made. Either way the run has begun. */
static size_t try_change(struct dry_run *run, struct trial *trial, const struct proposal *proposal)
{
    struct planner *planner = trial->planner;
    const struct planned_pod *first = NULL;

    if (!dry_run_begin(run, planner, trial->node, gpu_pods_of(planner, trial->node),
                       planner->draft.pod->pod->priority) ||
        !dry_run_places_all(run) || may_reboot_under_pods(run, &proposal->mig)) {
        return 0;
    }
    dry_run_reopen(run, proposal->changed);
    for (size_t i = 0; !first && i < run->served.count; i++) {
        first = is_wanted(planner, run->served.items[i]) ? run->served.items[i] : NULL;
    }
    return first && dry_run_helps(run) && !takes_last_of_a_kind(run) ? run->served.count : 0;
}

static int64_t count_devices(const struct node *node)
{
    int64_t count = 0;

    for (size_t i = 0; i < node->resource_count; i++) {
        count +=
            is_nvidia_resource(node->resources[i].resource) ? node->resources[i].allocatable : 0;
    }
    return count;
}

/* The devices of the kind that each served pod asks for, summed over the pods. More replicas of a
 * shared card add nothing to it. */
static int64_t count_wanted_devices(const struct dry_run *run, const struct proposal *proposal)
{
    int64_t count = 0;

    for (size_t i = 0; proposal->kind == PROPOSAL_MIG_LAYOUT && i < run->served.count; i++) {
        const struct pod *pod = run->served.items[i]->pod;

        for (size_t k = 0; k < pod->request_count; k++) {
            count += node_units_of(proposal->changed, pod->requests[k].resource);
        }
    }
    return count;
}

/* Among equals, it leaves room for more such pods. After that, fewer devices are larger ones. */
static bool is_better(const struct trial *trial, const struct proposal *proposal, size_t served,
                      int64_t wanted_devices)
{
    if (served == 0 || served != trial->most_served) {
        return served > trial->most_served;
    }
    return wanted_devices != trial->wanted_devices
               ? wanted_devices > trial->wanted_devices
               : count_devices(proposal->changed) < count_devices(trial->best.changed);
}

/* A change that advertised the same devices could not be seen to end. */
static void consider(struct trial *trial, const struct proposal *proposal)
{
    const struct plan *only = trial->planner->rebalance->only;
    struct dry_run run;

    if ((only && !same_text(only->proposals[0].label.value, proposal->label.value)) ||
        offers_same_gpus(trial->node->node->object, proposal->changed)) {
        return;
    }
    const size_t served = try_change(&run, trial, proposal);
    const int64_t wanted_devices = served > 0 ? count_wanted_devices(&run, proposal) : 0;

    dry_run_undo(&run);
    if (is_better(trial, proposal, served, wanted_devices)) {
        trial->wanted_devices = wanted_devices;
        trial->best = *proposal;
        trial->most_served = served;
    }
}

static bool is_one_profile(const struct mig_layout *layout)
{
    const struct mig_devices total = mig_layout_total(layout);
    int kinds = total.whole > 0;

    for (size_t i = 0; i < MIG_MAX_PROFILES; i++) {
        kinds += total.instances[i] > 0;
    }
    return kinds == 1;
}

/* Without a layout's label, there would be nothing to restore. */
static void consider_layouts(struct trial *trial)
{
    const struct node_info *node = trial->node->node;
    const char *present = labels_get(&node->object->labels, MIG_CONFIG_LABEL);
    const struct mig_config_map *map =
        mig_config_map_for(trial->planner->rebalance->mig_configs, trial->node->name);
    const bool is_mixed = mig_node_is_mixed(node);
    struct proposal proposal = {.kind = PROPOSAL_MIG_LAYOUT};
    struct mig_change *mig = &proposal.mig;

    if (!present || !map || mig_node_read(node, mig) != MIG_READ ||
        same_text(labels_get(&node->object->labels, NVIDIA_PREFIX "mig.strategy"), "none")) {
        return;
    }
    for (size_t i = 0; i < map->layout_count; i++) {
        const struct named_layout *named = &map->layouts[i];

        if (!same_text(named->name, present) &&
            named_layout_apply(named, mig->card, mig->before.card_count, &mig->after) &&
            (is_mixed || is_one_profile(&mig->after))) {
            proposal.label = (struct label){
                MIG_CONFIG_LABEL, arena_strdup(&trial->planner->advice->arena, named->name)};
            proposal.changed =
                node_with_layout(trial->planner, trial->node->node, &proposal, is_mixed);
            consider(trial, &proposal);
        }
    }
}

static void consider_keys(struct trial *trial, const struct proposal *keys, size_t count)
{
    for (size_t i = 0; i < count && switchable_pool(trial->node->node); i++) {
        struct proposal proposal = keys[i];

        proposal.changed = node_with_sharing(trial->planner, trial->node->node, &proposal);
        consider(trial, &proposal);
    }
}

static void keep_best(struct trial *trial)
{
    struct planner *planner = trial->planner;
    struct dry_run run;
    const bool helps = try_change(&run, trial, &trial->best) > 0;

    for (size_t i = run.served.count; i > 0; i--) {
        if (is_wanted(planner, run.served.items[i - 1])) {
            planner->draft.pod = run.served.items[i - 1];
        }
    }
    dry_run_end(&run, helps, trial->best);
}

static bool may_reconfigure(struct planner *planner, struct planned_node *node)
{
    const struct rebalance_options *options = planner->rebalance;

    if (!selector_matches(options->reconfigurable, &node->node->object->labels, node->name) ||
        node->node->has_devices || !node->node->is_in_service || node->node->mig_failed ||
        node->node->refusal != REFUSAL_NONE || !planner_may_change(planner, node) ||
        (options->only && !same_text(options->only->proposals[0].node, node->name))) {
        return false;
    }
    if (names_contain(&options->changed_nodes, node->name)) {
        planner_note(SKIP_CHANGED_RECENTLY, node);
        return false;
    }
    return begin_draft(planner) && may_move_all(planner, gpu_pods_of(planner, node));
}

void propose_reconfigurations(struct planner *planner, bool idle_only)
{
    if (!planner->rebalance->reconfigurable || planner->queue.count == 0) {
        return;
    }
    const struct drain_cost *drains = list_drain_costs(planner);
    size_t key_count = 0;
    const struct proposal *keys = list_plugin_keys(planner, &key_count);

    for (size_t i = 0; i < planner->node_count && planner_goes_on(planner); i++) {
        struct trial trial = {planner, .node = drains[i].node};

        if ((drains[i].gpu_pods == 0) == idle_only && may_reconfigure(planner, trial.node)) {
            consider_layouts(&trial);
            consider_keys(&trial, keys, key_count);
        }
        if (trial.most_served > 0) {
            keep_best(&trial);
        }
        arena_reset(&planner->scratch);
    }
    /* No later draft is for all the waiting pods. */
    draft_commit(planner);
}
