/* Room that `slicewise rebalance` is freeing on a node, and keeps other pods from taking. */
#ifndef SLICEWISE_POLICY_MODEL_HOLD_H
#define SLICEWISE_POLICY_MODEL_HOLD_H
#include "policy/model/node_info.h"

#define ANNOTATION_HOLD "rebalance.slicewise/hold"

/* On a pod that is about to be evicted: the id of a check that a server has answered. */
#define ANNOTATION_HOLD_SEEN "rebalance.slicewise/hold-seen"

enum {
    /* A hold that ends later than this was written by a wrong clock, and does not count. */
    LONGEST_HOLD_SECONDS = 15 * 60,
};

struct node_hold {
    const char *reason; /* for people: NAMESPACE/POD, or "consolidation" */
    int64_t until;      /* seconds since the epoch */
    int32_t priority;   /* it does not keep out a pod with a higher one */
    struct names uids;  /* of the pods that may enter */
    uint64_t workload;  /* whose pods may enter too; 0 for none */

    /* Asks a server that this pod's scheduler calls to say, on the pod, that it has seen the hold.
     * The id is NULL if nothing is asked. Only the pod's names, UID and scheduler are set. */
    const char *check_id;
    struct pod next_victim;
};

/* NULL unless it has one that is in force. */
static inline const struct node_hold *node_hold_at(const struct node_info *node, int64_t now)
{
    const struct node_hold *hold = node->has_hold ? node->object->hold : NULL;

    return hold && now < hold->until && hold->until - now <= LONGEST_HOLD_SECONDS ? hold : NULL;
}

static inline bool node_is_held_against(const struct node_info *node, const struct pod *pod,
                                        int64_t now)
{
    const struct node_hold *hold = node_hold_at(node, now);

    return hold && pod->priority <= hold->priority && !pod_is_daemon(pod) &&
           !names_contain(&hold->uids, pod->uid) &&
           (hold->workload == 0 || hold->workload != pod->traits->workload.id);
}

#endif
