/* The preempt verb. kube-scheduler's dry run never calls filter, so without this it would evict
 * pods from nodes that we then refuse. */
#include "base/counted.h"
#include "call.h"
#include "policy/model/memory.h"
#include "policy/plan/preemption.h"
#include "refused.h"

/* With NULL, none is left. */
static void leave_only(struct decision *decision, const struct candidate *kept)
{
    for (size_t i = 0; i < decision->count; i++) {
        struct candidate *candidate = &decision->candidates[i];

        if (candidate != kept && candidate->refusal == REFUSAL_NONE) {
            candidate->refusal = REFUSAL_NOT_CHOSEN;
            decision->passed--;
        }
    }
}

/* kube-scheduler can try a preemptor again before it has seen the victims go, and would then evict
 * on a second node. */
static void keep_to_nominated_node(struct decision *decision)
{
    for (size_t i = 0; i < decision->count; i++) {
        const struct candidate *candidate = &decision->candidates[i];

        if (candidate->refusal == REFUSAL_NONE && decision->victims[i].budget_violations == 0 &&
            same_text(candidate->name, decision->pod->nominated_node)) {
            leave_only(decision, candidate);
        }
    }
}

static void name_victims(struct arena *arena, struct victims *victims, struct pod_list pods)
{
    victims->uids = (struct names){ARENA_NEW(arena, const char *, pods.count), 0};
    FOR_EACH_POD(info, pods) {
        victims->uids.items[victims->uids.count++] = arena_strdup(arena, info->pod->uid);
    }
}

/* Other victims than kube-scheduler's might have a budget, so those must be known. */
static struct harm lessen_harm(struct preemptor *preemptor, const struct node_info *node,
                               struct victims *victims, struct arena *arena)
{
    struct pod_list known = {0};

    FOR_EACH_POD(info, node ? node->pods : known) {
        if (info->pod && names_contain(&victims->uids, info->pod->uid)) {
            pod_list_add(&known, info);
        }
    }
    const bool are_all_known = node && known.count == victims->uids.count;

    if (are_all_known && preemptor->budgets->known && spare_gangs_on(preemptor, node, &known)) {
        name_victims(arena, victims, known);
    }
    struct harm harm = harm_of(preemptor, known, victims->budget_violations);

    harm.has_unseen_victim |= !are_all_known;
    pod_list_free(&known);
    return harm;
}

/* kube-scheduler counts victims, and not the pods that stop working with them. */
static void spare_gangs(const struct call *call)
{
    struct decision *decision = call->decision;
    const struct store *store = call->attempts->store;
    struct harm *harms = NEW(struct harm, decision->count + 1);
    struct budgets budgets = snapshot_budgets(store_view(store));
    struct preemptor preemptor = preemptor_begin(store_view(store), call->info, &budgets);

    for (size_t i = 0; i < decision->count; i++) {
        const struct candidate *candidate = &decision->candidates[i];

        if (candidate->refusal == REFUSAL_NONE) {
            harms[i] = lessen_harm(&preemptor, store_node_named(store, candidate->name),
                                   &decision->victims[i], decision->arena);
        }
    }
    preemptor_end(&preemptor);
    budgets_free(&budgets);

    bool *is_spared = find_gangs_to_spare(harms, decision->count);

    for (size_t i = 0; i < decision->count; i++) {
        if (is_spared[i]) {
            decision->candidates[i].refusal = REFUSAL_NOT_CHOSEN;
            decision->passed--;
        }
    }
    free(is_spared);
    free(harms);
}

static void judge_without_victims(struct call *call)
{
    struct decision *decision = call->decision;

    for (size_t i = 0; call->info->request->gpu_count > 0 && i < decision->count; i++) {
        struct candidate *candidate = &decision->candidates[i];

        if (candidate->node) {
            candidate->node = node_without_victims(candidate->node, &decision->victims[i]);
        }
    }
    free(call_filter(call).candidates);
}

/* Preempt follows filter in the same attempt, unless kube-scheduler found no node to offer. */
static bool continue_attempt(struct attempts *attempts, struct attempt *attempt)
{
    if (attempt->phase == PHASE_ASSUMED && attempt->answer.has_other_nodes) {
        attempt_note_turned_down(attempts, attempt, true);
        attempt_fail(attempts, attempt, attempt->pod->nominated_node);
        return true;
    }
    if (attempt->phase != PHASE_REFUSED || attempt->answer.has_other_nodes) {
        attempt_forget_answer(attempt);
    }
    return false;
}

void decide_preempt(struct attempts *attempts, struct decision *decision, bool has_room_elsewhere)
{
    struct attempt *earlier = attempt_find(attempts, decision->pod->uid);

    /* Nobody need be evicted for a pod that we kept free nodes from. */
    if (earlier && continue_attempt(attempts, earlier)) {
        decision->passed = decision->count;
        leave_only(decision, NULL);
        return;
    }
    struct call call = call_begin(attempts, decision);

    judge_without_victims(&call);
    if (has_room_elsewhere) {
        leave_only(decision, NULL);
    }
    if (call.info->request->gpu_count > 0) {
        keep_to_nominated_node(decision);
        spare_gangs(&call);

        /* The next pod's call can overtake the event of this nomination. */
        decision->favourite = find_only_pass(decision);
    }
    struct answer *answer = call.attempt ? &call.attempt->answer : &(struct answer){0};
    const bool is_vetoed = decision->passed == 0 && decision->count > 0;

    if (is_vetoed && call.attempt) {
        counted_release(answer->vetoes);
        answer->vetoes = vetoes_new(decision);
    }
    answer->is_sample &= is_vetoed; /* else kube-scheduler nominates a node itself */
    call_end(&call, is_vetoed || answer->offered ? PHASE_REFUSED : PHASE_OFFERED,
             decision->favourite ? decision->favourite->name : decision->pod->nominated_node);
}
