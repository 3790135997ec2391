/* Stated preferences, scored as kube-scheduler's default plugins score them. */
#include "policy/model/memory.h"
#include "policy/model/quantity.h"
#include "policy/schedule/rejections.h"
#include "steps.h"

bool preferences_depend_on(const struct snapshot *snapshot, const struct pod_traits *pod,
                           const struct pod_traits *other)
{
    return pod_affinity_depends_on(snapshot, pod, other) || topology_spread_depends_on(pod, other);
}

static int64_t count_untolerated(const struct node_info *node,
                                 const struct constraints *constraints)
{
    int64_t count = 0;

    for (size_t i = 0; node->has_soft_taints && i < node->object->taint_count; i++) {
        const struct taint *taint = &node->object->taints[i];

        count += taint_is_soft(taint) && !constraints_tolerate(constraints, taint);
    }
    return count;
}

/* 100 - 100 x untolerated PreferNoSchedule taints / the most that any node has */
static void score_taints(struct ranking *ranking, int64_t *raw)
{
    const struct constraints *constraints = ranking->pod->constraints;
    int64_t most = 0;

    for (size_t i = 0; ranking->snapshot->soft_taint_nodes > 0 && i < ranking->count; i++) {
        const struct node_info *node = ranking->candidates[i].node;

        raw[i] = node ? count_untolerated(node, constraints) : 0;
        most = max64(most, raw[i]);
    }
    if (most > 0 && constraints && constraints->is_unread) {
        ranking->has_unread_preferences = true;
        return;
    }
    for (size_t i = 0; most > 0 && i < ranking->count; i++) {
        ranking->candidates[i].precedence.preferences[PREFERENCE_TAINTS] =
            (uint8_t)(MAX_PLUGIN_SCORE - MAX_PLUGIN_SCORE * raw[i] / most);
    }
}

static int64_t matched_weight(const struct affinity *affinity, const struct node_info *node)
{
    int64_t weight = 0;

    for (size_t i = 0; node && i < affinity->node_term_count; i++) {
        const struct preferred_node_term *term = &affinity->node_terms[i];

        weight += node_term_matches(&term->selector, node->object) ? term->weight : 0;
    }
    return weight;
}

/* 100 x the weight of the terms that the node matches / the best node's */
static void score_node_affinity(struct ranking *ranking, int64_t *raw)
{
    const struct affinity *affinity = ranking->pod->traits->affinity;
    int64_t most = 0;

    for (size_t i = 0; affinity && affinity->node_term_count > 0 && i < ranking->count; i++) {
        raw[i] = matched_weight(affinity, ranking->candidates[i].node);
        most = max64(most, raw[i]);
    }
    for (size_t i = 0; most > 0 && i < ranking->count; i++) {
        ranking->candidates[i].precedence.preferences[PREFERENCE_NODE_AFFINITY] =
            (uint8_t)(MAX_PLUGIN_SCORE * raw[i] / most);
    }
}

bool node_suits_as_well(const struct snapshot *snapshot, const struct pod_info *info,
                        const struct node_info *own, const struct node_info *other)
{
    const struct affinity *affinity = info->pod->traits->affinity;
    const struct constraints *constraints = info->pod->constraints;

    return rejections_of_like_pods(other, info->request, snapshot->now).count == 0 &&
           count_untolerated(other, constraints) <= count_untolerated(own, constraints) &&
           (!affinity || matched_weight(affinity, other) >= matched_weight(affinity, own));
}

static void score_plugins(struct ranking *ranking, const struct affinity *spread)
{
    const struct affinity *affinity = ranking->pod->traits->affinity;
    int64_t *raw = xreallocarray(NULL, ranking->count, sizeof *raw);

    ranking->has_unread_preferences = affinity && affinity->is_unread;
    score_taints(ranking, raw);
    score_node_affinity(ranking, raw);
    score_pod_affinity(ranking, raw);
    score_topology_spread(ranking, spread, raw);
    free(raw);
}

void score_preferences(struct ranking *ranking)
{
    score_plugins(ranking, ranking->pod->traits->affinity);
}

bool peers_suit_as_well(const struct snapshot *snapshot, const struct pod_info *info,
                        const struct node_info *own, const struct node_info *other)
{
    struct candidate pair[] = {candidate_of(own), candidate_of(other)};
    struct ranking ranking = {snapshot, info->pod, info->request, .candidates = pair, .count = 2};
    const uint8_t *before = pair[0].precedence.preferences;
    const uint8_t *after = pair[1].precedence.preferences;

    score_preferences(&ranking);
    return after[PREFERENCE_POD_AFFINITY] >= before[PREFERENCE_POD_AFFINITY] &&
           after[PREFERENCE_TOPOLOGY_SPREAD] >= before[PREFERENCE_TOPOLOGY_SPREAD];
}

void score_as_kube_scheduler(struct ranking *ranking)
{
    score_plugins(ranking, spread_with_defaults(ranking->pod->traits));
}
