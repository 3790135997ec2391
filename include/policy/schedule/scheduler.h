/* Which node would kube-scheduler and slicewise give this pod? The one answer: the nodes that fit,
 * ranked as the prioritize webhook ranks them. */
#ifndef SLICEWISE_POLICY_SCHEDULE_SCHEDULER_H
#define SLICEWISE_POLICY_SCHEDULE_SCHEDULER_H

#include "policy/schedule/fit.h"
#include "policy/schedule/overlay.h"
#include "policy/schedule/rank.h"

/* Who has yet to judge the candidates. */
enum filters {
    FILTERS_OURS, /* kube-scheduler has offered them; their nodes may be NULL */
    FILTERS_ALL,
};

/* Returns those that pass, ready for rank_candidates, in a list that the caller frees. With
 * FILTERS_OURS it also sets each refusal. */
struct ranking filter_candidates(struct fit *fit, enum filters filters,
                                 struct candidate *candidates, size_t count);

/* The pod may get a shared GPU on this node, and on any of the ranking's. */
bool may_share_on(const struct node_info *node, const struct pod_request *request);
bool ranking_may_share(const struct ranking *ranking);

struct scheduler {
    struct overlay *overlay;
    const uint32_t *positions; /* of the nodes to choose among, which all exist */
    size_t position_count;
    int64_t work; /* so far, as a fit counts it */
};

/* The nodes that the pod fits. The caller frees the candidates. */
struct ranking scheduler_rank(struct scheduler *scheduler, const struct pod_info *info);

/* NULL if the pod fits none. */
const struct node_info *scheduler_choose(struct scheduler *scheduler, const struct pod_info *info);

/* Adds like pods to the overlay until one finds no node, and returns how many. The nodes are ranked
 * for the first. For each of the rest, only the node that changed gets a new cost. */
size_t scheduler_place(struct scheduler *scheduler, const struct pod_info *const *pods,
                       size_t count);

/* kube-scheduler's queue: by priority, then by age. Negative if `a` comes first. */
int queue_compare(const struct pod *a, const struct pod *b);

#endif
