/* Turns time-slicing on or off for a node: for waiting pods, or to relieve a crowded mode. */
#include "planner.h"
#include "policy/gpu/mig.h"

enum {
    DEFAULT_REPLICAS = 4,
    CROWDED_PERCENT = 80,
};

/* What the nodes in one mode have in common. */
struct mode_survey {
    int64_t used;   /* units */
    int64_t wanted; /* those of them whose pods want this mode, and did not merely land in it */
    int64_t allocatable;
    const struct node_info *example; /* the busiest */
    const struct planned_pod *user;  /* a pod that wants this mode */
};

struct survey {
    struct mode_survey whole;
    struct mode_survey sliced;
};

const struct pool *switchable_pool(const struct node_info *node)
{
    const struct labels *labels = &node->object->labels;
    const struct pool *pool = &node->pools[0];

    if (node->pool_count != 1 || node->has_devices || pool->partitioned || pool->is_vgpu ||
        pool->phantom || pool->inconsistent || pool->allocatable < pool->capacity ||
        !text_starts_with(pool->resource, NVIDIA_GPU) ||
        (!labels_get(labels, NVIDIA_GPU ".count") && !labels_get(labels, PLUGIN_CONFIG_LABEL))) {
        return NULL;
    }
    return pool->mode == MODE_WHOLE || pool->mode == MODE_TIME_SLICED ? pool : NULL;
}

static void survey_node(const struct planner *planner, struct mode_survey *mode,
                        const struct node_info *node)
{
    const struct pool *pool = &node->pools[0];

    mode->used += pool->used;
    mode->allocatable += pool->allocatable;
    if (!mode->example || pool->used > mode->example->pools[0].used) {
        mode->example = node;
    }
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        const struct planned_pod *pod = planned_pod_of(planner, info);
        const struct gpu_request *gpu = gpu_request_for(info->request, pool->resource);

        if (!gpu || gets_unwanted_part(pod, node)) {
            continue;
        }
        mode->wanted += gpu->units;
        if (!mode->user || strcmp(pod->pod->uid, mode->user->pod->uid) < 0) {
            mode->user = pod;
        }
    }
}

static struct survey take_survey(const struct planner *planner)
{
    struct survey survey = {0};

    for (size_t i = 0; i < planner->node_count; i++) {
        const struct node_info *node = planner->nodes[i]->node;
        const struct pool *pool = switchable_pool(node);

        if (pool && !node->object->cordoned) {
            survey_node(planner, pool->mode == MODE_WHOLE ? &survey.whole : &survey.sliced, node);
        }
    }
    return survey;
}

static int32_t percent_used(int64_t used, int64_t allocatable)
{
    return allocatable > 0 ? (int32_t)(100 * used / allocatable) : 100;
}

static bool config_does(const struct plugin_config *config, const struct sharing_change *sharing)
{
    if (sharing->replicas == 1) {
        return config->shared_count == 0;
    }
    return !config->uses_mps && config->renames == sharing->renames && config->shared_count == 1 &&
           same_text(config->shared[0].resource, NVIDIA_GPU) &&
           config->shared[0].replicas == sharing->replicas;
}

/* The key that a node in that state uses, else any that gives it. NULL if none is known. */
static const char *existing_key(const struct planner *planner, const struct node_info *example,
                                const struct sharing_change *sharing)
{
    const struct plugin_configs *plugins = planner->overlay.snapshot.plugins;

    if (example && labels_get(&example->object->labels, PLUGIN_CONFIG_LABEL) &&
        text_ends_with(example->pools[0].resource, SHARED_SUFFIX) == sharing->renames) {
        return labels_get(&example->object->labels, PLUGIN_CONFIG_LABEL);
    }
    for (size_t i = 0; plugins && i < plugins->count; i++) {
        if (config_does(&plugins->items[i], sharing)) {
            return plugins->items[i].key;
        }
    }
    return NULL;
}

/* The ways of switching a node, worked out once for a stage. */
struct switches {
    struct proposal share;
    struct proposal share_renamed;
    struct proposal stop;
};

static struct proposal option(struct planner *planner, const struct node_info *example,
                              int32_t replicas, bool renames)
{
    struct arena *arena = &planner->advice->arena;
    struct proposal proposal = {
        .kind = replicas > 1 ? PROPOSAL_SHARE : PROPOSAL_STOP_SHARING,
        .label.key = PLUGIN_CONFIG_LABEL,
        .sharing = {replicas, .renames = renames, .is_first = replicas > 1 && !example},
    };
    const char *key = existing_key(planner, example, &proposal.sharing);

    proposal.sharing.is_new = !key;
    if (key) {
        proposal.label.value = arena_strdup(arena, key);
    } else if (replicas == 1) {
        proposal.label.value = "slicewise-whole";
    } else {
        proposal.label.value =
            arena_printf(arena, "slicewise-%s-%d", renames ? "shared" : "time-slicing", replicas);
    }
    return proposal;
}

/* As on the cluster's shared nodes, else as in its device plugin configs. */
static int32_t usual_replicas(const struct planner *planner, const struct node_info *example)
{
    const struct plugin_configs *plugins = planner->overlay.snapshot.plugins;

    if (example && example->pools[0].replicas > 1) {
        return example->pools[0].replicas;
    }
    for (size_t i = 0; plugins && i < plugins->count; i++) {
        const struct plugin_config *config = &plugins->items[i];

        if (!config->uses_mps && config->shared_count == 1 &&
            same_text(config->shared[0].resource, NVIDIA_GPU)) {
            return config->shared[0].replicas;
        }
    }
    return DEFAULT_REPLICAS;
}

static struct switches list_switches(struct planner *planner, const struct survey *survey)
{
    const struct node_info *sliced = survey->sliced.example;
    int32_t replicas = usual_replicas(planner, sliced);

    return (struct switches){
        .share = option(planner, sliced, replicas, false),
        .share_renamed = option(planner, sliced, replicas, true),
        .stop = option(planner, survey->whole.example, 1, false),
    };
}

/* Its label may name a key that is gone, or one that it has not taken up yet. */
static bool has_key_for_whole(const struct plugin_configs *plugins, const struct node_info *node)
{
    const char *key = node ? labels_get(&node->object->labels, PLUGIN_CONFIG_LABEL) : NULL;

    for (size_t i = 0; plugins && i < plugins->count; i++) {
        if (same_text(plugins->items[i].key, key)) {
            return plugins->items[i].shared_count == 0;
        }
    }
    return false;
}

/* A key for whole cards may set other things too, so the one that such nodes use is the best. */
const struct proposal *list_plugin_keys(struct planner *planner, size_t *count)
{
    const struct plugin_configs *plugins = planner->overlay.snapshot.plugins;
    const size_t keys = plugins ? plugins->count : 0;
    struct proposal *proposals = ARENA_NEW(&planner->advice->arena, struct proposal, keys + 1);
    const struct node_info *example = take_survey(planner).whole.example;

    proposals[0] = option(planner, has_key_for_whole(plugins, example) ? example : NULL, 1, false);
    *count = plugins && !proposals[0].sharing.is_new;
    for (size_t i = 0; i < keys; i++) {
        const struct plugin_config *config = &plugins->items[i];
        const struct sharing_change sharing = {
            config->shared_count == 1 ? config->shared[0].replicas : 0, .renames = config->renames};

        if (config_does(config, &sharing)) {
            proposals[(*count)++] = (struct proposal){
                PROPOSAL_SHARE, .label = {PLUGIN_CONFIG_LABEL, config->key}, .sharing = sharing};
        }
    }
    return proposals;
}

static bool someone_waits_for(struct planner *planner, const struct sharing_change *sharing)
{
    const char *resource = sharing->renames ? NVIDIA_GPU SHARED_SUFFIX : NVIDIA_GPU;
    enum gpu_mode mode = sharing->replicas > 1 ? MODE_TIME_SLICED : MODE_WHOLE;

    for (size_t i = 0; i < planner->queue.count; i++, planner->effort--) {
        const struct pod_request *request = planner->queue.items[i]->request;

        if (gpu_request_for(request, resource) && (request->accept & MODE_BIT(mode)) &&
            (mode == MODE_WHOLE || sharing->renames || request->wants_part)) {
            return true;
        }
    }
    return false;
}

static bool are_all_replaceable(struct planner *planner, struct planned_pods pods)
{
    for (size_t i = 0; i < pods.count; i++) {
        const struct planned_pod *pod = pods.items[i];
        enum stay_reason reason = why_irreplaceable(planner, pod);

        if (reason != STAY_NONE) {
            planner_note_staying(planner, pod->home, pod->pod, reason, (struct eviction){0});
            return false;
        }
    }
    return true;
}

/* The switch has to serve a waiting pod or, if there is a `sample`, to suit another like it. */
static bool try_switch(struct planner *planner, struct planned_node *node,
                       const struct proposal *proposal, const struct planned_pod *sample)
{
    struct planned_pods pods = gpu_pods_of(planner, node);
    struct dry_run run;

    if (!are_all_replaceable(planner, pods)) {
        return false;
    }
    if (!dry_run_begin(&run, planner, node, pods, planner_top_priority(planner))) {
        return dry_run_end(&run, false, *proposal);
    }
    dry_run_reopen(&run, node_with_sharing(planner, run.original, proposal));
    bool helps = sample ? pod_fits(planner, sample, node->node) && dry_run_suits_served(&run)
                        : dry_run_helps(&run);
    return dry_run_end(&run, helps, *proposal);
}

static bool try_for_queue(struct planner *planner, struct planned_node *node,
                          const struct proposal *proposal)
{
    return someone_waits_for(planner, &proposal->sharing) &&
           try_switch(planner, node, proposal, NULL);
}

void propose_sharing(struct planner *planner, bool idle_only)
{
    struct survey survey = take_survey(planner);
    struct switches switches = list_switches(planner, &survey);
    const struct drain_cost *drains = list_drain_costs(planner);

    for (size_t i = 0;
         i < planner->node_count && planner->queue.count > 0 && planner_goes_on(planner); i++) {
        struct planned_node *node = drains[i].node;
        const struct pool *pool = switchable_pool(node->node);

        if (!pool || (pool->used == 0) != idle_only || !planner_may_change(planner, node)) {
            continue;
        }
        if (pool->mode == MODE_TIME_SLICED) {
            try_for_queue(planner, node, &switches.stop);
        } else if (!try_for_queue(planner, node, &switches.share)) {
            try_for_queue(planner, node, &switches.share_renamed);
        }
        arena_reset(&planner->scratch);
    }
}

/* Hands one idle node to the crowded mode. The other mode must stay uncrowded without it, or the
 * next run would advise handing it back. */
static bool relieve(struct planner *planner, const struct mode_survey *crowded,
                    const struct mode_survey *donor, struct proposal proposal)
{
    enum gpu_mode donor_mode = proposal.kind == PROPOSAL_SHARE ? MODE_WHOLE : MODE_TIME_SLICED;

    proposal.sharing.crowded_before = percent_used(crowded->used, crowded->allocatable);
    if (!crowded->user || percent_used(crowded->wanted, crowded->allocatable) < CROWDED_PERCENT) {
        return false;
    }
    for (size_t i = 0; i < planner->node_count && planner_goes_on(planner); i++) {
        struct planned_node *node = planner->nodes[i];
        const struct pool *pool = switchable_pool(node->node);

        if (!pool || pool->mode != donor_mode || pool->used > 0 ||
            percent_used(donor->used, donor->allocatable - pool->allocatable) >= CROWDED_PERCENT ||
            !planner_may_change(planner, node)) {
            continue;
        }
        int64_t gained = (int64_t)pool->devices * proposal.sharing.replicas;
        proposal.sharing.crowded_after = percent_used(crowded->used, crowded->allocatable + gained);
        if (try_switch(planner, node, &proposal, crowded->user)) {
            return true;
        }
        arena_reset(&planner->scratch);
    }
    return false;
}

/* Crowding is no reason to undo, on one node, what a waiting pod has just asked of another. */
static bool has_switched_a_node(const struct advice *advice)
{
    for (size_t i = 0; i < advice->proposal_count; i++) {
        if (advice->proposals[i].sharing.replicas > 0) {
            return true;
        }
    }
    return false;
}

void propose_relief_of_crowding(struct planner *planner)
{
    if (planner->options->namespace_name || has_switched_a_node(planner->advice)) {
        return;
    }
    struct survey survey = take_survey(planner);
    struct switches switches = list_switches(planner, &survey);
    const struct planned_pod *sharer = survey.sliced.user;
    bool renames = sharer && gpu_request_for(sharer->request, NVIDIA_GPU SHARED_SUFFIX);

    if (!relieve(planner, &survey.sliced, &survey.whole,
                 renames ? switches.share_renamed : switches.share)) {
        relieve(planner, &survey.whole, &survey.sliced, switches.stop);
    }
}
