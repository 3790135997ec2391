#include "cache/decision.h"

#include "cache/journal.h"
#include "node_index.h"
#include "policy/gpu/filter.h"
#include "policy/model/quantity.h"
#include "policy/model/workload.h"
#include "rejections.h"

/* A node that the request describes and the watch has not shown yet. It is taken to be empty. */
static const struct node_info *read_fetched_node(struct store *store, struct decision *decision,
                                                 size_t index)
{
    const struct node *object = decision->fetch_node(decision, index);
    struct node_info *node = object ? ARENA_NEW(decision->arena, struct node_info, 1) : NULL;

    if (node) {
        node_read(node, object, &store->config->settings, store->plugins);
        mix_match_node(store_mix(store), UINT64_MAX, node);
    }
    return node;
}

static void look_up_nodes(struct store *store, struct decision *decision)
{
    node_index_find(store, decision->candidates, decision->count);
    for (size_t i = 0; decision->fetch_node && i < decision->count; i++) {
        if (!decision->candidates[i].node) {
            decision->candidates[i].node = read_fetched_node(store, decision, i);
        }
    }
}

/* It stops at whole GPUs, as nothing is better. */
static mode_set find_unshared(const struct store *store, const struct pod_request *request,
                              const struct gpu_request *gpu)
{
    mode_set modes = 0;

    STORE_FOR_EACH_NODE(entry, store) {
        modes |= node_offers_unshared(&entry->node, request, gpu);
        if (modes & MODE_BIT(MODE_WHOLE)) {
            break;
        }
    }
    return modes;
}

static bool list_in_flight(const struct store *store, struct decision *decision,
                           struct filter_context *context)
{
    struct pod_in_flight *in_flight =
        ARENA_NEW(decision->arena, struct pod_in_flight, store->assumed_count);

    context->in_flight = in_flight;
    for (const struct assumed_pod *assumed = store->assumed_pods; in_flight && assumed;
         assumed = assumed->next) {
        const struct pod_entry *entry = assumed->entry;

        if (entry->info.state == BINDING_GUESSED && entry->request.gpu_count > 0) {
            in_flight[context->in_flight_count++] =
                (struct pod_in_flight){&entry->request, &assumed->offered};
            context->in_flight_has_limits |= request_has_limits(&entry->request);
            decision->newest_guess_ms = assumed->since_ms;
        }
    }
    return in_flight != NULL;
}

struct filter_context filter_context_for(const struct store *store,
                                         const struct pod_request *request)
{
    struct filter_context context = {.settings = &store->config->settings};

    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct gpu_request *gpu = &request->gpus[i];

        context.unshared_elsewhere[i] =
            gpu->container_units > 1 ? find_unshared(store, request, gpu) : 0;
    }
    return context;
}

struct ranking ranking_for(struct store *store, const struct pod *pod,
                           const struct pod_request *request)
{
    return (struct ranking){
        .settings = &store->config->settings,
        .mix = store_mix(store),
        .cluster = &store->cluster,
        .pod = pod,
        .request = request,
        .job_size = store_job_size(store, request->workload),
    };
}

bool judge_candidates(const struct store *store, const struct pod_request *request,
                      struct decision *decision)
{
    struct filter_context context = filter_context_for(store, request);
    bool unsettled = false;

    if (request->gpu_count > 0 && !list_in_flight(store, decision, &context)) {
        return false;
    }
    decision->passed = 0;
    decision->may_be_stale = request->fault == REFUSAL_NONE;
    for (size_t i = 0; i < decision->count; i++) {
        struct candidate *candidate = &decision->candidates[i];

        prefetch_ahead(decision->candidates, i, decision->count);
        enum refusal refusal = filter_node(&context, candidate->node, request);
        candidate->refusal = refusal;
        decision->passed += refusal == REFUSAL_NONE;
        unsettled |= refusal == REFUSAL_UNSETTLED;
    }
    if (!unsettled) {
        decision->newest_guess_ms = INT64_MIN;
    }
    return true;
}

static struct pod_entry *begin(struct store *store, struct decision *decision, int64_t now_ms)
{
    store_expire(store, now_ms);
    decision->favourite = NULL;
    decision->lost_nomination = NULL;
    look_up_nodes(store, decision);
    return decision->arena->exhausted ? NULL : store_offer(store, decision->pod, now_ms);
}

static bool finish(struct store *store, struct decision *decision, struct pod_entry *entry,
                   enum binding_state state)
{
    const struct candidate *favourite = decision->favourite;

    return store_reserve(store, entry, favourite ? favourite->name : NULL, state);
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
    return entry->request.gpu_count > 0 && decision->passed > 1 &&
           (decision->forbids_guess || store->is_blind || entry->was_slow_to_bind ||
            pod_may_bind_late(decision->pod)) &&
           passes_a_shared_pool(decision, &entry->request);
}

bool rank_passed(struct store *store, const struct decision *decision,
                 const struct pod_request *request, struct ranking *ranking)
{
    *ranking = ranking_for(store, decision->pod, request);
    ranking->candidates = ARENA_NEW(decision->arena, struct candidate, decision->passed);
    for (size_t i = 0; ranking->candidates && i < decision->count; i++) {
        if (decision->candidates[i].refusal == REFUSAL_NONE) {
            ranking->candidates[ranking->count++] = decision->candidates[i];
        }
    }
    return ranking->candidates && rank_candidates(ranking);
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
            const struct filter_context context = filter_context_for(store, request);
            const struct node_info *soon =
                node_without(decision->arena, candidate->node, is_terminating, NULL);

            return soon && filter_node(&context, soon, request) != REFUSAL_NONE ? candidate : NULL;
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
        if (decision->candidates[i].node == &last->node) {
            return decision->candidates[i].refusal == REFUSAL_NONE;
        }
    }
    return false;
}

bool decide_filter(struct store *store, struct decision *decision, int64_t now_ms)
{
    struct pod_entry *entry = begin(store, decision, now_ms);
    struct ranking ranking = {0};

    if (!entry || !judge_candidates(store, &entry->request, decision)) {
        return false;
    }
    decision->awaits_kubelet =
        entry->request.gpu_count > 0 && awaits_kubelet(store, decision, now_ms);
    if (must_narrow(store, decision, entry)) {
        if (!rank_passed(store, decision, &entry->request, &ranking)) {
            return false;
        }
        narrow(decision, ranking.favourite);
    }
    /* kube-scheduler will not ask for scores. */
    decision->favourite = find_only_pass(decision);
    decision->lost_nomination = find_lost_nomination(store, decision, &entry->request);
    journal_note_filter(store, entry, decision, now_ms);
    if (ranking.favourite) {
        journal_note_scores(store, entry, decision, &ranking, now_ms);
    }
    return (decision->lost_nomination && !decision->favourite) ||
           finish(store, decision, entry, BINDING_RESERVED);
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
        const struct pod_request *other = &assumed->entry->request;

        if (!assumed->is_left_open || assumed->entry == entry) {
            continue;
        }
        if (other->workload == entry->request.workload) {
            unseen.sibling_ms = assumed->since_ms;
        }
        if (preferences_depend_on(&store->cluster, entry->request.traits, other->traits)) {
            unseen.peer_ms = assumed->since_ms;
        }
    }
    return unseen;
}

static bool rank(struct store *store, struct decision *decision, const struct pod_entry *entry,
                 struct ranking *ranking)
{
    const struct unseen_pods unseen = find_unseen_pods(store, entry);

    ranking->lacks_peers = unseen.peer_ms != INT64_MIN;
    ranking->candidates = decision->candidates;
    ranking->count = decision->count;
    if (!rank_candidates(ranking)) {
        return false;
    }
    decision->favourite = ranking->favourite;
    decision->has_unread_preferences = ranking->has_unread_preferences;
    decision->newest_guess_ms = max64(ranking->is_first_replica ? unseen.sibling_ms : INT64_MIN,
                                      ranking->favourite ? unseen.peer_ms : INT64_MIN);
    return true;
}

bool decide_prioritize(struct store *store, struct decision *decision, enum binding_state state,
                       int64_t now_ms)
{
    struct pod_entry *entry = begin(store, decision, now_ms);

    if (!entry) {
        return false;
    }
    const struct pod_request *request = &entry->request;
    struct ranking ranking = ranking_for(store, decision->pod, request);

    decision->no_opinion = request->has_claims && request->gpu_count == 0;
    decision->newest_guess_ms = INT64_MIN;
    if (!decision->no_opinion && !rank(store, decision, entry, &ranking)) {
        return false;
    }
    if (entry->assumed) {
        entry->assumed->is_left_open = !ranking.favourite;
    }
    if (entry->assumed && request->gpu_count > 0) {
        note_offered_nodes(decision, &entry->assumed->offered);
    }
    journal_note_scores(store, entry, decision, &ranking, now_ms);
    return finish(store, decision, entry, state);
}

const struct node_info *node_without(struct arena *arena, const struct node_info *node,
                                     pod_test *leaves, const void *context)
{
    struct node_info *copy = ARENA_NEW(arena, struct node_info, 1);
    struct pod_info *copies = ARENA_NEW(arena, struct pod_info, (size_t)node->pods);
    struct pod_info *survivors = NULL;

    if (!copy || !copies) {
        return NULL;
    }
    for (const struct pod_info *info = node->infos; info; info = info->next) {
        if (!leaves(info, context)) {
            *copies = (struct pod_info){info->request, info->state, .next = survivors};
            survivors = copies++;
        }
    }
    *copy = *node;
    node_set_pods(copy, survivors);
    return copy;
}

static bool is_victim(const struct pod_info *info, const void *context)
{
    const struct victims *victims = context;

    return names_contain(&victims->uids, pod_entry_of(info)->pod->uid);
}

const struct node_info *node_without_victims(struct arena *arena, const struct node_info *node,
                                             const struct victims *victims)
{
    return node_without(arena, node, is_victim, victims);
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

bool decide_preempt(struct store *store, struct decision *decision, int64_t now_ms)
{
    struct pod_entry *entry = begin(store, decision, now_ms);

    if (!entry) {
        return false;
    }
    for (size_t i = 0; entry->request.gpu_count > 0 && i < decision->count; i++) {
        struct candidate *candidate = &decision->candidates[i];

        if (candidate->node) {
            candidate->node =
                node_without_victims(decision->arena, candidate->node, &decision->victims[i]);
        }
    }
    if (decision->arena->exhausted || !judge_candidates(store, &entry->request, decision)) {
        return false;
    }
    for (size_t i = 0; decision->needs_no_victims && i < decision->count; i++) {
        decision->candidates[i].refusal = REFUSAL_NOT_CHOSEN;
        decision->passed = 0;
    }
    if (entry->request.gpu_count > 0) {
        keep_to_nominated_node(decision);
    }
    /* The next pod's call can overtake the event of this nomination. */
    decision->favourite = entry->request.gpu_count > 0 ? find_only_pass(decision) : NULL;
    return finish(store, decision, entry, BINDING_NOMINATED);
}
