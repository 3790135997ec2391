/* kube-scheduler's InterPodAffinity score. Each term that matches, the pod's own or another pod's,
 * adds its weight to the other pod's domain, or takes it away. A node has the sum of its domains.
 */
#include <stdlib.h>

#include "policy/model/affinity.h"
#include "policy/model/domains.h"
#include "policy/model/quantity.h"
#include "steps.h"

#define NAMESPACE_NAME_LABEL "kubernetes.io/metadata.name"

enum {
    /* hardPodAffinityWeight: a pod that requires this one draws it a little. */
    REQUIRED_AFFINITY_WEIGHT = 1,
};

struct tally {
    const struct snapshot *cluster;
    const struct pod_traits *own;
    struct domains weights;
    bool lacks_namespaces; /* for the pod's own terms: another's must not switch our ranking off */
};

static bool reads_only_the_name(const struct selector *selector)
{
    size_t i = 0;

    while (i < selector->count && same_text(selector->items[i].key, NAMESPACE_NAME_LABEL)) {
        i++;
    }
    return i == selector->count;
}

static bool selects_namespace(struct tally *tally, const struct selector *selector,
                              const struct pod_traits *owner, const char *name)
{
    if (reads_only_the_name(selector)) {
        struct label label = {NAMESPACE_NAME_LABEL, name};
        return selector_matches(selector, &(struct labels){&label, 1}, NULL);
    }
    const struct namespace_object *known = snapshot_namespace(tally->cluster, name);

    tally->lacks_namespaces |= !known && owner == tally->own;
    return known && selector_matches(selector, &known->labels, NULL);
}

static bool covers_namespace(struct tally *tally, const struct pod_affinity_term *term,
                             const struct pod_traits *owner, const char *name)
{
    if (!term->has_namespace_selector && term->namespaces.count == 0) {
        return same_text(owner->namespace_name, name);
    }
    return names_contain(&term->namespaces, name) ||
           (term->has_namespace_selector &&
            selects_namespace(tally, &term->namespace_selector, owner, name));
}

/* 0 unless the term of `owner` matches `other`. */
static int32_t weight_of(struct tally *tally, const struct pod_affinity_term *term,
                         const struct pod_traits *owner, const struct pod_traits *other,
                         int32_t required_weight)
{
    int32_t weight = term->is_required ? required_weight : term->weight;

    weight = term->is_anti ? -term->weight : weight;
    return weight != 0 && covers_namespace(tally, term, owner, other->namespace_name) &&
                   pod_selector_matches(&term->pods, &owner->labels, &other->labels)
               ? weight
               : 0;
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

bool pod_affinity_depends_on(const struct snapshot *cluster, const struct pod_traits *pod,
                             const struct pod_traits *other)
{
    return add_peer(&(struct tally){.cluster = cluster, .own = pod}, NULL, other);
}

static void weigh_domains(struct tally *tally, const struct pod_request *request)
{
    const struct snapshot *cluster = tally->cluster;
    bool has_terms = tally->own->affinity && tally->own->affinity->pod_term_count > 0;

    for (size_t i = 0; i < cluster->node_slots; i++) {
        const struct node_info *node = cluster->nodes[i];

        if (!node || !(has_terms || node->has_pod_affinity)) {
            continue;
        }
        struct peer_cursor peers = peers_on(node, request);
        for (const struct pod_traits *peer = peer_next(&peers); peer; peer = peer_next(&peers)) {
            add_peer(tally, node, peer);
        }
    }
}

/* The caller frees the items, which are NULL if memory runs out. */
static struct names list_keys(const struct domains *domains)
{
    struct names keys = {.items = calloc(domains->size, sizeof *keys.items)};

    for (size_t i = 0; keys.items && i < domains->capacity; i++) {
        const char *key = domains->slots[i].label.key;

        if (key && !names_contain(&keys, key)) {
            keys.items[keys.count++] = key;
        }
    }
    return keys;
}

static int64_t sum_over(const struct names *keys, const struct domains *weights,
                        const struct node_info *node)
{
    int64_t sum = 0;

    for (size_t i = 0; node && i < keys->count; i++) {
        const char *key = keys->items[i];

        sum += domains_count(weights, key, labels_get(&node->object->labels, key));
    }
    return sum;
}

/* 100 x (sum - the lowest) / (the highest - the lowest) */
static void score_candidates(struct ranking *ranking, const struct tally *tally,
                             const struct names *keys, int64_t *raw)
{
    int64_t lowest = INT64_MAX;
    int64_t highest = INT64_MIN;

    for (size_t i = 0; i < ranking->count; i++) {
        raw[i] = sum_over(keys, &tally->weights, ranking->candidates[i].node);
        lowest = min64(lowest, raw[i]);
        highest = max64(highest, raw[i]);
    }
    for (size_t i = 0; highest > lowest && i < ranking->count; i++) {
        double share = (double)(raw[i] - lowest) / (double)(highest - lowest);

        ranking->candidates[i].precedence.preferences[PREFERENCE_POD_AFFINITY] =
            (uint8_t)(MAX_PLUGIN_SCORE * share);
    }
}

bool score_pod_affinity(struct ranking *ranking, int64_t *raw)
{
    struct tally tally = {.cluster = ranking->cluster, .own = ranking->pod->traits};

    weigh_domains(&tally, ranking->request);
    ranking->has_unread_preferences |= tally.lacks_namespaces;
    if (tally.weights.size > 0) {
        struct names keys = list_keys(&tally.weights);

        tally.weights.failed |= !keys.items;
        score_candidates(ranking, &tally, &keys, raw);
        free((void *)keys.items);
    }
    return domains_finish(&tally.weights);
}
