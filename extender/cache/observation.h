/* Observe-only mode: kube-scheduler chooses alone, and we judge its choice once the pod is bound.
 *
 * By then the watch has shown every earlier binding, so the judgement needs no reservations and no
 * guesses. All that is kept meanwhile is which nodes the pod was offered. */
#ifndef SLICEWISE_CACHE_OBSERVATION_H
#define SLICEWISE_CACHE_OBSERVATION_H

#include "cache/decision.h"

/* Notes the decision's pod and candidates, and changes nothing in it. */
void observe_offer(struct store *store, const struct decision *decision, int64_t now_ms);

/* Call just before store_put_pod. If that will bind a pod whose offer was noted, this counts and
 * logs the verdict. */
void observe_binding(struct store *store, const struct pod *pod);

#endif
