/* The steps of an explanation, in order. */
#include "policy/model/allocator.h"
#include "policy/model/memory.h"
#include "policy/plan/claim_faults.h"
#include "policy/plan/right_size.h"
#include "policy/plan/waiting.h"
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
        if (state->request->gpu_count > 0) {
            state->largest_card = largest_card_for(state->snapshot, state->request);
        }
        for (size_t i = 0; i < result->node_count; i++) {
            find_remedies(state, nodes[scheduler->positions[i]], &verdicts[i]);
            arena_reset(&state->scratch);
        }
        consider_recreating(state);
    }
    group_verdicts(result, verdicts);
}

static struct cause find_fault_in_claims(struct explain_state *state)
{
    static const struct cause causes[CLAIM_PROBLEM_COUNT] = {
        [CLAIM_IS_MISSING] = {CAUSE_MISSING_CLAIM, "does not exist"},
        [CLAIM_IS_TERMINATING] = {CAUSE_UNUSABLE_CLAIM, "is being deleted"},
        [CLAIM_IS_TAKEN] = {CAUSE_UNUSABLE_CLAIM, "is ReadWriteOncePod, and another pod uses it"},
        [CLAIM_HAS_CHANGED] = {CAUSE_UNUSABLE_CLAIM, "has changed"},
        [CLAIM_IS_NOT_MADE] = {CAUSE_MISSING_CLAIM,
                               "has given it no claim yet: see its events, and the quota"},
    };
    struct arena *arena = &state->result->arena;
    const struct claim_fault fault = find_claim_fault(state->snapshot, state->pod);

    if (fault.problem != CLAIM_IS_SOUND) {
        return (struct cause){causes[fault.problem].kind,
                              arena_printf(arena, "its %s %s %s", fault.kind, fault.name,
                                           causes[fault.problem].text)};
    }
    const struct node_info *node = find_failing_selector(&state->fit);
    if (!node) {
        return (struct cause){0};
    }
    return (struct cause){CAUSE_FAILING_SELECTOR,
                          arena_printf(arena,
                                       "kube-scheduler gives up on it: its claims select by an "
                                       "attribute that a device of node %s lacks",
                                       node->object->name)};
}

static struct cause find_cause(struct explain_state *state, const struct pod_info *info)
{
    struct explanation *result = state->result;
    struct arena *arena = &result->arena;
    const struct pod *pod = state->pod;

    if (pod->rejection_reason) {
        return (struct cause){CAUSE_KUBELET_REJECTED,
                              joined(arena, pod->rejection_message ? pod->rejection_message : "",
                                     "; reason ", arena_strdup(arena, pod->rejection_reason))};
    }
    if (info->state != BINDING_WAITING) {
        return (struct cause){0};
    }
    const struct cause of_claims = find_fault_in_claims(state);
    if (of_claims.kind != CAUSE_NONE || pod->created == NOT_YET_CREATED) {
        return of_claims;
    }
    if (lacks_scheduler(state->snapshot, pod)) {
        return (struct cause){
            CAUSE_NO_SCHEDULER,
            arena_printf(arena, "no scheduler has tried it: check that one runs as %s",
                         pod->scheduler_name ? pod->scheduler_name : "default-scheduler")};
    }
    if (result->fitting == 0 && is_rollout_stuck(&state->fit)) {
        return (struct cause){CAUSE_ROLLOUT_STUCK,
                              "the rollout is stuck, as the old pods keep their room until it is "
                              "ready: raise maxUnavailable, or use the strategy Recreate"};
    }
    if (result->fitting > 0 && result->scheduler_message) {
        return (struct cause){CAUSE_UNSCHEDULABLE, arena_printf(arena, "its scheduler says: %s",
                                                                result->scheduler_message)};
    }
    return (struct cause){0};
}

static void describe(struct explain_state *state, const struct pod_info *info)
{
    struct explanation *result = state->result;
    struct arena *arena = &result->arena;
    const struct pod *pod = state->pod;

    result->pod = arena_printf(arena, "%s/%s", pod->namespace_name, pod->name);
    result->uid = arena_strdup(arena, pod->uid);
    result->node = pod->node_name ? arena_strdup(arena, pod->node_name) : NULL;
    result->needs = needs_words(arena, pod, state->request);
    result->gated = pod->is_gated;
    result->is_unmanaged = pod_is_unmanaged(pod, state->request);
    if (!pod->node_name && pod->wait_reason) {
        *(pod->is_gated ? &result->gates : &result->scheduler_message) =
            arena_strdup(arena, pod->wait_reason);
    }
    result->cause = find_cause(state, info);
    for (size_t i = 0; i < result->suggestion_count; i++) {
        result->suggestions[i].text = suggestion_words(arena, &result->suggestions[i]);
    }
    result->summary = summary_words(result);
}

struct scheduler scheduler_among(struct overlay *overlay, const struct selector *nodes)
{
    uint32_t *positions = NEW(uint32_t, overlay->snapshot.positions);
    struct scheduler scheduler = {overlay, .positions = positions};

    FOR_EACH_NODE(node, &overlay->snapshot) {
        if (!nodes || selector_matches(nodes, &node->object->labels, node->object->name)) {
            positions[scheduler.position_count++] = node->position;
        }
    }
    return scheduler;
}

static void take_off_its_node(struct overlay *overlay, const struct pod_info *info)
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

    judge_nodes(&state, &scheduler);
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

void explanation_note_uncreated(struct explanation *explanation, size_t exist)
{
    if (explanation->cause.kind == CAUSE_NONE) {
        explanation->cause = (struct cause){
            CAUSE_NOT_CREATED, "its controller has not made all its pods, or it is suspended"};
    }
    explanation->counts.pods += exist;
    explanation->counts.fitting += exist;
    explanation->summary = summary_words(explanation);
}

bool explanation_is_fine(const struct explanation *explanation)
{
    return explanation->cause.kind == CAUSE_NONE &&
           explanation->counts.fitting == explanation->counts.pods &&
           (explanation->node || (explanation->fitting > 0 && !explanation->gated));
}

void explanation_free(struct explanation *explanation)
{
    arena_free(&explanation->arena);
}
