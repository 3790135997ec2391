/* kube-scheduler's PodTopologySpread score, for the ScheduleAnyway constraints that a pod states.
 *
 *     raw   = the rounded sum of matching pods x ln(domains on offer + 2) + maxSkew - 1
 *     score = 100 x (the highest raw + the lowest - raw) / the highest
 */
#include <math.h>
#include <stdlib.h>

#include "policy/model/affinity.h"
#include "policy/model/domains.h"
#include "policy/model/quantity.h"
#include "steps.h"

enum {
    IGNORED = -1, /* the raw score of a node that lacks one of the topology keys */
};

static const char *domain_of(const struct node_info *node,
                             const struct spread_constraint *constraint)
{
    return labels_get(&node->object->labels, constraint->topology_key);
}

static bool has_every_key(const struct node_info *node, const struct affinity *affinity)
{
    for (size_t i = 0; node && i < affinity->spread_count; i++) {
        if (!affinity->spreads[i].is_required && !domain_of(node, &affinity->spreads[i])) {
            return false;
        }
    }
    return node != NULL;
}

static bool is_included(const struct node_info *node, const struct pod *pod,
                        const struct spread_constraint *constraint)
{
    return has_every_key(node, pod->traits->affinity) &&
           (!constraint->honors_node_affinity ||
            constraints_select(pod->constraints, node->object)) &&
           !(constraint->honors_node_taints && untolerated_taint(node->object, pod->constraints));
}

/* Here, unlike anywhere else, a selector without requirements matches no pod. */
static bool has_requirements(const struct pod_selector *selector, const struct labels *own)
{
    bool has_some = selector->labels.count > 0;

    for (size_t i = 0; i < selector->match_label_keys.count; i++) {
        has_some |= labels_get(own, selector->match_label_keys.items[i]) != NULL;
    }
    return has_some;
}

static bool is_counted(const struct pod_selector *selector, const struct pod_traits *own,
                       const struct pod_traits *peer)
{
    return same_text(peer->namespace_name, own->namespace_name) && !peer->terminating &&
           pod_selector_matches(selector, &own->labels, &peer->labels);
}

bool topology_spread_depends_on(const struct pod_traits *pod, const struct pod_traits *other)
{
    for (size_t i = 0; pod->affinity && i < pod->affinity->spread_count; i++) {
        const struct spread_constraint *constraint = &pod->affinity->spreads[i];

        if (!constraint->is_required && is_counted(&constraint->pods, pod, other)) {
            return true;
        }
    }
    return false;
}

static int64_t count_matching(const struct ranking *ranking, const struct node_info *node,
                              const struct pod_selector *selector)
{
    const struct pod_traits *own = ranking->pod->traits;
    struct peer_cursor peers = peers_on(node, ranking->request);
    int64_t count = 0;

    for (const struct pod_traits *peer = peer_next(&peers); peer; peer = peer_next(&peers)) {
        count += is_counted(selector, own, peer);
    }
    return count;
}

static void count_pods(const struct ranking *ranking, const struct spread_constraint *constraint,
                       struct domains *pods)
{
    const struct snapshot *cluster = ranking->cluster;

    if (!has_requirements(&constraint->pods, &ranking->pod->traits->labels)) {
        return;
    }
    for (size_t i = 0; i < cluster->node_slots; i++) {
        const struct node_info *node = cluster->nodes[i];
        int64_t count = node ? count_matching(ranking, node, &constraint->pods) : 0;

        if (count > 0 && is_included(node, ranking->pod, constraint)) {
            domains_add(pods, constraint->topology_key, domain_of(node, constraint), count);
        }
    }
}

static bool add_constraint(const struct ranking *ranking,
                           const struct spread_constraint *constraint, const int64_t *raw,
                           double *sums)
{
    const char *key = constraint->topology_key;
    struct domains pods = {0};

    for (size_t i = 0; i < ranking->count; i++) {
        if (raw[i] != IGNORED) {
            domains_add(&pods, key, domain_of(ranking->candidates[i].node, constraint), 0);
        }
    }
    double weight = log((double)pods.size + 2);
    count_pods(ranking, constraint, &pods);
    for (size_t i = 0; i < ranking->count; i++) {
        if (raw[i] != IGNORED) {
            const char *domain = domain_of(ranking->candidates[i].node, constraint);

            sums[i] +=
                (double)domains_count(&pods, key, domain) * weight + (constraint->max_skew - 1);
        }
    }
    return domains_finish(&pods);
}

static void normalize(struct ranking *ranking, int64_t *raw, const double *sums)
{
    int64_t lowest = INT64_MAX;
    int64_t highest = 0;

    for (size_t i = 0; i < ranking->count; i++) {
        if (raw[i] != IGNORED) {
            raw[i] = llround(sums[i]);
            lowest = min64(lowest, raw[i]);
            highest = max64(highest, raw[i]);
        }
    }
    for (size_t i = 0; i < ranking->count; i++) {
        if (raw[i] != IGNORED) {
            ranking->candidates[i].precedence.preferences[PREFERENCE_TOPOLOGY_SPREAD] =
                (uint8_t)(highest == 0 ? MAX_PLUGIN_SCORE
                                       : MAX_PLUGIN_SCORE * (highest + lowest - raw[i]) / highest);
        }
    }
}

static bool has_soft_constraints(const struct affinity *affinity)
{
    for (size_t i = 0; affinity && i < affinity->spread_count; i++) {
        if (!affinity->spreads[i].is_required) {
            return true;
        }
    }
    return false;
}

bool score_topology_spread(struct ranking *ranking, int64_t *raw)
{
    const struct affinity *affinity = ranking->pod->traits->affinity;
    const struct constraints *constraints = ranking->pod->constraints;

    if (!has_soft_constraints(affinity)) {
        return true;
    }
    if (constraints && constraints->is_unread) {
        ranking->has_unread_preferences = true;
        return true;
    }
    double *sums = calloc(ranking->count + 1, sizeof *sums);
    bool added = sums != NULL;

    for (size_t i = 0; i < ranking->count; i++) {
        raw[i] = has_every_key(ranking->candidates[i].node, affinity) ? 0 : IGNORED;
    }
    for (size_t i = 0; added && i < affinity->spread_count; i++) {
        added = affinity->spreads[i].is_required ||
                add_constraint(ranking, &affinity->spreads[i], raw, sums);
    }
    if (added) {
        normalize(ranking, raw, sums);
    }
    free(sums);
    return added;
}
