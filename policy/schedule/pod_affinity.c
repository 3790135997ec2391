/* kube-scheduler's InterPodAffinity score. Each term that matches, the pod's own or another pod's,
 * adds its weight to the other pod's domain, or takes it away. A node has the sum of its domains.
 */
#include "policy/model/domains.h"
#include "policy/model/quantity.h"
#include "steps.h"

#define NAMESPACE_NAME_LABEL "kubernetes.io/metadata.name"

enum {
    /* hardPodAffinityWeight: a pod that requires this one draws it a little. */
    REQUIRED_AFFINITY_WEIGHT = 1,
};

struct tally {
    const struct snapshot *snapshot;
    const struct pod_traits *own;
    struct domains weights;
    bool lacks_namespaces; /* for the pod's own terms: another's must not switch our ranking off */
};

bool term_needs_namespaces(const struct pod_affinity_term *term)
{
    const struct selector *selector = &term->namespace_selector;
    size_t i = 0;

    while (i < selector->count && same_text(selector->items[i].key, NAMESPACE_NAME_LABEL)) {
        i++;
    }
    return i < selector->count;
}

static enum tristate as_tristate(bool value)
{
    return value ? TRISTATE_TRUE : TRISTATE_FALSE;
}

static enum tristate covers_namespace(const struct snapshot *snapshot,
                                      const struct pod_affinity_term *term,
                                      const struct pod_traits *owner, const char *name)
{
    struct label label = {NAMESPACE_NAME_LABEL, name};

    if (names_contain(&term->namespaces, name)) {
        return TRISTATE_TRUE;
    }
    if (!term->has_namespace_selector) {
        return as_tristate(term->namespaces.count == 0 && same_text(owner->namespace_name, name));
    }
    if (!term_needs_namespaces(term)) {
        return as_tristate(
            selector_matches(&term->namespace_selector, &(struct labels){&label, 1}, NULL));
    }
    const struct namespace_object *known = snapshot_namespace(snapshot, name);
    return known ? as_tristate(selector_matches(&term->namespace_selector, &known->labels, NULL))
                 : 0;
}

enum tristate term_selects(const struct snapshot *snapshot, const struct pod_affinity_term *term,
                           const struct pod_traits *owner, const struct pod_traits *other)
{
    enum tristate covers = covers_namespace(snapshot, term, owner, other->namespace_name);

    return covers != TRISTATE_FALSE &&
                   pod_selector_matches(&term->pods, &owner->labels, &other->labels)
               ? covers
               : TRISTATE_FALSE;
}

/* 0 unless the term of `owner` matches `other`. */
static int32_t weight_of(struct tally *tally, const struct pod_affinity_term *term,
                         const struct pod_traits *owner, const struct pod_traits *other,
                         int32_t required_weight)
{
    int32_t weight = term->is_required ? required_weight : term->weight;

    weight = term->is_anti ? -term->weight : weight;
    enum tristate selects =
        weight != 0 ? term_selects(tally->snapshot, term, owner, other) : TRISTATE_FALSE;

    tally->lacks_namespaces |= !selects && owner == tally->own;
    return selects == TRISTATE_TRUE ? weight : 0;
}

/* Adds the terms of `owner` that match `other`, and says whether any does. One of the two is on the
 * node, which may be NULL. */
static bool add_terms(struct tally *tally, const struct node_info *node,
                      const struct pod_traits *owner, const struct pod_traits *other,
                      int32_t required_weight)
{
    bool matches = false;

    for (size_t i = 0; owner->affinity && i < owner->affinity->pod_term_count; i++) {
        const struct pod_affinity_term *term = &owner->affinity->pod_terms[i];
        int32_t weight = weight_of(tally, term, owner, other, required_weight);

        matches |= weight != 0;
        if (weight != 0 && node) {
            domains_add(&tally->weights, term->topology_key,
                        labels_get(&node->object->labels, term->topology_key), weight);
        }
    }
    return matches;
}

static bool add_peer(struct tally *tally, const struct node_info *node,
                     const struct pod_traits *peer)
{
    bool matches_ours = add_terms(tally, node, tally->own, peer, 0);

    return add_terms(tally, node, peer, tally->own, REQUIRED_AFFINITY_WEIGHT) || matches_ours;
}

bool pod_affinity_depends_on(const struct snapshot *snapshot, const struct pod_traits *pod,
                             const struct pod_traits *other)
{
    return add_peer(&(struct tally){.snapshot = snapshot, .own = pod}, NULL, other);
}

static void weigh_domains(struct tally *tally)
{
    bool has_terms = tally->own->affinity && tally->own->affinity->pod_term_count > 0;

    if (!has_terms && tally->snapshot->pod_affinity_nodes == 0) {
        return;
    }
    FOR_EACH_NODE(node, tally->snapshot) {
        if (!has_terms && !node->has_pod_affinity) {
            continue;
        }
        FOR_EACH_POD(peer, node->pods) {
            if (peer->state != BINDING_NOMINATED) {
                add_peer(tally, node, peer->request->traits);
            }
        }
    }
}

/* 100 x (sum - the lowest) / (the highest - the lowest) */
static void score_candidates(struct ranking *ranking, const struct domains *weights, int64_t *raw)
{
    int64_t lowest = INT64_MAX;
    int64_t highest = INT64_MIN;

    for (size_t i = 0; i < ranking->count; i++) {
        const struct node_info *node = ranking->candidates[i].node;

        raw[i] = node ? domains_sum(weights, &node->object->labels) : 0;
        lowest = min64(lowest, raw[i]);
        highest = max64(highest, raw[i]);
    }
    for (size_t i = 0; highest > lowest && i < ranking->count; i++) {
        double share = (double)(raw[i] - lowest) / (double)(highest - lowest);

        ranking->candidates[i].precedence.preferences[PREFERENCE_POD_AFFINITY] =
            (uint8_t)(MAX_PLUGIN_SCORE * share);
    }
}

void score_pod_affinity(struct ranking *ranking, int64_t *raw)
{
    struct tally tally = {.snapshot = ranking->snapshot, .own = ranking->pod->traits};

    weigh_domains(&tally);
    ranking->has_unread_preferences |= tally.lacks_namespaces;
    if (tally.weights.size > 0) {
        score_candidates(ranking, &tally.weights, raw);
    }
    domains_free(&tally.weights);
}
