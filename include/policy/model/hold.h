/* Room that `slicewise rebalance` is freeing on a node, and keeps other pods from taking. */
#ifndef SLICEWISE_POLICY_MODEL_HOLD_H
#define SLICEWISE_POLICY_MODEL_HOLD_H
#include "policy/model/node_info.h"

#define ANNOTATION_HOLD "rebalance.slicewise/hold"

/* On the pod that a check names, with its id. The first is from a server that the pod's scheduler
 * is known to call, and the second from any other. */
#define ANNOTATION_HOLD_SEEN "rebalance.slicewise/hold-seen"
#define ANNOTATION_HOLD_READ "rebalance.slicewise/hold-read"

enum {
    /* A hold that ends later than this was written by a wrong clock, and does not count. */
    LONGEST_HOLD_SECONDS = 15 * 60,
};

/* What the pods that a hold is for will take of the node. */
struct held_room {
    const char *resource; /* NULL if they take no GPU */
    int64_t units;
    struct load load;
};

struct node_hold {
    const char *reason; /* for people: NAMESPACE/POD, or a word such as "consolidation" */
    int64_t until;      /* seconds since the epoch */
    int32_t priority;   /* it does not keep out a pod with a higher one */

    /* It is for these pods, and for all of these workloads. */
    struct names uids;
    uint64_t *workloads;
    size_t workload_count;

    bool is_partial; /* others may have all but the room; else it holds the whole node */
    struct held_room room;

    /* Asks the servers to say, on this pod, that they have seen the hold. The id is NULL if nothing
     * is asked. Only the pod's names, UID and scheduler are set. */
    const char *check_id;
    struct pod checked_pod;
};

/* NULL unless it has one that is in force. */
static inline const struct node_hold *node_hold_at(const struct node_info *node, int64_t now)
{
    const struct node_hold *hold = node->has_hold ? node->object->hold : NULL;

    return hold && now < hold->until && hold->until - now <= LONGEST_HOLD_SECONDS ? hold : NULL;
}

bool hold_is_for(const struct node_hold *hold, const struct pod *pod);
bool hold_keeps_out(const struct node_hold *hold, const struct node_info *node,
                    const struct pod *pod);

/* A pod that Kueue has sent to this node can go to no other, and to refuse it would stop both it
 * and the plan. It waits only while the node is closed to all, which ends by itself. */
static inline bool node_is_held_against(const struct node_info *node, const struct pod *pod,
                                        int64_t now)
{
    const struct node_hold *hold = node_hold_at(node, now);

    return hold && hold_keeps_out(hold, node, pod) &&
           (!pod->has_topology_assignment || pod->node_name || hold->priority == INT32_MAX);
}

#endif
