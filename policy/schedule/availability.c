/* Keeps a service's replicas from all being on one node or in one zone. It asks no more than that,
 * so that the rest of them pack.
 *
 * Only the replicas that will stay count: not those that are terminating, nor those on a node that
 * is being drained or has failed. In a rolling update, those of the pod's own revision count.
 * For a StatefulSet's first two pods, each other does. */
#include <strings.h>

#include "policy/model/domains.h"
#include "policy/model/quantity.h"
#include "steps.h"

/* The replicas of one revision, or of all the others. */
struct replicas {
    int64_t count;
    int64_t most_on_a_node;
    bool had_company; /* one has a deletion cost, which only a service of two or more gets */
    struct domains zones;
};

struct replicas_here {
    int64_t current;
    int64_t outdated;
    bool has_deletion_cost;
};

/* Nodes without the label are all one zone. */
static const char *zone_of(const struct node_info *node)
{
    return node->zone ? node->zone : "";
}

static bool is_current(const struct workload_identity *own, const struct workload_identity *sibling)
{
    return sibling->revision == own->revision ||
           (own->kind == WORKLOAD_STATEFUL_SET && own->revision == REVISION_LATER_ORDINALS);
}

static inline struct replicas_here count_on(const struct node_info *node,
                                            const struct pod_request *request)
{
    struct replicas_here here = {0};

    FOR_EACH_POD(info, node_possible_siblings(node, request)) {
        const struct pod_traits *sibling = info->request->traits;

        if (!is_sibling(info, request)) {
            continue;
        }
        bool counts = is_current(&request->traits->workload, &sibling->workload);

        here.current += counts && node->is_in_service;
        here.outdated += !counts && node->is_in_service;
        here.has_deletion_cost |= sibling->deletion_cost == DELETION_COST_HIGH;
    }
    return here;
}

static void add_replicas(struct replicas *replicas, const struct node_info *node, int64_t count)
{
    if (count > 0) {
        replicas->count += count;
        replicas->most_on_a_node = max64(replicas->most_on_a_node, count);
        domains_add(&replicas->zones, ZONE_LABEL, zone_of(node), count);
    }
}

static int64_t count_in_zone(const struct replicas *replicas, const struct node_info *node)
{
    return domains_count(&replicas->zones, ZONE_LABEL, zone_of(node));
}

static int64_t count_elsewhere(const struct replicas *replicas, const struct node_info *node)
{
    return replicas->count - count_in_zone(replicas, node);
}

static enum concentration concentration_with(const struct replicas *replicas,
                                             const struct node_info *node, int64_t on_node)
{
    if (on_node == replicas->count) {
        return CONCENTRATION_NODE;
    }
    return count_elsewhere(replicas, node) == 0 ? CONCENTRATION_ZONE : CONCENTRATION_NONE;
}

/* The first pod of a new revision ends an old one. Its ReplicaSet takes that from the node with the
 * most replicas, so the only one in another zone is at risk unless some node has two. */
static enum concentration concentration_in_rollout(const struct replicas *outdated,
                                                   const struct node_info *node, int64_t on_node)
{
    if (outdated->count > 1 && count_elsewhere(outdated, node) == 1 &&
        outdated->most_on_a_node == 1 && on_node == 0) {
        return CONCENTRATION_ZONE;
    }
    return concentration_with(outdated, node, on_node);
}

static void judge_candidates(struct ranking *ranking, const struct replicas *current,
                             const struct replicas *outdated)
{
    bool is_spread = current->zones.size > 1;

    /* A lone old replica is a service of one, unless a rollout without surge has ended the other.
     */
    bool is_alone = current->count == 0 && outdated->count + outdated->had_company < 2;

    ranking->needs_spread = !is_spread && !is_alone;
    for (size_t i = 0; ranking->needs_spread && i < ranking->count; i++) {
        struct candidate *candidate = &ranking->candidates[i];
        const struct node_info *node = candidate->node;

        prefetch_ahead(ranking->candidates, i, ranking->count);
        if (node) {
            const struct replicas_here here = count_on(node, ranking->request);

            candidate->precedence.concentration =
                (uint8_t)(current->count > 0
                              ? concentration_with(current, node, here.current)
                              : concentration_in_rollout(outdated, node, here.outdated));
        }
    }
}

static int64_t siblings_on(const struct node_info *node, const struct pod_request *request)
{
    const struct replicas_here here = count_on(node, request);

    return here.current + here.outdated;
}

/* Any sibling may have ended, so nothing shows that the service is spread. */
static void avoid_fullest_zone(struct ranking *ranking)
{
    struct replicas all = {0};
    int64_t most_in_a_zone = 0;

    FOR_EACH_NODE(node, ranking->snapshot) {
        add_replicas(&all, node, siblings_on(node, ranking->request));
        most_in_a_zone = max64(most_in_a_zone, count_in_zone(&all, node));
    }
    ranking->needs_spread |= all.count > 1;
    for (size_t i = 0; all.count > 1 && i < ranking->count; i++) {
        const struct node_info *node = ranking->candidates[i].node;
        enum concentration concentration = CONCENTRATION_NONE;

        if (node && count_in_zone(&all, node) == most_in_a_zone) {
            concentration = siblings_on(node, ranking->request) == all.most_on_a_node
                                ? CONCENTRATION_NODE
                                : CONCENTRATION_ZONE;
        }
        ranking->candidates[i].precedence.concentration = (uint8_t)concentration;
    }
    domains_free(&all.zones);
}

bool is_spread_service(const struct settings *settings, const struct pod_request *request)
{
    return is_service_kind(request->traits->workload.kind) && !request->packs &&
           settings->spread_services;
}

void judge_availability(struct ranking *ranking)
{
    const struct pod_request *request = ranking->request;
    struct replicas current = {0};
    struct replicas outdated = {0};

    if (!is_spread_service(ranking->snapshot->settings, request)) {
        return;
    }
    FOR_EACH_NODE(node, ranking->snapshot) {
        const struct replicas_here here = count_on(node, request);

        add_replicas(&current, node, here.current);
        add_replicas(&outdated, node, here.outdated);
        outdated.had_company |= here.has_deletion_cost;
        if (current.zones.size > 1) {
            break;
        }
    }
    ranking->is_first_replica = current.count == 0;
    judge_candidates(ranking, &current, &outdated);

    /* If the replicas are in one zone, the pod avoids it already. */
    if (ranking->is_behind && current.zones.size != 1) {
        avoid_fullest_zone(ranking);
    }
    domains_free(&current.zones);
    domains_free(&outdated.zones);
}

bool node_is_spot(const struct node_info *node)
{
    static const struct label signs[] = {
        {"karpenter.sh/capacity-type", "spot"},
        {"eks.amazonaws.com/capacityType", "spot"},
        {"node.kubernetes.io/lifecycle", "spot"},
        {"cloud.google.com/gke-spot", "true"},
        {"cloud.google.com/gke-preemptible", "true"},
        {"kubernetes.azure.com/scalesetpriority", "spot"},
    };

    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
        const char *value = labels_get(&node->object->labels, signs[i].key);

        if (value && strcasecmp(value, signs[i].value) == 0) {
            return true;
        }
    }
    return false;
}

struct exposure exposure_of(const struct snapshot *snapshot, const struct pod_request *request)
{
    struct replicas replicas = {0};
    struct exposure exposure = {.is_only_on_spot = true};

    FOR_EACH_NODE(node, snapshot) {
        const int64_t count = count_on(node, request).current;

        add_replicas(&replicas, node, count);
        exposure.is_only_on_spot &= count == 0 || node_is_spot(node);
    }
    if (is_spread_service(snapshot->settings, request) && replicas.count > 1 &&
        replicas.zones.size == 1) {
        exposure.concentration =
            replicas.most_on_a_node == replicas.count ? CONCENTRATION_NODE : CONCENTRATION_ZONE;
    }
    domains_free(&replicas.zones);
    return exposure;
}
