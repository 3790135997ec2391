#include "call.h"

#include <utlist.h>

#include "base/counted.h"
#include "cache/pod_info.h"
#include "policy/gpu/read.h"
#include "policy/schedule/scheduler.h"

/* A node that the request describes and the watch has not shown yet. It is taken to be empty. */
static const struct node_info *read_fetched_node(const struct snapshot *view,
                                                 struct decision *decision, size_t index)
{
    const struct node *object = decision->fetch_node(decision, index);
    struct node_info *node = object ? node_read(object, view->settings, view->plugins) : NULL;

    if (node) {
        node->serial = UINT32_MAX;
        mix_match_node(view->mix, node);
    }
    return node;
}

static void find_nodes(const struct call *call)
{
    struct decision *decision = call->decision;
    struct store *store = call->attempts->store;

    store_find_nodes(store, decision->candidates, decision->count);
    for (size_t i = 0; decision->fetch_node && i < decision->count; i++) {
        if (!decision->candidates[i].node) {
            decision->candidates[i].node = read_fetched_node(store_view(store), decision, i);
        }
    }
}

struct call call_begin(struct attempts *attempts, struct decision *decision)
{
    struct call call = {attempts, decision, .attempt = attempt_offer(attempts, decision->pod)};
    struct store *store = attempts->store;

    call.info = call.attempt
                    ? counted_retain(store_place_of(store, decision->pod->uid).info)
                    : pod_info_new(store_view(store), decision->pod, NULL, BINDING_WAITING);
    decision->favourite = NULL;
    decision->lost_nomination = NULL;
    store_update_mix(store);
    find_nodes(&call);
    return call;
}

void call_end(struct call *call, enum phase phase, const char *node_name)
{
    struct decision *decision = call->decision;

    if (decision->fetch_node || decision->victims) {
        free_node_copies(decision->candidates, decision->count);
    }
    if (phase == PHASE_REFUSED && !attempts_can_park(call->attempts)) {
        phase = PHASE_OFFERED;
    }
    if (call->attempt && (phase != PHASE_OFFERED || node_name)) {
        attempt_enter(call->attempts, call->attempt, phase, node_name);
    }
    counted_release(call->info);
}

struct ranking filter_offered(const struct snapshot *snapshot, const struct pod_info *info,
                              struct candidate *candidates, size_t count)
{
    struct fit fit = fit_begin(snapshot, info);
    const struct ranking passing = filter_candidates(&fit, FILTERS_OURS, candidates, count);

    fit_end(&fit);
    return passing;
}

struct ranking call_filter(struct call *call)
{
    struct decision *decision = call->decision;
    const struct ranking passing = filter_offered(store_view(call->attempts->store), call->info,
                                                  decision->candidates, decision->count);

    decision->passed = passing.count;
    return passing;
}

static bool is_placed_by_siblings(const struct pod *pod)
{
    const enum workload_kind kind = pod->traits->workload.kind;

    return is_service_kind(kind) || (kind == WORKLOAD_JOB && pod_asks_for_devices(pod));
}

bool is_ahead_of_watch(const struct store *store, const struct pod *pod)
{
    return is_placed_by_siblings(pod) && !store_place_of(store, pod->uid).watched &&
           !store_bound_node(store, pod->uid) && !store_has_lost(store, pod->uid);
}

/* kube-scheduler has chosen alone for some pods that the watch has yet to show. */
struct unseen_pods {
    bool has_peer; /* that the pod's preferences depend on */
    bool has_new_peer;
    bool has_new_sibling;
};

/* One that is no longer new is slow to bind, and not worth a wait. */
static struct unseen_pods find_unseen_pods(const struct call *call)
{
    const struct attempts *attempts = call->attempts;
    const struct pod_traits *own = call->info->request->traits;
    const int64_t settle_ms = store_config(attempts->store)->timeouts.settle_ms;
    const struct attempt *other = NULL;
    struct unseen_pods unseen = {0};

    DL_FOREACH(attempts->queues[QUEUE_IN_FLIGHT], other) {
        if (!other->answer.is_left_open || other == call->attempt) {
            continue;
        }
        const struct pod_traits *traits = other->pod->traits;
        bool is_new = attempts->now_ms - other->since_ms < settle_ms;
        bool is_peer = preferences_depend_on(store_view(attempts->store), own, traits);

        unseen.has_peer |= is_peer;
        unseen.has_new_peer |= is_peer && is_new;
        unseen.has_new_sibling |= traits->workload.id == own->workload.id && is_new;
    }
    return unseen;
}

enum doubt call_rank(const struct call *call, struct ranking *ranking)
{
    const struct unseen_pods unseen = find_unseen_pods(call);
    const struct offer *turned_down = call->attempt ? call->attempt->turned_down : NULL;

    for (size_t i = 0; turned_down && i < ranking->count; i++) {
        struct candidate *candidate = &ranking->candidates[i];

        candidate->precedence.was_turned_down = offer_has(turned_down, candidate->node);
    }
    ranking->lacks_peers = unseen.has_peer;
    ranking->is_behind =
        call->attempts->has_watch && is_ahead_of_watch(call->attempts->store, call->decision->pod);
    rank_candidates(ranking);
    return (ranking->is_first_replica && unseen.has_new_sibling) ||
                   (ranking->favourite && unseen.has_new_peer)
               ? DOUBT_BINDING
               : DOUBT_NONE;
}

const struct candidate *find_only_pass(const struct decision *decision)
{
    for (size_t i = 0; decision->passed == 1 && i < decision->count; i++) {
        if (decision->candidates[i].refusal == REFUSAL_NONE) {
            return &decision->candidates[i];
        }
    }
    return NULL;
}

/* A summary has no UID, but nor has it a GPU. */
static bool is_victim(const struct pod_info *info, const void *context)
{
    const struct victims *victims = context;

    return info->pod && names_contain(&victims->uids, info->pod->uid);
}

struct node_info *node_without_victims(const struct node_info *node, const struct victims *victims)
{
    struct node_info *copy = node_copy(node);

    node_remove_pods(copy, is_victim, victims);
    return copy;
}

void free_node_copies(struct candidate *candidates, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (candidates[i].node && candidates[i].node->references == 0) {
            node_free((struct node_info *)candidates[i].node);
        }
        candidates[i].node = NULL;
    }
}
