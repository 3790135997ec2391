#include "nomination.h"

enum {
    LEAST_SAMPLE = 100, /* kube-scheduler's minFeasibleNodesToFind */
    MOST_ZONES = 32,
};

/* Best first. */
enum prospect {
    PROSPECT_ROOM,
    PROSPECT_DOUBTFUL_ROOM, /* a rule that we do not read may well keep the pod off */
    PROSPECT_PREEMPTION,
    PROSPECT_NONE,
};

struct search {
    const struct pod_entry *pod;
    const struct failed_nominations *failed;
    struct arena *scratch;
    const char *zones[MOST_ZONES]; /* of the sample, so the pod's volumes and rules allow them */
    size_t zone_count;
};

bool may_be_sample(const struct store *store, const struct decision *decision)
{
    return decision->count >= LEAST_SAMPLE && decision->count < HASH_COUNT(store->nodes);
}

static bool is_itself(const struct pod_info *info, const void *request)
{
    return info->request == request;
}

static bool is_itself_or_lower(const struct pod_info *info, const void *context)
{
    const struct pod_request *request = context;

    return info->request == request || info->request->priority < request->priority;
}

const struct node_info *node_without_pod(struct arena *arena, const struct node_entry *entry,
                                         const struct pod_entry *pod)
{
    return pod->home == entry ? node_without(arena, &entry->node, is_itself, &pod->request)
                              : &entry->node;
}

bool awaits_victims(const struct pod_entry *pod)
{
    for (const struct pod_info *info = pod->home ? pod->home->infos : NULL; info;
         info = info->next) {
        if (info->request->traits->terminating && info->request->priority < pod->request.priority) {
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
                             const struct pod_entry *pod, struct arena *scratch)
{
    const char *name = pod->pod->nominated_node;
    const struct node_entry *entry = name ? store_find_node(store, name) : NULL;
    const struct node_info *node = entry ? node_without_pod(scratch, entry, pod) : NULL;

    if (node && failed->count < MOST_NOMINATIONS) {
        failed->nodes[failed->count].serial = node->serial;
        failed->nodes[failed->count].machine_type = machine_type_of(node);
        failed->nodes[failed->count++].had_room = node_has_room(node, &pod->request);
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

static void list_zones(struct search *search, const struct store *store, const struct offer *sample)
{
    STORE_FOR_EACH_NODE(entry, store) {
        if (entry->node.zone && search->zone_count < MOST_ZONES && offer_has(sample, entry) &&
            !is_sampled_zone(search, entry->node.zone)) {
            search->zones[search->zone_count++] = entry->node.zone;
        }
    }
}

static bool is_doubtful(struct search *search, const struct node_info *node)
{
    const unsigned by_pods = FEATURE_REQUIRED_POD_AFFINITY | FEATURE_REQUIRED_SPREAD;
    unsigned features = search->pod->pod->features;

    for (size_t i = 0; i < search->failed->count; i++) {
        if (search->failed->nodes[i].machine_type == machine_type_of(node)) {
            return true;
        }
    }
    if ((features & (by_pods | FEATURE_HOST_PORTS)) &&
        node_may_hold_siblings(node, &search->pod->request)) {
        return true;
    }
    return (features & (by_pods | FEATURE_VOLUME_CLAIMS)) && node->zone &&
           !is_sampled_zone(search, node->zone);
}

static bool has_lower_priority(const struct node_info *node, const struct pod_request *request)
{
    for (const struct pod_info *info = node->infos; info; info = info->next) {
        if (info->request->priority < request->priority) {
            return true;
        }
    }
    return false;
}

/* The node as the pod would get it, if that is the prospect there; else NULL. */
static const struct node_info *view_with(struct search *search, const struct node_entry *entry,
                                         enum prospect prospect)
{
    const struct pod_request *request = &search->pod->request;
    const struct pool *pool = node_pool(&entry->node, request->gpus[0].resource);

    if (!pool ||
        filter_pool(pool, request->accept, pool_memory_needed(pool, request)) != REFUSAL_NONE ||
        node_excludes(entry->node.object, request->constraints) != EXCLUSION_NONE) {
        return NULL;
    }
    const struct node_info *node = node_without_pod(search->scratch, entry, search->pod);
    bool has_room = node && node_has_room(node, request);

    if (!node || has_room == (prospect == PROSPECT_PREEMPTION) ||
        has_failed(search, node, has_room)) {
        return NULL;
    }
    if (has_room) {
        return is_doubtful(search, node) == (prospect == PROSPECT_DOUBTFUL_ROOM) ? node : NULL;
    }
    node = has_lower_priority(node, request)
               ? node_without(search->scratch, &entry->node, is_itself_or_lower, request)
               : NULL;
    return node && node_has_room(node, request) ? node : NULL;
}

static const struct node_entry *find_best(struct search *search, struct store *store,
                                          struct decision *decision, enum prospect prospect)
{
    const struct pod_request *request = &search->pod->request;
    struct ranking ranking;

    decision->count = 0;
    STORE_FOR_EACH_NODE(entry, store) {
        const struct node_info *node = view_with(search, entry, prospect);

        if (node) {
            decision->candidates[decision->count++] = (struct candidate){entry->name, .node = node};
        }
    }
    bool is_found = decision->count > 0 && judge_candidates(store, request, decision) &&
                    decision->passed > 0 && rank_passed(store, decision, request, &ranking) &&
                    ranking.favourite;
    return is_found ? store_find_node(store, ranking.favourite->name) : NULL;
}

struct nomination nomination_for(struct store *store, const struct pod_entry *pod,
                                 const struct offer *sample,
                                 const struct failed_nominations *failed, struct arena *scratch)
{
    struct search search = {.pod = pod, .failed = failed, .scratch = scratch};
    struct decision decision = {
        .arena = scratch,
        .pod = pod->pod,
        .candidates = ARENA_NEW(scratch, struct candidate, HASH_COUNT(store->nodes)),
    };

    if (!decision.candidates || pod->request.gpu_count == 0 || awaits_victims(pod)) {
        return (struct nomination){0};
    }
    list_zones(&search, store, sample);
    for (enum prospect prospect = 0; prospect < PROSPECT_NONE; prospect++) {
        const struct node_entry *best = find_best(&search, store, &decision, prospect);

        if (best) {
            return (struct nomination){best, .has_room = prospect != PROSPECT_PREEMPTION};
        }
    }
    return (struct nomination){0};
}
