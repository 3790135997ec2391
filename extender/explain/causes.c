/* What keeps a pod from running that no node's verdict shows. */
#include "policy/plan/claim_faults.h"
#include "policy/plan/kueue_pin.h"
#include "policy/plan/waiting.h"
#include "state.h"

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

/* A GPU that no node has is told by each node's verdict, unless it is misspelt. */
static struct cause find_fault_in_names(struct explain_state *state)
{
    struct arena *arena = &state->result->arena;
    const struct unknown_resource unknown = find_unknown_resource(state->snapshot, state->pod);

    if (unknown.meant) {
        return (struct cause){CAUSE_UNKNOWN_RESOURCE,
                              arena_printf(arena, "no node has %s, which may be a mistake for %s",
                                           unknown.name, unknown.meant)};
    }
    if (unknown.name && !gpu_request_for(state->request, unknown.name)) {
        return (struct cause){CAUSE_UNKNOWN_RESOURCE,
                              arena_printf(arena, "no node has %s", unknown.name)};
    }
    return (struct cause){0};
}

struct kueue_wait find_kueue_wait(struct arena *arena, const struct snapshot *snapshot,
                                  const struct pod *pod)
{
    const struct kueue_workload *workload =
        pod->queued ? snapshot_workload_of(snapshot, pod) : NULL;

    if (!workload) {
        return (struct kueue_wait){0};
    }
    const bool has_one_owner =
        workload->owner_kind && workload->owner_name && workload->pods.count <= 1;

    return (struct kueue_wait){
        arena_strdup(arena, workload->meta.name),
        arena_printf(arena, "%s %s/%s", has_one_owner ? workload->owner_kind : "Workload",
                     pod->namespace_name,
                     has_one_owner ? workload->owner_name : workload->meta.name),
        workload->queue_name ? arena_strdup(arena, workload->queue_name) : NULL,
        arena_strdup(arena, workload->message ? workload->message : ""), workload->state};
}

static struct cause find_pin(struct explain_state *state, const struct pod_info *info)
{
    struct arena *arena = &state->result->arena;
    const struct kueue_pin pin = find_kueue_pin(state->snapshot, info, arena);

    if (pin.kind == PIN_NONE) {
        return (struct cause){0};
    }
    state->result->pin = joined(arena, pin.cause, " ", pin.fix);
    return (struct cause){pin.kind == PIN_TO_NODE ? CAUSE_PINNED_TO_NODE : CAUSE_PINNED_TO_FLAVOR,
                          NULL};
}

/* What no wait would mend. */
static struct cause find_fault_in_spec(struct explain_state *state, const struct pod_info *info)
{
    struct cause cause = find_fault_in_claims(state);

    if (state->result->fitting > 0 || state->result->judged_by) {
        return cause;
    }
    cause = cause.kind != CAUSE_NONE ? cause : find_fault_in_names(state);
    return cause.kind != CAUSE_NONE ? cause : find_pin(state, info);
}

struct cause find_cause(struct explain_state *state, const struct pod_info *info)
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
    const struct cause in_spec = find_fault_in_spec(state, info);

    if (in_spec.kind != CAUSE_NONE || pod->created == NOT_YET_CREATED) {
        return in_spec;
    }
    if (pod->queued) {
        return (struct cause){.kind = CAUSE_QUEUED};
    }
    if (lacks_scheduler(state->snapshot, pod)) {
        return (struct cause){
            CAUSE_NO_SCHEDULER,
            arena_printf(arena, "no scheduler has tried it: check that one runs as %s",
                         pod->scheduler_name ? pod->scheduler_name : "default-scheduler")};
    }
    if (result->fitting == 0 && !result->judged_by && is_rollout_stuck(&state->fit)) {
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

void explanation_note_uncreated(struct explanation *explanation, size_t exist)
{
    if (explanation->cause.kind == CAUSE_NONE) {
        explanation->cause =
            (struct cause){.kind = CAUSE_NOT_CREATED,
                           .text = "its controller has not made all its pods, or it is suspended"};
    }
    explanation->counts.pods += exist;
    explanation->counts.fitting += exist;
    explanation->summary = summary_words(explanation);
}

void explanation_note_provisioning(struct explanation *explanation, const struct snapshot *snapshot,
                                   const struct provisioning *provisioning)
{
    struct arena *arena = &explanation->arena;
    const struct scale_up *scale_up = find_scale_up(provisioning, explanation->uid);
    const struct plugin_fault fault =
        find_plugin_fault(arena, snapshot, explanation->lacks_gpus ? provisioning->plugins : NULL);
    const enum cause_kind known = explanation->cause.kind;

    explanation->autoscaler_message = scale_up ? arena_strdup(arena, scale_up->message) : NULL;
    if (known != CAUSE_NONE && known != CAUSE_ROLLOUT_STUCK && known != CAUSE_NO_SCHEDULER) {
        return;
    }
    if (scale_up && scale_up->is_under_way) {
        explanation->cause =
            (struct cause){CAUSE_SCALING_UP, "an autoscaler is adding a node for it"};
    } else if (fault.message) {
        explanation->cause = (struct cause){
            CAUSE_NO_DEVICE_PLUGIN, arena_printf(arena, "%s, so %s", fault.message, fault.fix)};
    }
    explanation->summary = summary_words(explanation);
}
