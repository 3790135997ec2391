/* The steps of an explanation, in order. */
#include "policy/gpu/foreign.h"
#include "policy/model/allocator.h"
#include "policy/model/memory.h"
#include "policy/plan/right_size.h"
#include "policy/schedule/rejections.h"
#include "policy/schedule/unevaluated.h"
#include "state.h"

void note_unevaluated(struct explanation *result, const char *what)
{
    result->unevaluated[result->unevaluated_count++] = what;
}

static void list_unevaluated(struct explain_state *state, const struct selector *nodes)
{
    struct explanation *result = state->result;
    const struct pod *pod = state->pod;
    unsigned bits = unevaluated_for(state->snapshot, pod, state->request) |
                    (state->fit.has_met_unknown_devices ? BIT(UNEVALUATED_RESOURCE_CLAIMS) : 0);

    for (enum unevaluated what = 0; what < UNEVALUATED_FOREIGN_SCHEDULER; what++) {
        if (bits & BIT(what)) {
            note_unevaluated(result, unevaluated_text(what));
        }
    }
    if (bits & BIT(UNEVALUATED_FOREIGN_SCHEDULER)) {
        note_unevaluated(result, arena_printf(&result->arena, "the rules of its scheduler %s",
                                              pod->scheduler_name));
    }
    if (pod->is_gated && !pod->queued &&
        labels_get(&pod->traits->labels, KUEUE_PREFIX "queue-name")) {
        note_unevaluated(result, "its Workload in Kueue, whose flavor may add tolerations");
    }
    if (fit_doubts_other_pods(&state->fit)) {
        note_unevaluated(result, "other pods' anti-affinity that is too long, or needs labels of "
                                 "namespaces that were not read");
    }
    if (result->has_unread_preferences) {
        note_unevaluated(
            result,
            "preferences that are too long, or need labels of namespaces that were not read");
    }
    if (nodes && nodes->count > 0) {
        note_unevaluated(result, "the nodes that --selector leaves out");
    }
}

/* A pod's resource name cannot change, but a new pod gets a new choice. */
static void consider_recreating(const struct explain_state *state)
{
    if (labels_get(&state->pod->annotations, ANNOTATION_ADMISSION_ID)) {
        const struct sizing sizing = right_size(state->snapshot, state->pod);

        if (sizing.reason == SIZING_CHEAPEST) {
            state->result->recreate_as = arena_strdup(&state->result->arena, sizing.resource);
        }
    }
}

static void note_rejecting(struct explanation *result, const struct ranking *ranking)
{
    struct arena *arena = &result->arena;

    for (size_t i = 0; i < ranking->count && result->rejecting_count < EXPLAIN_BEST_NODES; i++) {
        const struct candidate *candidate = &ranking->candidates[i];
        const struct rejection_streak streak =
            rejections_of_like_pods(candidate->node, ranking->request, ranking->snapshot->now);

        if (streak.latest) {
            const char *message = streak.latest->rejection_message;

            result->rejecting[result->rejecting_count++] = (struct rejecting_node){
                .node = arena_strdup(arena, candidate->name),
                .reason = arena_strdup(arena, streak.latest->rejection_reason),
                .message = arena_strdup(arena, message ? message : ""),
                .pods = streak.count,
            };
        }
    }
}

static void rank_fitting(struct explanation *result, struct scheduler *scheduler,
                         const struct pod_info *info)
{
    const struct ranking ranking = scheduler_rank(scheduler, info);

    result->best_count = best_candidates(&ranking, result->best, EXPLAIN_BEST_NODES);
    result->has_unread_preferences = ranking.has_unread_preferences;
    note_rejecting(result, &ranking);
    free(ranking.candidates);
}

static bool is_same_verdict(const struct node_verdict *a, const struct node_verdict *b)
{
    return a->obstacles == b->obstacles && a->refusal == b->refusal;
}

static int compare_gaps(const struct node_verdict *a, const struct node_verdict *b)
{
    if (a->gap != b->gap) {
        return a->gap < b->gap ? -1 : 1;
    }
    return strcmp(a->node, b->node);
}

static int compare_verdicts(const void *left, const void *right)
{
    const struct node_verdict *a = left;
    const struct node_verdict *b = right;

    if (a->obstacles != b->obstacles) {
        return a->obstacles < b->obstacles ? -1 : 1;
    }
    return a->refusal != b->refusal ? (int)a->refusal - (int)b->refusal : compare_gaps(a, b);
}

static int compare_groups(const void *left, const void *right)
{
    return compare_gaps(((const struct verdict_group *)left)->nodes,
                        ((const struct verdict_group *)right)->nodes);
}

static void group_verdicts(struct explanation *result, struct node_verdict *verdicts)
{
    result->groups = ARENA_NEW(&result->arena, struct verdict_group, result->node_count);
    qsort(verdicts, result->node_count, sizeof *verdicts, compare_verdicts);
    for (size_t i = 0; i < result->node_count; i++) {
        if (i == 0 || !is_same_verdict(&verdicts[i - 1], &verdicts[i])) {
            result->groups[result->group_count++].nodes = &verdicts[i];
        }
        result->groups[result->group_count - 1].count++;
    }
    qsort(result->groups, result->group_count, sizeof *result->groups, compare_groups);
}

static void judge_nodes(struct explain_state *state, const struct scheduler *scheduler)
{
    struct explanation *result = state->result;
    const struct node_info *const *nodes = state->snapshot->nodes;
    struct node_verdict *verdicts =
        ARENA_NEW(&result->arena, struct node_verdict, scheduler->position_count);

    result->node_count = scheduler->position_count;
    for (size_t i = 0; i < result->node_count; i++) {
        verdicts[i] = judge_node(state, nodes[scheduler->positions[i]]);
        result->fitting += verdicts[i].obstacles == 0;
        arena_reset(&state->scratch);
    }
    if (result->fitting == 0 && !state->pod->node_name) {
        consider_recreating(state);
    }
    group_verdicts(result, verdicts);
}

static void describe(struct explain_state *state, const struct pod_info *info)
{
    struct explanation *result = state->result;
    struct arena *arena = &result->arena;
    const struct pod *pod = state->pod;

    result->pod = arena_printf(arena, "%s/%s", pod->namespace_name, pod->name);
    result->namespace_name = arena_strdup(arena, pod->namespace_name);
    result->is_new = pod->created == NOT_YET_CREATED;
    result->lacks_gpus = state->request->gpu_count > 0 && !cluster_offers_gpus(state->snapshot);
    result->uid = arena_strdup(arena, pod->uid);
    result->node = pod->node_name ? arena_strdup(arena, pod->node_name) : NULL;
    result->needs = needs_words(arena, pod, state->request);
    result->gated = pod->is_gated;
    result->is_unmanaged = pod_is_unmanaged(pod, state->request);
    result->kueue = find_kueue_wait(arena, state->snapshot, pod);
    if (!pod->node_name && pod->wait_reason && !pod->queued) {
        *(pod->is_gated ? &result->gates : &result->scheduler_message) =
            arena_strdup(arena, pod->wait_reason);
    }
    result->cause = find_cause(state, info);
    result->summary = summary_words(result);
}

void take_off_its_node(struct overlay *overlay, const struct pod_info *info)
{
    for (uint32_t i = 0; info->state != BINDING_WAITING && i < overlay->base->positions; i++) {
        FOR_EACH_POD(other, overlay->base->nodes[i]->pods) {
            if (other == info) {
                overlay_remove_pod(overlay, i, info);
            }
        }
    }
}

void explain_alone(struct explanation *explanation, const struct snapshot *snapshot,
                   const struct pod_info *info, const struct selector *nodes)
{
    struct overlay overlay;

    overlay_init(&overlay, snapshot);
    take_off_its_node(&overlay, info);

    struct scheduler scheduler = scheduler_among(&overlay, nodes);
    struct explain_state state = {explanation, info->pod, info->request, &overlay.snapshot,
                                  .fit = fit_begin(&overlay.snapshot, info)};

    explanation->judged_by = foreign_system_name(foreign_system_asked_by(info->pod));
    if (!explanation->judged_by) {
        judge_nodes(&state, &scheduler);
    }
    if (explanation->fitting > 0 && !request_has_only_unread_claims(info->request)) {
        rank_fitting(explanation, &scheduler, info);
    }
    list_unevaluated(&state, nodes);
    describe(&state, info);
    arena_free(&state.scratch);
    fit_end(&state.fit);
    free((void *)scheduler.positions);
    overlay_free(&overlay);
}

static bool has_path(const struct pod_info *info, const char *path)
{
    const char *namespace_name = info->request->traits->namespace_name;
    size_t length = strlen(namespace_name);

    return strncmp(path, namespace_name, length) == 0 && path[length] == '/' &&
           same_text(path + length + 1, info->name);
}

static const struct pod_info *find_rejected(const struct snapshot *snapshot, const char *path,
                                            struct pod_info *spare)
{
    FOR_EACH_NODE(node, snapshot) {
        for (size_t i = 0; node->rejections && i < node->rejections->count; i++) {
            const struct rejection *item = &node->rejections->items[i];

            *spare = (struct pod_info){&item->request, item->pod, item->pod->name,
                                       .state = BINDING_WAITING};
            if (has_path(spare, path)) {
                return spare;
            }
        }
    }
    return NULL;
}

const struct pod_info *find_pod_by_path(const struct snapshot *snapshot, const char *path,
                                        struct pod_info *spare)
{
    struct pod_list pods = snapshot_pods(snapshot);
    const struct pod_info *found = NULL;

    for (size_t i = 0; !found && i < pods.count; i++) {
        found = has_path(pods.items[i], path) ? pods.items[i] : NULL;
    }
    pod_list_free(&pods);
    return found ? found : find_rejected(snapshot, path, spare);
}

bool explanation_is_fine(const struct explanation *explanation)
{
    return explanation->cause.kind == CAUSE_NONE &&
           explanation->counts.fitting == explanation->counts.pods &&
           (explanation->node || (explanation->fitting > 0 && !explanation->gated) ||
            (explanation->judged_by && explanation->is_new));
}

void explanation_free(struct explanation *explanation)
{
    arena_free(&explanation->arena);
}
