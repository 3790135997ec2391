/* A pod's preferred node affinity, its pod affinity and anti-affinity, and its topology spread. */
#ifndef SLICEWISE_POLICY_MODEL_AFFINITY_H
#define SLICEWISE_POLICY_MODEL_AFFINITY_H

#include "policy/model/objects.h"

struct preferred_node_term {
    struct selector selector; /* matches no node if it is empty */
    int32_t weight;
};

/* A labelSelector, narrowed by the labels of the pod that states it. */
struct pod_selector {
    struct selector labels;
    struct names match_label_keys;
    struct names mismatch_label_keys;
};

struct pod_affinity_term {
    struct pod_selector pods;
    struct names namespaces;
    struct selector namespace_selector;
    const char *topology_key;
    int32_t weight; /* 0 if it is required */
    bool has_namespace_selector;
    bool is_required;
    bool is_anti;
};

struct spread_constraint {
    struct pod_selector pods;
    const char *topology_key;
    int32_t max_skew;
    int32_t min_domains;
    bool is_required; /* DoNotSchedule */
    bool is_default;  /* kube-scheduler's own: it counts the pods of the controller, not `pods` */
    bool honors_node_affinity;
    bool honors_node_taints;
};

/* Pods with equal rules share one struct. */
struct affinity {
    struct preferred_node_term *node_terms;
    size_t node_term_count;
    struct pod_affinity_term *pod_terms;
    size_t pod_term_count;
    struct spread_constraint *spreads;
    size_t spread_count;
    bool has_required_anti_affinity;
    bool is_unread; /* the rules were too long to keep, and the lists are empty */
};

/* `own` are the labels of the pod that states the selector. */
bool pod_selector_matches(const struct pod_selector *selector, const struct labels *own,
                          const struct labels *other);

/* It has a preference whose outcome depends on where other pods are. Takes NULL. */
bool prefers_by_other_pods(const struct affinity *affinity);

#endif
