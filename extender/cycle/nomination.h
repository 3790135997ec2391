/* kube-scheduler does not extend a sample that we refuse, and the next may miss as well. But it
 * tries a pod's nominated node first, so we find that node among all that there are. */
#ifndef SLICEWISE_CYCLE_NOMINATION_H
#define SLICEWISE_CYCLE_NOMINATION_H

#include "offer.h"

enum {
    MOST_NOMINATIONS = 32,
};

/* Those that a pod has had. Some failed, as for a rule that slicewise does not read. */
struct nominations {
    int count;
    int64_t last_ms;
    struct {
        uint64_t machine_type;
        uint32_t serial;
        bool had_room;
    } failed[MOST_NOMINATIONS];
    size_t failed_count;
};

struct nomination {
    const char *node_name; /* the snapshot's; NULL if there is none */
    bool has_room;         /* else the pod must preempt there */
};

/* The nodes on offer may be only some of those that kube-scheduler would find feasible. */
bool may_be_sample(const struct store *store, const struct decision *decision);

/* For a pod that is offered other nodes, though it is nominated. */
void nomination_note_failure(struct nominations *so_far, const struct store *store,
                             const struct pod_info *info);

struct nomination nomination_for(const struct snapshot *snapshot, const struct pod_info *info,
                                 const struct offer *sample, const struct nominations *so_far);

/* Pods of lower priority are leaving the node that it is nominated to. */
bool awaits_victims(const struct snapshot *snapshot, const struct pod_info *info);

/* By kube-scheduler's filters, as far as we evaluate them. */
bool has_room_on(const struct snapshot *snapshot, const struct pod_info *info,
                 const struct node_info *node);

#endif
