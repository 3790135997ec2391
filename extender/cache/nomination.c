#include "nomination.h"

#include "judge.h"
#include "policy/schedule/fit.h"
#include "policy/schedule/unevaluated.h"
#include "store_nodes.h"

enum {
    LEAST_SAMPLE = 100, /* kube-scheduler's minFeasibleNodesToFind */
    MOST_ZONES = 32,
};

/* Best first. */
enum prospect {
    PROSPECT_ROOM,
    PROSPECT_DOUBTFUL_ROOM, /* a rule that we do not evaluate may well keep the pod off */
    PROSPECT_PREEMPTION,
    PROSPECT_NONE,
};

struct search {
    struct fit fit;
    const struct failed_nominations *failed;
    const char *zones[MOST_ZONES]; /* of the sample, so the pod's volumes and rules allow them */
    size_t zone_count;
};

bool may_be_sample(const struct store *store, const struct decision *decision)
{
    return decision->count >= LEAST_SAMPLE && decision->count < HASH_COUNT(store->nodes);
}

static struct fit begin_fit(const struct store *store, const struct pod_entry *pod)
{
    struct fit fit = fit_begin(&store->view, pod->info);

    fit.skips_refusals = true; /* judge_candidates knows of the pods in flight */
    return fit;
}

bool has_room_on(const struct store *store, const struct pod_entry *pod,
                 const struct node_info *node)
{
    struct fit fit = begin_fit(store, pod);
    bool has_room = node->object && fit_accepts(&fit, node);

    fit_end(&fit);
    return has_room;
}

static bool is_outranked(const struct pod_info *info, const void *newcomer)
{
    return info->request->priority < ((const struct pod_request *)newcomer)->priority;
}

bool awaits_victims(const struct pod_entry *pod)
{
    FOR_EACH_POD(info, pod->home ? pod->home->node->pods : (struct pod_list){0}) {
        if (info->request->traits->terminating && is_outranked(info, pod->info->request)) {
            return true;
        }
    }
    return false;
}

/* Nodes of one kind of machine agree in this, and likely in all that we do not read of them. */
static uint64_t machine_type_of(const struct node_info *node)
{
    return fold_text(FOLD_SEED + (uint64_t)node->cpu_milli * MAX_UNITS + (uint64_t)node->cards,
                     node->model);
}

void nomination_note_failure(struct failed_nominations *failed, const struct store *store,
                             const struct pod_entry *pod)
{
    const char *name = pod->pod->nominated_node;
    const struct node_entry *entry = name ? store_find_node(store, name) : NULL;
    const struct node_info *node = entry ? entry->node : NULL;

    if (node && failed->count < MOST_NOMINATIONS) {
        failed->nodes[failed->count].serial = node->serial;
        failed->nodes[failed->count].machine_type = machine_type_of(node);
        failed->nodes[failed->count++].had_room = has_room_on(store, pod, node);
    }
}

/* A node that was full may have another try once it has room. */
static bool has_failed(const struct search *search, const struct node_info *node, bool has_room)
{
    for (size_t i = 0; i < search->failed->count; i++) {
        if (search->failed->nodes[i].serial == node->serial &&
            (search->failed->nodes[i].had_room || !has_room)) {
            return true;
        }
    }
    return false;
}

static bool is_sampled_zone(struct search *search, const char *zone)
{
    return names_contain(&(struct names){search->zones, search->zone_count}, zone);
}

static void list_zones(struct search *search, const struct offer *sample)
{
    FOR_EACH_NODE(node, search->fit.snapshot) {
        if (node->zone && search->zone_count < MOST_ZONES && offer_has(sample, node) &&
            !is_sampled_zone(search, node->zone)) {
            search->zones[search->zone_count++] = node->zone;
        }
    }
}

static bool is_doubtful(struct search *search, const struct node_info *node)
{
    for (size_t i = 0; i < search->failed->count; i++) {
        if (search->failed->nodes[i].machine_type == machine_type_of(node)) {
            return true;
        }
    }
    return search->zone_count > 0 && node->zone && !is_sampled_zone(search, node->zone);
}

/* A copy without the pods that this one outranks, if that has room; else NULL. */
static const struct node_info *with_room_made(struct search *search, const struct node_info *node)
{
    const struct pod_request *request = search->fit.request;
    bool has_victims = false;

    FOR_EACH_POD(info, node->pods) {
        has_victims |= is_outranked(info, request);
    }
    struct node_info *copy = has_victims ? fit_view_of(&search->fit, node) : NULL;

    if (copy) {
        node_remove_pods(copy, is_outranked, request);
    }
    if (copy && fit_accepts(&search->fit, copy)) {
        return copy;
    }
    node_free(copy);
    return NULL;
}

/* The node as the pod would get it, which may be a copy, if that is the prospect there; else NULL.
 */
static const struct node_info *view_with(struct search *search, const struct node_info *node,
                                         enum prospect prospect)
{
    const struct pod_request *request = search->fit.request;
    const struct pool *pool = node_pool(node, request->gpus[0].resource);

    if (!pool ||
        filter_pool(pool, request->accept, pool_memory_needed(pool, request)) != REFUSAL_NONE) {
        return NULL;
    }
    bool has_room = fit_accepts(&search->fit, node);

    if (has_room == (prospect == PROSPECT_PREEMPTION) || has_failed(search, node, has_room)) {
        return NULL;
    }
    if (!has_room) {
        return with_room_made(search, node);
    }
    if (is_doubtful(search, node) != (prospect == PROSPECT_DOUBTFUL_ROOM)) {
        return NULL;
    }
    return node->has_nominated_pods ? fit_view_of(&search->fit, node) : node;
}

static const char *find_best(struct search *search, const struct store *store,
                             const struct pod_entry *pod, enum prospect prospect)
{
    struct decision decision = {pod->pod,
                                .candidates = NEW(struct candidate, store->view.positions)};

    FOR_EACH_NODE(node, &store->view) {
        const struct node_info *view = view_with(search, node, prospect);

        if (view) {
            decision.candidates[decision.count++] =
                (struct candidate){node->object->name, .node = view};
        }
    }
    judge_candidates(store, pod->info->request, &decision);

    const struct ranking ranking =
        decision.passed > 0 ? rank_passed(store, &decision, pod->info) : (struct ranking){0};
    const char *best = ranking.favourite ? ranking.favourite->name : NULL;

    free(ranking.candidates);
    free_node_copies(&decision);
    free(decision.candidates);
    return best;
}

struct nomination nomination_for(struct store *store, const struct pod_entry *pod,
                                 const struct offer *sample,
                                 const struct failed_nominations *failed)
{
    struct nomination nomination = {0};

    if (!has_gpus(pod) || awaits_victims(pod)) {
        return nomination;
    }
    store_update_mix(store);
    struct search search = {begin_fit(store, pod), .failed = failed};

    if (fit_is_in_doubt(&store->view, pod->pod, pod->info->request)) {
        list_zones(&search, sample);
    }
    for (enum prospect prospect = 0; !nomination.node_name && prospect < PROSPECT_NONE;
         prospect++) {
        nomination.node_name = find_best(&search, store, pod, prospect);
        nomination.has_room = nomination.node_name && prospect != PROSPECT_PREEMPTION;
    }
    fit_end(&search.fit);
    return nomination;
}
