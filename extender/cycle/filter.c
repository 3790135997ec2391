/* The filter verb. An extender is never told which node won, and a limit must not rest on a guess.
 * So a pod that may get a shared GPU is left only one node. */
#include "base/counted.h"
#include "call.h"
#include "journal_notes.h"
#include "policy/gpu/foreign.h"
#include "policy/model/workload.h"
#include "policy/schedule/scheduler.h"

enum {
    /* kube-scheduler scores every node that we pass. A few leave a later extender some choice. */
    SHORT_LIST_NODES = 16,
    MOST_UNRANKED_NODES = 2 * SHORT_LIST_NODES,

    /* So long after the last node was turned down, they all get another try. */
    TURNED_DOWN_MS = 60 * 1000,

    /* A Job fails at its seventh lost pod, and a node has room for eight. */
    MOST_UNJUDGED_PODS = 3,
};

/* A gang that times out says nothing about its nodes. */
void begin_attempt(struct attempts *attempts, const struct pod *pod)
{
    struct attempt *attempt = attempt_find(attempts, pod->uid);

    if (!attempt || attempt->phase == PHASE_BOUND) {
        return;
    }
    if (attempts->now_ms - attempt->turned_down_ms >= TURNED_DOWN_MS) {
        counted_release(attempt->turned_down);
        attempt->turned_down = NULL;
    }
    if (attempts->has_watch && pod->was_turned_down && (pod->is_refused || !pod_is_in_gang(pod))) {
        attempt_note_turned_down(attempts, attempt, pod->is_refused);
    }
    attempt_forget_answer(attempt);
}

/* Which of the nodes that would do kube-scheduler gets to choose among. */
struct narrowing {
    const struct candidate *kept[SHORT_LIST_NODES];
    size_t count;
    bool keeps_unshared; /* all of those, beside these */
};

static struct narrowing choose_narrowing(const struct call *call, const struct ranking *ranking,
                                         bool may_share)
{
    struct narrowing narrowing = {{ranking_best(ranking)}, .count = 1};

    if (may_share_on(narrowing.kept[0]->node, ranking->request)) {
        return narrowing;
    }
    /* Someone else knows more than we do of which nodes suit this pod. */
    narrowing.keeps_unshared =
        ranking->has_unread_preferences || !ranking->favourite || call->attempt->turned_down;
    if (!may_share && !narrowing.keeps_unshared) {
        narrowing.count = ranking_leaders(ranking, narrowing.kept, SHORT_LIST_NODES);
    }
    while (narrowing.kept[narrowing.count - 1]->score == 0 && narrowing.count > 1) {
        narrowing.count--;
    }
    return narrowing;
}

static bool is_kept(const struct narrowing *narrowing, const struct ranking *ranking,
                    const struct candidate *ranked)
{
    if (narrowing->keeps_unshared) {
        return !may_share_on(ranked->node, ranking->request) &&
               ranked->precedence.was_turned_down == narrowing->kept[0]->precedence.was_turned_down;
    }
    /* The leaders are in order, so this settles it for nearly all. */
    if (ranked->score < narrowing->kept[narrowing->count - 1]->score) {
        return false;
    }
    for (size_t i = 0; i < narrowing->count; i++) {
        if (narrowing->kept[i] == ranked) {
            return true;
        }
    }
    return false;
}

/* The ranking has the candidates that passed, in the same order. A node that was turned down has a
 * refusal of its own, so the pod's condition changes with each, and that brings the next attempt.
 */
static void narrow(struct call *call, const struct ranking *ranking, bool may_share)
{
    const struct narrowing narrowing = choose_narrowing(call, ranking, may_share);
    const struct candidate *ranked = ranking->candidates;
    struct decision *decision = call->decision;
    struct answer *answer = &call->attempt->answer;

    for (size_t i = 0; i < decision->count; i++) {
        struct candidate *candidate = &decision->candidates[i];

        if (candidate->refusal != REFUSAL_NONE) {
            continue;
        }
        if (!is_kept(&narrowing, ranking, ranked)) {
            candidate->refusal =
                ranked->precedence.was_turned_down ? REFUSAL_TURNED_DOWN : REFUSAL_NOT_CHOSEN;
            answer->has_other_nodes |= candidate->refusal == REFUSAL_NOT_CHOSEN;
            decision->passed--;
        } else if (candidate->node && candidate->node->references > 0) {
            offer_add(&answer->passed, call->attempts->store, candidate->node);
        }
        if (ranked++ == ranking->favourite && !ranking->has_unread_preferences) {
            decision->favourite = candidate;
        }
    }
}

static bool is_terminating(const struct pod_info *info, const void *context)
{
    (void)context;
    return info->request->traits->terminating;
}

/* Two pods that were nominated to a card which holds one would keep each other off it for good. */
static const struct candidate *find_lost_nomination(const struct call *call)
{
    const struct decision *decision = call->decision;

    for (size_t i = 0; decision->pod->nominated_node && i < decision->count; i++) {
        const struct candidate *candidate = &decision->candidates[i];

        if (refusal_is_limit(candidate->refusal) &&
            same_text(candidate->name, decision->pod->nominated_node)) {
            const struct filter_context context = filter_context_for(
                store_view(call->attempts->store), decision->pod, call->info->request);
            struct node_info *soon = node_copy(candidate->node);

            node_remove_pods(soon, is_terminating, NULL);
            bool is_lost = filter_node(&context, soon, call->info->request) != REFUSAL_NONE;
            node_free(soon);
            return is_lost ? candidate : NULL;
        }
    }
    return NULL;
}

/* The node has just been given several pods, and its kubelet has yet to admit any. */
static bool awaits_kubelet(const struct attempts *attempts, const struct node_info *node)
{
    const int64_t settle_ms = store_config(attempts->store)->timeouts.settle_ms;
    int unjudged = 0;

    FOR_EACH_POD(info, node_gpu_pods(node)) {
        const struct attempt *attempt = attempt_find(attempts, info->pod->uid);
        bool is_new = attempt && info->state != BINDING_NOMINATED &&
                      attempts->now_ms - attempt->since_ms < settle_ms;

        if (is_new && info->pod->is_admitted) {
            return false;
        }
        unjudged += is_new;
    }
    return unjudged >= MOST_UNJUDGED_PODS;
}

/* Pods pack, so the next is likely to follow the last. */
static enum doubt doubt_kubelet(const struct call *call, const struct ranking *passing)
{
    const char *name = call->attempts->last_gpu_node;
    const struct node_info *last = name ? store_node_named(call->attempts->store, name) : NULL;

    if (!last || passing->count < 2 || !awaits_kubelet(call->attempts, last)) {
        return DOUBT_NONE;
    }
    for (size_t i = 0; i < passing->count; i++) {
        if (passing->candidates[i].node == last) {
            return DOUBT_KUBELET;
        }
    }
    return DOUBT_NONE;
}

/* Only a watch makes a guess matter. A pod without GPUs is kube-scheduler's to place, and one that
 * asks another system for a share is that system's. */
static enum doubt choose_nodes(struct call *call, struct ranking *passing)
{
    if (!call->attempt || !call->attempts->has_watch || passing->count < 2 ||
        passing->request->gpu_count == 0 || foreign_system_asked_by(call->info->pod)) {
        return DOUBT_NONE;
    }
    const enum doubt kubelet = doubt_kubelet(call, passing);
    const bool may_share = ranking_may_share(passing);

    if (!may_share && passing->count <= MOST_UNRANKED_NODES) {
        return kubelet;
    }
    passing->wanted = SHORT_LIST_NODES;
    const enum doubt binding = call_rank(call, passing);

    journal_note_scores(call->attempts, call->info, passing);
    narrow(call, passing, may_share);
    return kubelet ? kubelet : binding;
}

static void note_refusal(const struct call *call)
{
    const struct decision *decision = call->decision;
    struct attempt *attempt = call->attempt;
    const struct store *store = call->attempts->store;

    attempt->answer.offered = offer_new(store, decision->candidates, decision->count);
    attempt->answer.is_sample = may_be_sample(store, decision);
    attempt->answer.reviewed_generation =
        attempt->answer.is_sample ? 0 : attempts_generation(call->attempts);
    if (attempt->answer.is_sample && attempt->nominations) {
        nomination_note_failure(attempt->nominations, store, call->info);
    }
}

enum doubt decide_filter(struct attempts *attempts, struct decision *decision)
{
    struct call call = call_begin(attempts, decision);
    struct ranking passing = call_filter(&call);

    if (call.attempt) {
        attempt_forget_answer(call.attempt);
    }
    journal_note_filter(attempts, call.info, decision);
    enum doubt doubt = choose_nodes(&call, &passing);

    free(passing.candidates);
    decision->favourite = decision->favourite ? decision->favourite : find_only_pass(decision);
    decision->lost_nomination = find_lost_nomination(&call);
    if (decision->favourite) {
        journal_note_choice(attempts, call.info, decision->favourite->name);
        call_end(&call, PHASE_ASSUMED, decision->favourite->name);
        return doubt;
    }
    const bool is_refused = decision->passed == 0 && decision->count > 0;

    if (is_refused && call.attempt && attempts_can_park(attempts)) {
        note_refusal(&call);
    }
    if (is_refused && call.info->request->fault == REFUSAL_NONE) {
        doubt = DOUBT_REFUSAL;
    }
    call_end(&call, is_refused ? PHASE_REFUSED : PHASE_OFFERED,
             decision->lost_nomination ? NULL : decision->pod->nominated_node);
    return doubt;
}
