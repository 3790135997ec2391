/* The three questions that kube-scheduler asks, answered from a store and its attempts. */
#ifndef SLICEWISE_CYCLE_DECIDE_H
#define SLICEWISE_CYCLE_DECIDE_H

#include "attempt.h"

/* What the watch may be about to show, which would change an answer. */
enum doubt {
    DOUBT_NONE,
    DOUBT_REFUSAL, /* room that kube-scheduler has seen, as we refused every node */
    DOUBT_BINDING, /* the node or the end of a pod that the ranking depends on */
    DOUBT_KUBELET, /* that the kubelet rejects the pods that its node was just given */
};

/* Call once for each filter call, which begins an attempt. If the last one ended without a binding,
 * this remembers the nodes that did not do. */
void begin_attempt(struct attempts *attempts, const struct pod *pod);

/* The pod is placed by its siblings, and the watch has yet to show it. The watch shows pods in
 * order, so it may also have yet to show the end of the pod that this one replaces. */
bool is_ahead_of_watch(const struct store *store, const struct pod *pod);

/* Each may be repeated, for as long as the caller will wait for its doubt to clear. */

/* Sets each refusal. If kube-scheduler will have no choice, or only our short list, the pod is
 * assumed on its best node. */
enum doubt decide_filter(struct attempts *attempts, struct decision *decision);

/* Sets each score, and assumes the pod on the favourite. */
enum doubt decide_prioritize(struct attempts *attempts, struct decision *decision);

/* Sets each refusal as it would be with the victims gone. If one node passes, it is nominated.
 * With `has_room_elsewhere` none does. */
void decide_preempt(struct attempts *attempts, struct decision *decision, bool has_room_elsewhere);

#endif
