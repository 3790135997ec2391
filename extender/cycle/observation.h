/* Observe-only mode: kube-scheduler chooses alone, and we judge its choice once the pod is bound.
 *
 * By then the watch has shown every earlier binding, so the judgement needs no reservations and no
 * guesses. All that is kept meanwhile is which nodes the pod was offered. */
#ifndef SLICEWISE_CYCLE_OBSERVATION_H
#define SLICEWISE_CYCLE_OBSERVATION_H

#include "attempt.h"

/* Notes the decision's pod and candidates, and gives no answer. */
void observe_offer(struct attempts *attempts, struct decision *decision);

/* The store is about to see the pod bound. If it was only observed, this counts and logs the
 * verdict. */
void observe_binding(struct attempts *attempts, struct attempt *attempt, const struct pod *pod);

#endif
