/* Which of the nodes on offer a pod should get, and the scores that make kube-scheduler agree.
 *
 * Nodes are ordered by their precedence, and only then by cost. A job's locality and the pod's
 * image settle ties. */
#ifndef SLICEWISE_POLICY_SCHEDULE_RANK_H
#define SLICEWISE_POLICY_SCHEDULE_RANK_H

#include "policy/gpu/cost.h"
#include "policy/gpu/measured.h"
#include "policy/model/snapshot.h"

enum {
    SCORE_TOP = 10,

    /* At the recommended weight, the gap to the top is more than kube-scheduler's taste for empty
     * nodes, for images and for its default spreading can add up to. */
    SCORE_RUNNER_UP = 5,
};

/* kube-scheduler's plugins that score what someone has stated. */
enum preference {
    PREFERENCE_TAINTS,
    PREFERENCE_NODE_AFFINITY,
    PREFERENCE_POD_AFFINITY,
    PREFERENCE_TOPOLOGY_SPREAD,
    PREFERENCE_COUNT,
};

/* Where all of a service's replicas would be, with the pod on a node. */
enum concentration {
    CONCENTRATION_NONE,
    CONCENTRATION_ZONE,
    CONCENTRATION_NODE,
    CONCENTRATION_COUNT,
};

/* The closest domain that a node shares with the rest of a job, or that could hold it. */
enum locality {
    LOCALITY_NONE,
    LOCALITY_ZONE,
    LOCALITY_CLIQUE,
    LOCALITY_COUNT,
};

/* All that ranks a node but its cost, from the weightiest. */
struct precedence {
    /* The pod would probably not run there. */
    bool is_held;          /* for another pod; filter refuses only pods with GPUs for that */
    bool was_turned_down;  /* by a later extender or plugin, at an earlier attempt */
    uint8_t rejections;    /* of pods like this one, while they count */
    bool has_earlier_pods; /* see is_earlier_pod */
    bool lacks_memory;     /* by measurement, like the next: see struct measured_fit */
    bool has_suspect_device;

    /* Someone has stated a wish. */
    uint8_t fallbacks;                     /* choices of its claims that the node cannot give */
    bool is_expected;                      /* rebalance holds room for it there */
    uint8_t preferences[PREFERENCE_COUNT]; /* 0 to 100; 0 throughout if the plugin has no say */

    /* The right kind of device. */
    bool is_unasked_part;
    uint8_t part_gibibytes; /* see memory_to_itself; 0 if the pod states its memory */

    uint8_t concentration;
    bool is_idle_part; /* for a pod that accepts one */

    /* These two are set only among the nodes that tie for first. */
    uint8_t locality;
    bool has_image;
};

/* A node that kube-scheduler offers for a pod. */
struct candidate {
    const char *name;
    const struct node_info *node; /* NULL if the cache does not know it */
    double cost;                  /* NAN if the node is too little known to have one */
    uint64_t standing;            /* its precedence as one number; lower is better */
    struct precedence precedence; /* the caller may set was_turned_down */
    uint8_t score;
    enum refusal refusal;
};

static inline struct candidate candidate_of(const struct node_info *node)
{
    return (struct candidate){node->object->name, .node = node};
}

struct ranking {
    const struct snapshot *snapshot; /* in which the pod is on no node, or only nominated */
    const struct pod *pod;
    const struct pod_request *request;
    bool lacks_peers; /* a pod that its preferences depend on is on a node that we do not know */
    bool is_behind;   /* the snapshot may still show siblings that have ended */
    struct candidate *candidates;
    size_t count;

    /* How many of the best will be used; 0 for all. The rest may lack a true cost. */
    size_t wanted;

    /* Results. */
    struct memory_need need;
    uint64_t first_standing;           /* of the nodes among which cost decides */
    const struct candidate *favourite; /* alone has the top score; NULL if there is no such */
    bool has_unread_preferences;       /* so the scores leave the choice to kube-scheduler */
    bool is_first_replica;             /* of a service to be spread, as far as the nodes show */
    bool needs_spread;                 /* its service is still in one zone */
};

/* Sets every cost, precedence and score. */
void rank_candidates(struct ranking *ranking);

/* Writes the best of the ranked candidates, the favourite first, and returns how many. */
size_t ranking_leaders(const struct ranking *ranking, const struct candidate **leaders,
                       size_t limit);

/* The first of those. There must be a candidate. */
const struct candidate *ranking_best(const struct ranking *ranking);

/* Sets only the preferences, as kube-scheduler alone would: for a controller's pod that states no
 * topology spread, with its default one. */
void score_as_kube_scheduler(struct ranking *ranking);

/* The terms of a ranked candidate's cost. The total is NAN if it has none. */
struct cost candidate_cost(const struct ranking *ranking, const struct candidate *candidate);

/* What measurements say of a ranked candidate, whose node must be known. */
struct measured_fit candidate_measured_fit(const struct ranking *ranking,
                                           const struct candidate *candidate);

/* Where the other pod is would change the pod's score for its preferences. */
bool preferences_depend_on(const struct snapshot *snapshot, const struct pod_traits *pod,
                           const struct pod_traits *other);

/* By all that the pod prefers of a node itself, and by its kubelet, `other` is no worse. */
bool node_suits_as_well(const struct snapshot *snapshot, const struct pod_info *info,
                        const struct node_info *own, const struct node_info *other);

/* The same by what it prefers of other pods. It must be on no node of the snapshot. */
bool peers_suit_as_well(const struct snapshot *snapshot, const struct pod_info *info,
                        const struct node_info *own, const struct node_info *other);

/* What one failure could take from a service, by the nodes of its replicas. */
struct exposure {
    enum concentration concentration; /* none for a lone replica, and for one that packs */
    bool is_only_on_spot;
};

struct exposure exposure_of(const struct snapshot *snapshot, const struct pod_request *request);

/* Its cloud may take it away at short notice. */
bool node_is_spot(const struct node_info *node);

/* kube-scheduler's default weight for a plugin, that plugin's weighted score, and the sum. */

static inline int preference_weight(enum preference preference)
{
    return preference == PREFERENCE_TAINTS ? 3 : 2;
}

static inline int preference_points(const struct precedence *precedence, enum preference preference)
{
    return precedence->preferences[preference] * preference_weight(preference);
}

static inline int preference_total(const struct precedence *precedence)
{
    int total = 0;

    for (enum preference preference = 0; preference < PREFERENCE_COUNT; preference++) {
        total += preference_points(precedence, preference);
    }
    return total;
}

/* For a loop over candidates that has reached `index`. */
__attribute__((always_inline)) static inline void prefetch_ahead(const struct candidate *candidates,
                                                                 size_t index, size_t count)
{
    const size_t distance = 16;

    if (index + distance < count) {
        node_prefetch(candidates[index + distance].node);
    }
}

#endif
