/* The steps of a ranking and of a fit. */
#ifndef SLICEWISE_POLICY_SCHEDULE_STEPS_H
#define SLICEWISE_POLICY_SCHEDULE_STEPS_H

#include <math.h>

#include "policy/model/affinity.h"
#include "policy/schedule/rank.h"

enum {
    MAX_PLUGIN_SCORE = 100,
};

/* Sets the candidates' preferences. */
void score_preferences(struct ranking *ranking);

/* Each is one plugin of kube-scheduler's, for score_preferences. `raw` is scratch space, with a
 * number for each candidate. */
void score_pod_affinity(struct ranking *ranking, int64_t *raw);
void score_topology_spread(struct ranking *ranking, const struct affinity *affinity, int64_t *raw);

/* The constraints that kube-scheduler scores the pod by. May be NULL. */
const struct affinity *spread_with_defaults(const struct pod_traits *pod);

/* Their parts of preferences_depend_on. */
bool pod_affinity_depends_on(const struct snapshot *snapshot, const struct pod_traits *pod,
                             const struct pod_traits *other);
bool topology_spread_depends_on(const struct pod_traits *pod, const struct pod_traits *other);

/* Whether a term of `owner` selects `other`; 0 if that hangs on labels of an unknown namespace. */
enum tristate term_selects(const struct snapshot *snapshot, const struct pod_affinity_term *term,
                           const struct pod_traits *owner, const struct pod_traits *other);

/* The term selects namespaces by more than their names. */
bool term_needs_namespaces(const struct pod_affinity_term *term);

/* The node has the keys of all the pod's constraints that are as hard as this one, and the
 * constraint's policies include it. */
bool spread_includes(const struct affinity *affinity, const struct spread_constraint *constraint,
                     const struct constraints *constraints, const struct node *node);

/* The node's pods that the constraint counts, but for nominated ones. */
int64_t spread_count_on(const struct spread_constraint *constraint,
                        const struct pod_request *request, const struct node_info *node);

/* The pod is a service's replica, and nobody has opted out of spreading it. */
bool is_spread_service(const struct settings *settings, const struct pod_request *request);

/* Sets the candidates' concentration. */
void judge_availability(struct ranking *ranking);

/* Sets each candidate's precedence and standing, and the first standing. */
void judge_precedence(struct ranking *ranking);

/* The part of a standing that says how unlikely the pod is to run there as it asks. */
uint64_t trouble_of(uint64_t standing);

/* For a candidate whose node has changed since it was ranked. */
void update_standing(const struct ranking *ranking, struct candidate *candidate);
void update_cost(const struct ranking *ranking, struct candidate *candidate);

static inline bool is_plain_node_for_plain_pod(const struct node_info *node,
                                               const struct pod_request *request)
{
    return request->gpu_count == 0 && node && node->cards == 0;
}

/* The one order of ranked candidates. Among equals, a pod without GPUs goes where most CPU is free,
 * as kube-scheduler would have it. The name decides last, so that the order of the request never
 * does. */
static inline bool ranks_before(const struct candidate *a, const struct candidate *b,
                                const struct pod_request *request)
{
    if (a->standing != b->standing) {
        return a->standing < b->standing;
    }
    if (isnan(a->cost) || isnan(b->cost)) {
        return !isnan(a->cost) || (isnan(b->cost) && strcmp(a->name, b->name) < 0);
    }
    bool is_plain = is_plain_node_for_plain_pod(a->node, request);

    if (is_plain != is_plain_node_for_plain_pod(b->node, request)) {
        return is_plain;
    }
    if (a->cost != b->cost) {
        return a->cost < b->cost;
    }
    int64_t more_cpu = request->gpu_count > 0
                           ? 0
                           : node_free_load(a->node).cpu_milli - node_free_load(b->node).cpu_milli;
    return more_cpu != 0 ? more_cpu > 0 : strcmp(a->name, b->name) < 0;
}

/* Replaces the favourite if another node is as good and has the pod's job or its image. */
void break_ties(struct ranking *ranking);

#endif
