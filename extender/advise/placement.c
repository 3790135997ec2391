/* The simulated scheduler: kube-scheduler's fit, and then the filter and ranking of the webhooks.
 */
#include "cache/decision.h"
#include "cache/other_resources.h"
#include "planner.h"

enum {
    RANKING_EFFORT = 8, /* for each candidate */
};

static bool has_room(const struct node_info *node, const struct pod_request *request)
{
    return node_has_room(node, request) &&
           node_excludes(node->object, request->constraints) == EXCLUSION_NONE;
}

/* Keeps the candidates that pass, and returns how many. */
static size_t filter(struct planner *planner, const struct pod_request *request,
                     struct candidate *candidates, size_t count)
{
    struct arena arena = {0};
    struct decision decision = {.arena = &arena, .candidates = candidates, .count = count};
    size_t passed = 0;

    if (count > 0 && !judge_candidates(planner->store, request, &decision)) {
        planner->out_of_memory = true;
        count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (candidates[i].refusal == REFUSAL_NONE) {
            candidates[passed++] = candidates[i];
        }
    }
    arena_free(&arena);
    return passed;
}

static bool would_take_several_parts(const struct node_info *node,
                                     const struct pod_request *request)
{
    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        if (request->gpus[i].container_units > 1 && (pool_is_shared(pool) || pool->falls_short)) {
            return true;
        }
    }
    return false;
}

/* Only several parts of cards make filter's verdict on one node depend on the others. Searching
 * those for every test would take minutes on a large cluster. */
bool pod_fits(struct planner *planner, const struct pod_entry *pod, const struct node_info *node)
{
    const struct pod_request *request = &pod->request;
    struct candidate candidate = {node->object->name, .node = node};

    planner->effort--;
    if (!has_room(node, request)) {
        return false;
    }
    if (would_take_several_parts(node, request)) {
        planner->effort -= (int64_t)planner->node_count;
        return filter(planner, request, &candidate, 1) == 1;
    }
    const struct filter_context context = {.settings = &planner->store->config->settings};
    return filter_node(&context, node, request) == REFUSAL_NONE;
}

const struct node_entry *best_node(struct planner *planner, const struct pod_entry *pod,
                                   const struct node_entry *closed)
{
    const struct pod_request *request = &pod->request;
    struct candidate *candidates = planner->candidates;
    size_t count = 0;

    for (size_t i = 0; i < planner->node_count; i++) {
        const struct node_entry *entry = planner->nodes[i];

        if (entry != closed && has_room(&entry->node, request) &&
            other_resources_fit(&entry->node, pod->pod, request)) {
            candidates[count++] = (struct candidate){entry->name, .node = &entry->node};
        }
    }
    count = filter(planner, request, candidates, count);
    planner->effort -= (int64_t)(planner->node_count + count * RANKING_EFFORT);
    if (count == 0) {
        return NULL;
    }
    struct ranking ranking = ranking_for(planner->store, pod->pod, request);
    ranking.candidates = candidates;
    ranking.count = count;
    planner->out_of_memory |= !rank_candidates(&ranking);

    const struct candidate *best = candidates;
    for (size_t i = 1; i < count; i++) {
        best = candidates[i].score > best->score ? &candidates[i] : best;
    }
    return store_find_node(planner->store, best->name);
}

void put_pod(struct planner *planner, const struct pod_entry *pod, const struct node_entry *node)
{
    planner->out_of_memory |= !store_assume_pod(planner->store, pod->pod, node ? node->name : NULL);
}

bool is_settled(const struct pod_entry *pod)
{
    return pod->home && same_text(pod->home->name, pod->pod->node_name) && !pod->pod->terminating;
}

bool is_replaceable(const struct pod_entry *pod)
{
    return is_settled(pod) && pod->pod->owner_kind && !pod->request.is_daemon &&
           !(pod->pod->features & UNCHECKED_FEATURES);
}
