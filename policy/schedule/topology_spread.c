/* kube-scheduler's PodTopologySpread score, for ScheduleAnyway constraints.
 *
 *     raw   = the rounded sum of matching pods x ln(domains on offer + 2) + maxSkew - 1
 *     score = 100 x (the highest raw + the lowest - raw) / the highest
 */
#include <math.h>

#include "policy/model/domains.h"
#include "policy/model/memory.h"
#include "policy/model/quantity.h"
#include "steps.h"

enum {
    IGNORED = -1, /* the raw score of a node that lacks one of the topology keys */
};

const struct affinity *spread_with_defaults(const struct pod_traits *pod)
{
    static struct spread_constraint constraints[] = {
        {.topology_key = HOSTNAME_LABEL,
         .max_skew = 3,
         .is_default = true,
         .honors_node_affinity = true},
        {.topology_key = ZONE_LABEL,
         .max_skew = 5,
         .is_default = true,
         .honors_node_affinity = true},
    };
    static const struct affinity defaults = {.spreads = constraints, .spread_count = 2};

    return is_service_kind(pod->workload.kind) &&
                   !(pod->affinity && pod->affinity->spread_count > 0)
               ? &defaults
               : pod->affinity;
}

static bool has_every_key(const struct node *node, const struct affinity *affinity,
                          bool is_required)
{
    for (size_t i = 0; i < affinity->spread_count; i++) {
        const struct spread_constraint *constraint = &affinity->spreads[i];

        if (constraint->is_required == is_required && !constraint->is_default &&
            !labels_get(&node->labels, constraint->topology_key)) {
            return false;
        }
    }
    return true;
}

bool spread_includes(const struct affinity *affinity, const struct spread_constraint *constraint,
                     const struct constraints *constraints, const struct node *node)
{
    return has_every_key(node, affinity, constraint->is_required) &&
           (!constraint->honors_node_affinity || constraints_select(constraints, node)) &&
           !(constraint->honors_node_taints && untolerated_taint(node, constraints));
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

/* A Deployment's revisions are different ReplicaSets. */
static int64_t count_replicas(const struct pod_request *request, const struct node_info *node)
{
    const struct workload_identity *own = &request->traits->workload;
    int64_t count = 0;

    FOR_EACH_POD(info, node_possible_siblings(node, request)) {
        count += is_sibling(info, request) &&
                 (own->kind == WORKLOAD_STATEFUL_SET ||
                  info->request->traits->workload.revision == own->revision);
    }
    return count;
}

int64_t spread_count_on(const struct spread_constraint *constraint,
                        const struct pod_request *request, const struct node_info *node)
{
    int64_t count = 0;

    if (constraint->is_default) {
        return count_replicas(request, node);
    }
    if (!has_requirements(&constraint->pods, &request->traits->labels)) {
        return 0;
    }
    FOR_EACH_POD(info, node->pods) {
        count += info->state != BINDING_NOMINATED &&
                 is_counted(&constraint->pods, request->traits, info->request->traits);
    }
    return count;
}

/* kube-scheduler takes each node to be a domain of its own here, whatever the label says. */
static void add_by_hostname(const struct ranking *ranking,
                            const struct spread_constraint *constraint, const int64_t *raw,
                            double *sums)
{
    size_t nodes = 0;

    for (size_t i = 0; i < ranking->count; i++) {
        nodes += raw[i] != IGNORED;
    }
    double weight = log((double)nodes + 2);
    for (size_t i = 0; i < ranking->count; i++) {
        const struct node_info *node = ranking->candidates[i].node;

        if (raw[i] != IGNORED && node->hostname) {
            sums[i] += (double)spread_count_on(constraint, ranking->request, node) * weight +
                       (constraint->max_skew - 1);
        }
    }
}

/* A node without the label is in the domain "". */
static const char *domain_of(const struct node_info *node, const char *key, bool is_zone)
{
    const char *domain = is_zone ? node->zone : labels_get(&node->object->labels, key);

    return domain ? domain : "";
}

static void add_by_domain(const struct ranking *ranking, const struct affinity *affinity,
                          const struct spread_constraint *constraint, const int64_t *raw,
                          double *sums)
{
    const char *key = constraint->topology_key;
    bool is_zone = same_text(key, ZONE_LABEL);
    struct domains pods = {0};

    for (size_t i = 0; i < ranking->count; i++) {
        if (raw[i] != IGNORED) {
            domains_add(&pods, key, domain_of(ranking->candidates[i].node, key, is_zone), 0);
        }
    }
    double weight = log((double)pods.size + 2);
    FOR_EACH_NODE(node, ranking->snapshot) {
        int64_t count = spread_count_on(constraint, ranking->request, node);

        if (count > 0 &&
            spread_includes(affinity, constraint, ranking->pod->constraints, node->object)) {
            domains_add(&pods, key, domain_of(node, key, is_zone), count);
        }
    }
    for (size_t i = 0; i < ranking->count; i++) {
        const char *domain =
            raw[i] != IGNORED ? domain_of(ranking->candidates[i].node, key, is_zone) : "";

        if (*domain || (raw[i] != IGNORED && !constraint->is_default)) {
            sums[i] +=
                (double)domains_count(&pods, key, domain) * weight + (constraint->max_skew - 1);
        }
    }
    domains_free(&pods);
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

void score_topology_spread(struct ranking *ranking, const struct affinity *affinity, int64_t *raw)
{
    const struct constraints *constraints = ranking->pod->constraints;

    if (!has_soft_constraints(affinity)) {
        return;
    }
    if (constraints && constraints->is_unread) {
        ranking->has_unread_preferences = true;
        return;
    }
    double *sums = NEW(double, ranking->count);

    for (size_t i = 0; i < ranking->count; i++) {
        const struct node_info *node = ranking->candidates[i].node;

        raw[i] = node && has_every_key(node->object, affinity, false) ? 0 : IGNORED;
    }
    for (size_t i = 0; i < affinity->spread_count; i++) {
        const struct spread_constraint *constraint = &affinity->spreads[i];

        if (!constraint->is_required && same_text(constraint->topology_key, HOSTNAME_LABEL)) {
            add_by_hostname(ranking, constraint, raw, sums);
        } else if (!constraint->is_required) {
            add_by_domain(ranking, affinity, constraint, raw, sums);
        }
    }
    normalize(ranking, raw, sums);
    free(sums);
}
