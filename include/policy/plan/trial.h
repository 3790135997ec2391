/* Would all of a workload's pods start, with these changes to it and to the cluster? */
#ifndef SLICEWISE_POLICY_PLAN_TRIAL_H
#define SLICEWISE_POLICY_PLAN_TRIAL_H

#include "policy/plan/changes.h"
#include "policy/plan/device_floor.h"
#include "policy/schedule/scheduler.h"

struct waiting_pods {
    const struct snapshot *snapshot;
    const struct selector *nodes; /* those to choose among; NULL for all */
    struct pod_list pods;         /* at least one, and none on a node of the snapshot */
    bool has_peers;               /* a change to them changes their workload's placed pods too */
};

/* Among the nodes that match, or all for NULL. The caller frees its positions. */
struct scheduler scheduler_among(struct overlay *overlay, const struct selector *nodes);

/* Adds to the overlay those that find a node, and returns the rest for the caller to free. */
struct pod_list place_pods(struct overlay *overlay, const struct selector *nodes,
                           struct pod_list pods);

/* It is a pod of the waiting pods' workload, and of their revision. */
bool is_placed_peer(const struct pod_info *info, const struct waiting_pods *waiting);

/* Do not move one. */
struct trial {
    struct overlay overlay; /* with the changes, and the pods that found a node */
    struct arena arena;
    struct pod_list unplaced; /* as changed */
    bool replaces_running;    /* pods, with changed ones */
    size_t nodes_used;
    const char *node;      /* the first of those */
    bool has_small_device; /* some pod got less than the floor */
    bool cuts_too_much;    /* see is_small_cut */
};

void trial_run(struct trial *trial, const struct waiting_pods *waiting,
               const struct change *changes, size_t change_count, struct device_floor floor);

/* For changes that passed that trial: the workload's controller would not bring them about. A Job's
 * template cannot change, and a rollout needs room for one new pod beside the old. */
bool needs_recreating(const struct waiting_pods *waiting, const struct trial *trial,
                      const struct change *changes, size_t change_count);

void trial_free(struct trial *trial);

#endif
