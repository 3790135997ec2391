/* kube-scheduler's InterPodAffinity and PodTopologySpread filters. The cluster's pods are counted
 * by topology domain once. A changed node adds only its difference from the snapshot's. */
#include "peers.h"

#include "policy/model/domains.h"
#include "policy/model/memory.h"
#include "steps.h"

struct affinity_counts {
    struct domains wanted;   /* pods that match all of the pod's affinity terms */
    struct domains unwanted; /* pods that match one of its anti-affinity terms */
    struct domains barring;  /* other pods' anti-affinity terms that match it */
    int64_t wanted_anywhere;
};

struct spread_counts {
    struct domains pods;
    const char *emptiest; /* a domain */
    int64_t fewest[2];    /* pods there, and in the next emptiest */
};

struct peer_counts {
    const struct snapshot *snapshot;
    const struct pod_request *request;
    const struct affinity *rules; /* never NULL */
    bool has_own_terms;
    bool skips_affinity; /* for want of namespaces' labels */
    bool is_counted;
    bool doubts_others;
    struct affinity_counts affinity;
    struct spread_counts spreads[]; /* for each of the pod's constraints, hard or not */
};

static bool is_hard(const struct pod_affinity_term *term, bool is_anti)
{
    return term->is_required && term->is_anti == is_anti;
}

struct peer_counts *peers_new(const struct fit *fit)
{
    static const struct affinity none;
    const struct affinity *stated = fit->request->traits->affinity;
    const struct affinity *rules = stated ? stated : &none;
    struct peer_counts *peers =
        xcalloc(1, sizeof *peers + rules->spread_count * sizeof *peers->spreads);

    *peers = (struct peer_counts){fit->snapshot, fit->request, .rules = rules};
    for (size_t i = 0; i < rules->pod_term_count; i++) {
        const struct pod_affinity_term *term = &rules->pod_terms[i];

        peers->has_own_terms |= term->is_required;
        peers->skips_affinity |= is_hard(term, false) && term_needs_namespaces(term) &&
                                 fit->snapshot->objects[KIND_NAMESPACE]->count == 0;
    }
    return peers;
}

static void free_affinity_counts(struct affinity_counts *counts)
{
    domains_free(&counts->wanted);
    domains_free(&counts->unwanted);
    domains_free(&counts->barring);
}

void peers_free(struct peer_counts *peers)
{
    free_affinity_counts(&peers->affinity);
    for (size_t i = 0; i < peers->rules->spread_count; i++) {
        domains_free(&peers->spreads[i].pods);
    }
    free(peers);
}

/* Affinity */

static bool matches_all_affinity(const struct peer_counts *peers, const struct pod_traits *other)
{
    for (size_t i = 0; i < peers->rules->pod_term_count; i++) {
        const struct pod_affinity_term *term = &peers->rules->pod_terms[i];

        if (is_hard(term, false) &&
            term_selects(peers->snapshot, term, peers->request->traits, other) != TRISTATE_TRUE) {
            return false;
        }
    }
    return true;
}

/* Returns 0 for a node that is in no domain of the term. */
static int add_to_domain(struct domains *domains, const struct pod_affinity_term *term,
                         const struct node_info *node, int sign)
{
    const char *value = labels_get(&node->object->labels, term->topology_key);

    domains_add(domains, term->topology_key, value, sign);
    return value ? sign : 0;
}

static void count_own_terms(const struct peer_counts *peers, struct affinity_counts *counts,
                            const struct node_info *node, const struct pod_info *other, int sign)
{
    const struct pod_traits *traits = other->request->traits;

    /* A nominated pod may never come, so it can keep the pod away but not let it in. */
    bool is_wanted = other->state != BINDING_NOMINATED && matches_all_affinity(peers, traits);

    for (size_t i = 0; i < peers->rules->pod_term_count; i++) {
        const struct pod_affinity_term *term = &peers->rules->pod_terms[i];

        if (is_hard(term, false) && is_wanted) {
            counts->wanted_anywhere += add_to_domain(&counts->wanted, term, node, sign);
        } else if (is_hard(term, true) &&
                   term_selects(peers->snapshot, term, peers->request->traits, traits) ==
                       TRISTATE_TRUE) {
            add_to_domain(&counts->unwanted, term, node, sign);
        }
    }
}

static void count_others_terms(struct peer_counts *peers, struct affinity_counts *counts,
                               const struct node_info *node, const struct pod_traits *other,
                               int sign)
{
    peers->doubts_others |= other->affinity->is_unread;
    for (size_t i = 0; i < other->affinity->pod_term_count; i++) {
        const struct pod_affinity_term *term = &other->affinity->pod_terms[i];
        enum tristate selects =
            is_hard(term, true) ? term_selects(peers->snapshot, term, other, peers->request->traits)
                                : TRISTATE_FALSE;

        peers->doubts_others |= !selects;
        if (selects == TRISTATE_TRUE) {
            add_to_domain(&counts->barring, term, node, sign);
        }
    }
}

/* kube-scheduler skips InterPodAffinity otherwise, and with it the terms of nominated pods. */
static bool is_plugin_active(const struct peer_counts *peers)
{
    return peers->has_own_terms || peers->affinity.barring.size > 0;
}

static void count_pod(struct peer_counts *peers, struct affinity_counts *counts,
                      const struct node_info *node, const struct pod_info *other, int sign)
{
    if (peers->has_own_terms) {
        count_own_terms(peers, counts, node, other, sign);
    }
    if (other->request->traits->affinity &&
        (other->state != BINDING_NOMINATED || is_plugin_active(peers))) {
        count_others_terms(peers, counts, node, other->request->traits, sign);
    }
}

/* Returns how many pods it looked at. */
static size_t count_node(struct peer_counts *peers, struct affinity_counts *counts,
                         const struct node_info *node, int sign)
{
    bool is_copy = node != peers->snapshot->nodes[node->position];

    if (!peers->has_own_terms && !node->has_required_anti_affinity) {
        return 0;
    }
    FOR_EACH_POD(other, node->pods) {
        if (is_copy || other->state != BINDING_NOMINATED) {
            count_pod(peers, counts, node, other, sign);
        }
    }
    return node->pods.count;
}

/* The first of a group that wants to be together may start anywhere. */
static void check_affinity(const struct peer_counts *peers, const struct affinity_counts *change,
                           const struct labels *labels, struct fit_result *result)
{
    const struct affinity_counts *counts = &peers->affinity;
    bool is_first = counts->wanted_anywhere + change->wanted_anywhere == 0 &&
                    matches_all_affinity(peers, peers->request->traits);

    for (size_t i = 0; i < peers->rules->pod_term_count; i++) {
        const struct pod_affinity_term *term = &peers->rules->pod_terms[i];
        const char *key = term->topology_key;
        const char *value = labels_get(labels, key);
        int64_t wanted =
            domains_count(&counts->wanted, key, value) + domains_count(&change->wanted, key, value);

        if (is_hard(term, false) && (!value || (wanted == 0 && !is_first))) {
            add_shortfall(result, (struct shortfall){OBSTACLE_POD_AFFINITY, .subject = key});
            return;
        }
    }
}

static void check_anti_affinity(enum obstacle obstacle, const struct domains *counts,
                                const struct domains *change, const struct labels *labels,
                                struct fit_result *result)
{
    const struct names *keys[] = {&counts->keys, &change->keys};

    for (size_t list = 0; list < 2; list++) {
        for (size_t i = 0; i < keys[list]->count; i++) {
            const char *key = keys[list]->items[i];
            const char *value = labels_get(labels, key);

            if (domains_count(counts, key, value) + domains_count(change, key, value) > 0) {
                add_shortfall(result, (struct shortfall){obstacle, .subject = key});
                return;
            }
        }
    }
}

/* Topology spread */

/* Constraints that were not read would include no node. */
static bool is_evaluated(const struct peer_counts *peers, size_t index)
{
    const struct constraints *constraints = peers->request->constraints;

    return peers->rules->spreads[index].is_required && !(constraints && constraints->is_unread);
}

static bool is_included(const struct peer_counts *peers, size_t index, const struct node_info *node)
{
    return spread_includes(peers->rules, &peers->rules->spreads[index], peers->request->constraints,
                           node->object);
}

static void find_emptiest(struct spread_counts *counts)
{
    counts->fewest[0] = counts->fewest[1] = INT64_MAX;
    for (size_t i = 0; i < counts->pods.capacity; i++) {
        const struct domain *domain = &counts->pods.slots[i];

        if (domain->label.key && domain->count < counts->fewest[0]) {
            counts->emptiest = domain->label.value;
            counts->fewest[1] = counts->fewest[0];
            counts->fewest[0] = domain->count;
        } else if (domain->label.key) {
            counts->fewest[1] = min64(counts->fewest[1], domain->count);
        }
    }
}

static void add_to_spread(struct peer_counts *peers, size_t index, const struct node_info *node,
                          int64_t pods)
{
    const char *key = peers->rules->spreads[index].topology_key;

    domains_add(&peers->spreads[index].pods, key, labels_get(&node->object->labels, key), pods);
}

static bool spread_selects(const struct peer_counts *peers, size_t index,
                           const struct pod_traits *other)
{
    const struct pod_traits *own = peers->request->traits;

    return same_text(other->namespace_name, own->namespace_name) &&
           pod_selector_matches(&peers->rules->spreads[index].pods, &own->labels, &other->labels);
}

/* How many more pods count on a changed copy than on the snapshot's node. */
static int64_t spread_change(const struct peer_counts *peers, size_t index,
                             const struct node_info *copy)
{
    const struct spread_constraint *constraint = &peers->rules->spreads[index];
    const struct node_info *original = peers->snapshot->nodes[copy->position];

    if (copy == original) {
        return 0;
    }
    int64_t change = spread_count_on(constraint, peers->request, copy);
    FOR_EACH_POD(other, copy->pods) {
        change += other->state == BINDING_NOMINATED &&
                  spread_selects(peers, index, other->request->traits);
    }
    return change - (is_included(peers, index, original)
                         ? spread_count_on(constraint, peers->request, original)
                         : 0);
}

/* skew = the pods in the node's domain, with this one - the pods in the emptiest domain */
static void check_spread(const struct peer_counts *peers, size_t index,
                         const struct node_info *node, struct fit_result *result)
{
    const struct spread_constraint *constraint = &peers->rules->spreads[index];
    const struct spread_counts *counts = &peers->spreads[index];
    const char *key = constraint->topology_key;
    const char *domain = labels_get(&node->object->labels, key);
    int64_t here = domains_count(&counts->pods, key, domain) + spread_change(peers, index, node);
    int64_t fewest = min64(here, counts->fewest[same_text(domain, counts->emptiest)]);

    if (counts->pods.size < (size_t)constraint->min_domains) {
        fewest = 0;
    }
    int64_t skew = here + spread_selects(peers, index, peers->request->traits) - fewest;
    if (!domain || skew > constraint->max_skew) {
        add_shortfall(result, (struct shortfall){OBSTACLE_TOPOLOGY_SPREAD, key, domain ? skew : 0,
                                                 constraint->max_skew});
    }
}

/* Both */

static void count_spread(struct fit *fit, size_t index)
{
    struct peer_counts *peers = fit->peers;

    FOR_EACH_NODE(node, peers->snapshot) {
        if (is_included(peers, index, node)) {
            add_to_spread(peers, index, node,
                          spread_count_on(&peers->rules->spreads[index], peers->request, node));
        }
        fit->work += 1 + (int64_t)node->pods.count;
    }
    find_emptiest(&peers->spreads[index]);
}

static void count_once(struct fit *fit)
{
    struct peer_counts *peers = fit->peers;

    if (peers->is_counted) {
        return;
    }
    peers->is_counted = true;
    if (peers->has_own_terms || peers->snapshot->anti_affinity_nodes > 0) {
        FOR_EACH_NODE(node, peers->snapshot) {
            fit->work += 1 + (int64_t)count_node(peers, &peers->affinity, node, +1);
        }
    }
    for (size_t i = 0; i < peers->rules->spread_count; i++) {
        if (is_evaluated(peers, i)) {
            count_spread(fit, i);
        }
    }
}

static void check_affinities(struct fit *fit, const struct node_info *node,
                             struct fit_result *result)
{
    struct peer_counts *peers = fit->peers;
    const struct node_info *original = peers->snapshot->nodes[node->position];
    const struct labels *labels = &node->object->labels;
    struct affinity_counts change = {0};

    if (node != original) {
        count_node(peers, &change, original, -1);
        fit->work += (int64_t)count_node(peers, &change, node, +1);
    }
    if (!peers->skips_affinity) {
        check_affinity(peers, &change, labels, result);
    }
    check_anti_affinity(OBSTACLE_POD_ANTI_AFFINITY, &peers->affinity.unwanted, &change.unwanted,
                        labels, result);
    check_anti_affinity(OBSTACLE_OTHERS_ANTI_AFFINITY, &peers->affinity.barring, &change.barring,
                        labels, result);
    free_affinity_counts(&change);
}

void peers_check(struct fit *fit, const struct node_info *node, struct fit_result *result)
{
    struct peer_counts *peers = fit->peers;

    if (fit->skips_other_pods) {
        return;
    }
    count_once(fit);
    if (is_plugin_active(peers) ||
        (node->has_required_anti_affinity && node != peers->snapshot->nodes[node->position])) {
        check_affinities(fit, node, result);
    }
    for (size_t i = 0; i < peers->rules->spread_count; i++) {
        if (is_evaluated(peers, i)) {
            check_spread(peers, i, node, result);
        }
    }
}

void fit_add_pod(struct fit *fit, const struct node_info *node, const struct pod_info *info)
{
    struct peer_counts *peers = fit->peers;
    const struct node_info alone = {.pods = {(const struct pod_info *[]){info}, .count = 1}};

    fit->has_sought_claims = false;
    if (!peers->is_counted) {
        return;
    }
    count_pod(peers, &peers->affinity, node, info, +1);
    for (size_t i = 0; i < peers->rules->spread_count; i++) {
        if (is_evaluated(peers, i) && is_included(peers, i, node)) {
            add_to_spread(peers, i, node,
                          spread_count_on(&peers->rules->spreads[i], peers->request, &alone));
            find_emptiest(&peers->spreads[i]);
        }
    }
}

bool fit_doubts_other_pods(struct fit *fit)
{
    count_once(fit);
    return fit->peers->doubts_others;
}
