#include "nomination.h"

#include "call.h"
#include "policy/model/memory.h"
#include "policy/schedule/scheduler.h"
#include "policy/schedule/unevaluated.h"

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
    const struct nominations *so_far;
    const char *zones[MOST_ZONES]; /* of the sample, so the pod's volumes and rules allow them */
    size_t zone_count;
};

bool may_be_sample(const struct store *store, const struct decision *decision)
{
    return decision->count >= LEAST_SAMPLE && decision->count < store_node_count(store);
}

static struct fit begin_fit(const struct snapshot *snapshot, const struct pod_info *info)
{
    struct fit fit = fit_begin(snapshot, info);

    fit.skips_refusals = true;
    return fit;
}

bool has_room_on(const struct snapshot *snapshot, const struct pod_info *info,
                 const struct node_info *node)
{
    struct fit fit = begin_fit(snapshot, info);
    bool has_room = node->object && fit_accepts(&fit, node);

    fit_end(&fit);
    return has_room;
}

static bool is_outranked(const struct pod_info *info, const void *newcomer)
{
    return info->request->priority < ((const struct pod_request *)newcomer)->priority;
}

bool awaits_victims(const struct snapshot *snapshot, const struct pod_info *info)
{
    const char *name = info->pod->nominated_node;
    const struct node_info *node = name ? snapshot_find_node(snapshot, name) : NULL;

    FOR_EACH_POD(other, node ? node->pods : (struct pod_list){0}) {
        if (other->request->traits->terminating && is_outranked(other, info->request)) {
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

void nomination_note_failure(struct nominations *so_far, const struct store *store,
                             const struct pod_info *info)
{
    const char *name = info->pod->nominated_node;
    const struct node_info *node = name ? store_node_named(store, name) : NULL;

    if (node && so_far->failed_count < MOST_NOMINATIONS) {
        so_far->failed[so_far->failed_count].serial = node->serial;
        so_far->failed[so_far->failed_count].machine_type = machine_type_of(node);
        so_far->failed[so_far->failed_count++].had_room =
            has_room_on(store_view(store), info, node);
    }
}

/* A node that was full may have another try once it has room. */
static bool has_failed(const struct search *search, const struct node_info *node, bool has_room)
{
    for (size_t i = 0; i < search->so_far->failed_count; i++) {
        if (search->so_far->failed[i].serial == node->serial &&
            (search->so_far->failed[i].had_room || !has_room)) {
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
    for (size_t i = 0; i < search->so_far->failed_count; i++) {
        if (search->so_far->failed[i].machine_type == machine_type_of(node)) {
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

static const char *find_best(struct search *search, enum prospect prospect)
{
    const struct snapshot *snapshot = search->fit.snapshot;
    struct candidate *candidates = NEW(struct candidate, snapshot->positions);
    size_t count = 0;

    FOR_EACH_NODE(node, snapshot) {
        const struct node_info *view = view_with(search, node, prospect);

        if (view) {
            candidates[count++] = candidate_of(view);
        }
    }
    struct ranking ranking = filter_candidates(&search->fit, FILTERS_OURS, candidates, count);

    if (ranking.count > 0) {
        rank_candidates(&ranking);
    }
    const char *best = ranking.favourite ? ranking.favourite->name : NULL;

    free(ranking.candidates);
    free_node_copies(candidates, count);
    free(candidates);
    return best;
}

struct nomination nomination_for(const struct snapshot *snapshot, const struct pod_info *info,
                                 const struct offer *sample, const struct nominations *so_far)
{
    struct nomination nomination = {0};

    if (info->request->gpu_count == 0 || so_far->count >= MOST_NOMINATIONS ||
        awaits_victims(snapshot, info)) {
        return nomination;
    }
    struct search search = {begin_fit(snapshot, info), .so_far = so_far};

    if (fit_is_in_doubt(snapshot, info->pod, info->request)) {
        list_zones(&search, sample);
    }
    for (enum prospect prospect = 0; !nomination.node_name && prospect < PROSPECT_NONE;
         prospect++) {
        nomination.node_name = find_best(&search, prospect);
        nomination.has_room = nomination.node_name && prospect != PROSPECT_PREEMPTION;
    }
    fit_end(&search.fit);
    return nomination;
}
