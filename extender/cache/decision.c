#include "cache/decision.h"

#include "assumed_pods.h"
#include "journal_notes.h"
#include "judge.h"
#include "node_index.h"
#include "policy/gpu/read.h"
#include "policy/model/allocator.h"
#include "policy/model/workload.h"
#include "rejections.h"
#include "store_nodes.h"

/* A node that the request describes and the watch has not shown yet. It is taken to be empty. */
static const struct node_info *read_fetched_node(const struct store *store,
                                                 struct decision *decision, size_t index)
{
    const struct node *object = decision->fetch_node(decision, index);
    struct node_info *node =
        object ? node_read(object, store->view.settings, store->view.plugins) : NULL;

    if (node) {
        mix_match_node(store->view.mix, node);
    }
    return node;
}

/* The nodes last only until the store changes. */
static void look_up_nodes(struct store *store, struct decision *decision)
{
    node_index_find(store, decision->candidates, decision->count);
    for (size_t i = 0; decision->fetch_node && i < decision->count; i++) {
        if (!decision->candidates[i].node) {
            decision->candidates[i].node = read_fetched_node(store, decision, i);
        }
    }
}

static void let_go_of_nodes(struct decision *decision)
{
    if (decision->fetch_node || decision->victims) {
        free_node_copies(decision);
    }
}

static struct pod_entry *begin(struct store *store, struct decision *decision, int64_t now_ms)
{
    store_expire(store, now_ms);
    decision->favourite = NULL;
    decision->lost_nomination = NULL;
    return store_offer(store, decision->pod, now_ms);
}

static void reserve_favourite(struct store *store, const struct decision *decision,
                              struct pod_entry *entry, enum binding_state state)
{
    store_reserve(store, entry, decision->favourite ? decision->favourite->name : NULL, state);
}

static bool passes_a_shared_pool(const struct decision *decision, const struct pod_request *request)
{
    for (size_t i = 0; i < decision->count; i++) {
        const struct candidate *candidate = &decision->candidates[i];

        if (candidate->refusal == REFUSAL_NONE && candidate->node &&
            node_shares_with(candidate->node, request)) {
            return true;
        }
    }
    return false;
}

/* Until the watch shows its node, a pod counts against the limits of every shared GPU that it might
 * get. If that could take long, it must have only one to go to. */
static bool must_narrow(const struct store *store, const struct decision *decision,
                        const struct pod_entry *entry)
{
    return entry->info->request->gpu_count > 0 && decision->passed > 1 &&
           (decision->forbids_guess || store->is_blind || entry->was_slow_to_bind ||
            pod_may_bind_late(decision->pod)) &&
           passes_a_shared_pool(decision, entry->info->request);
}

static void narrow(struct decision *decision, const struct candidate *best)
{
    for (size_t i = 0; best && i < decision->count; i++) {
        struct candidate *candidate = &decision->candidates[i];

        if (candidate->refusal == REFUSAL_NONE && candidate->name != best->name) {
            candidate->refusal = REFUSAL_NOT_CHOSEN;
            decision->passed--;
        }
    }
}

static const struct candidate *find_only_pass(const struct decision *decision)
{
    for (size_t i = 0; decision->passed == 1 && i < decision->count; i++) {
        if (decision->candidates[i].refusal == REFUSAL_NONE) {
            return &decision->candidates[i];
        }
    }
    return NULL;
}

static bool is_terminating(const struct pod_info *info, const void *context)
{
    (void)context;
    return info->request->traits->terminating;
}

/* Two pods that were nominated to a card which holds one would keep each other off it for good. */
static const struct candidate *find_lost_nomination(const struct store *store,
                                                    const struct decision *decision,
                                                    const struct pod_request *request)
{
    const char *nominated = decision->pod->nominated_node;

    for (size_t i = 0; nominated && i < decision->count; i++) {
        const struct candidate *candidate = &decision->candidates[i];

        if (same_text(candidate->name, nominated) && refusal_is_limit(candidate->refusal)) {
            struct filter_context context =
                filter_context_for(&store->view, decision->pod, request);
            struct node_info *soon = node_copy(candidate->node);

            context.doubts_guesses = true;
            node_remove_pods(soon, is_terminating, NULL);
            bool is_lost = filter_node(&context, soon, request) != REFUSAL_NONE;
            node_free(soon);
            return is_lost ? candidate : NULL;
        }
    }
    return NULL;
}

/* Pods pack, so the next is likely to follow the last. */
static bool awaits_kubelet(const struct store *store, const struct decision *decision,
                           int64_t now_ms)
{
    const struct node_entry *last =
        store->last_reserved ? store_find_node(store, store->last_reserved) : NULL;

    if (!last || decision->passed < 2 || !rejections_may_be_coming(store, last, now_ms)) {
        return false;
    }
    for (size_t i = 0; i < decision->count; i++) {
        if (decision->candidates[i].node == last->node) {
            return decision->candidates[i].refusal == REFUSAL_NONE;
        }
    }
    return false;
}

static struct ranking narrow_to_best(struct store *store, struct decision *decision,
                                     const struct pod_info *info)
{
    let_go_of_nodes(decision);
    store_update_mix(store);
    look_up_nodes(store, decision);

    const struct ranking ranking = rank_passed(store, decision, info);
    narrow(decision, ranking.favourite);
    return ranking;
}

void decide_filter(struct store *store, struct decision *decision, int64_t now_ms)
{
    struct pod_entry *entry = begin(store, decision, now_ms);
    struct ranking ranking = {0};

    look_up_nodes(store, decision);
    judge_candidates(store, entry->info->request, decision);
    decision->awaits_kubelet = has_gpus(entry) && awaits_kubelet(store, decision, now_ms);
    if (must_narrow(store, decision, entry)) {
        ranking = narrow_to_best(store, decision, entry->info);
    }
    /* kube-scheduler will not ask for scores. */
    decision->favourite = find_only_pass(decision);
    decision->lost_nomination = find_lost_nomination(store, decision, entry->info->request);
    journal_note_filter(store, entry, decision, now_ms);
    if (ranking.favourite) {
        journal_note_scores(store, entry, decision, &ranking, now_ms);
    }
    free(ranking.candidates);
    let_go_of_nodes(decision);
    if (!decision->lost_nomination || decision->favourite) {
        reserve_favourite(store, decision, entry, BINDING_RESERVED);
    }
}

static void note_offered_nodes(const struct decision *decision, struct node_set *offered)
{
    for (size_t i = 0; i < decision->count; i++) {
        if (!decision->candidates[i].node) {
            node_set_add_all(offered);
            return;
        }
        node_set_add(offered, decision->candidates[i].node);
    }
}

/* When kube-scheduler last chose alone for a pod that the watch has yet to show; INT64_MIN if
 * never. */
struct unseen_pods {
    int64_t sibling_ms;
    int64_t peer_ms; /* for one that the pod's preferences depend on */
};

static struct unseen_pods find_unseen_pods(const struct store *store, const struct pod_entry *entry)
{
    struct unseen_pods unseen = {INT64_MIN, INT64_MIN};

    for (const struct assumed_pod *assumed = store->assumed_pods; assumed;
         assumed = assumed->next) {
        const struct pod_request *other = assumed->entry->info->request;

        if (!assumed->is_left_open || assumed->entry == entry) {
            continue;
        }
        if (other->workload == entry->info->request->workload) {
            unseen.sibling_ms = assumed->since_ms;
        }
        if (preferences_depend_on(&store->view, entry->info->request->traits, other->traits)) {
            unseen.peer_ms = assumed->since_ms;
        }
    }
    return unseen;
}

static void rank(const struct store *store, struct decision *decision,
                 const struct pod_entry *entry, struct ranking *ranking)
{
    const struct unseen_pods unseen = find_unseen_pods(store, entry);

    ranking->lacks_peers = unseen.peer_ms != INT64_MIN;
    ranking->candidates = decision->candidates;
    ranking->count = decision->count;
    ranking->wanted = decision->wanted;
    rank_candidates(ranking);
    decision->favourite = ranking->favourite;
    decision->has_unread_preferences = ranking->has_unread_preferences;
    decision->newest_guess_ms = max64(ranking->is_first_replica ? unseen.sibling_ms : INT64_MIN,
                                      ranking->favourite ? unseen.peer_ms : INT64_MIN);
}

void decide_prioritize(struct store *store, struct decision *decision, enum binding_state state,
                       int64_t now_ms)
{
    struct pod_entry *entry = begin(store, decision, now_ms);
    struct ranking ranking = {&store->view, decision->pod, .request = entry->info->request};

    store_update_mix(store);
    look_up_nodes(store, decision);
    decision->no_opinion = request_has_only_unread_claims(ranking.request);
    decision->newest_guess_ms = INT64_MIN;
    if (!decision->no_opinion) {
        rank(store, decision, entry, &ranking);
    }
    if (entry->assumed) {
        entry->assumed->is_left_open = !ranking.favourite;
    }
    if (entry->assumed && has_gpus(entry)) {
        note_offered_nodes(decision, &entry->assumed->offered);
    }
    journal_note_scores(store, entry, decision, &ranking, now_ms);
    let_go_of_nodes(decision);
    reserve_favourite(store, decision, entry, state);
}

/* kube-scheduler can try a preemptor again before it has seen the victims go, and would then evict
 * on a second node. */
static void keep_to_nominated_node(struct decision *decision)
{
    for (size_t i = 0; i < decision->count; i++) {
        const struct candidate *candidate = &decision->candidates[i];

        if (candidate->refusal == REFUSAL_NONE && decision->victims[i].budget_violations == 0 &&
            same_text(candidate->name, decision->pod->nominated_node)) {
            narrow(decision, candidate);
        }
    }
}

void decide_preempt(struct store *store, struct decision *decision, int64_t now_ms)
{
    struct pod_entry *entry = begin(store, decision, now_ms);

    look_up_nodes(store, decision);
    for (size_t i = 0; has_gpus(entry) && i < decision->count; i++) {
        struct candidate *candidate = &decision->candidates[i];

        if (candidate->node) {
            candidate->node = node_without_victims(candidate->node, &decision->victims[i]);
        }
    }
    judge_candidates(store, entry->info->request, decision);
    let_go_of_nodes(decision);
    for (size_t i = 0; decision->needs_no_victims && i < decision->count; i++) {
        decision->candidates[i].refusal = REFUSAL_NOT_CHOSEN;
        decision->passed = 0;
    }
    if (has_gpus(entry)) {
        keep_to_nominated_node(decision);

        /* The next pod's call can overtake the event of this nomination. */
        decision->favourite = find_only_pass(decision);
    }
    reserve_favourite(store, decision, entry, BINDING_NOMINATED);
}
