/* kube-scheduler does not extend a sample that we refuse, and the next may miss as well. But it
 * tries a pod's nominated node first, so we find that node among all that there are. */
#ifndef SLICEWISE_CACHE_NOMINATION_H
#define SLICEWISE_CACHE_NOMINATION_H

#include "offer.h"
#include "store_state.h"

enum {
    MOST_NOMINATIONS = 32,
};

/* Nominations that kube-scheduler did not follow, as for a rule that slicewise does not read. */
struct failed_nominations {
    struct {
        uint64_t machine_type;
        uint32_t serial;
        bool had_room;
    } nodes[MOST_NOMINATIONS];
    size_t count;
};

struct nomination {
    const char *node_name; /* interned; NULL if there is none */
    bool has_room;         /* else the pod must preempt there */
};

/* The nodes on offer may be only some of those that kube-scheduler would find feasible. */
bool may_be_sample(const struct store *store, const struct decision *decision);

/* For a pod that is offered other nodes, though it is nominated. */
void nomination_note_failure(struct failed_nominations *failed, const struct store *store,
                             const struct pod_entry *pod);

struct nomination nomination_for(struct store *store, const struct pod_entry *pod,
                                 const struct offer *sample,
                                 const struct failed_nominations *failed);

/* Pods of lower priority are leaving the node that it is nominated to. */
bool awaits_victims(const struct pod_entry *pod);

/* By kube-scheduler's filters, as far as we evaluate them. */
bool has_room_on(const struct store *store, const struct pod_entry *pod,
                 const struct node_info *node);

#endif
