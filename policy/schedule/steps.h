/* The steps of a ranking. Those that return bool fail only for lack of memory. */
#ifndef SLICEWISE_POLICY_SCHEDULE_STEPS_H
#define SLICEWISE_POLICY_SCHEDULE_STEPS_H

#include "policy/schedule/rank.h"

enum {
    MAX_PLUGIN_SCORE = 100,
};

/* Sets the candidates' preferences. */
bool score_preferences(struct ranking *ranking);

/* Each is one plugin of kube-scheduler's, for score_preferences. `raw` is scratch space, with a
 * number for each candidate. */
bool score_pod_affinity(struct ranking *ranking, int64_t *raw);
bool score_topology_spread(struct ranking *ranking, int64_t *raw);

/* Their parts of preferences_depend_on. */
bool pod_affinity_depends_on(const struct snapshot *cluster, const struct pod_traits *pod,
                             const struct pod_traits *other);
bool topology_spread_depends_on(const struct pod_traits *pod, const struct pod_traits *other);

/* The pod states a preference whose outcome depends on where other pods are. */
bool prefers_by_other_pods(const struct pod *pod);

/* The pod is a service's replica, and nobody has opted out of spreading it. */
bool is_spread_service(const struct settings *settings, const struct pod_request *request);

/* Sets the candidates' concentration. */
bool judge_availability(struct ranking *ranking);

/* A total order of candidates that have a cost. */
bool is_cheaper(const struct candidate *a, const struct candidate *b,
                const struct pod_request *request);

/* Replaces the favourite if another node is as good and has the pod's job or its image. */
bool break_ties(struct ranking *ranking);

#endif
