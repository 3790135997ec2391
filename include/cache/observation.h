/* Observe-only mode: kube-scheduler chooses alone, and we judge its choice once the pod is bound.
 *
 * By then the watch has shown every earlier binding, so the judgement needs no reservations and no
 * guesses. All that is kept meanwhile is which nodes the pod was offered. */
#ifndef SLICEWISE_CACHE_OBSERVATION_H
#define SLICEWISE_CACHE_OBSERVATION_H

#include "policy/model/objects.h"
#include "policy/model/refusal.h"

struct decision;
struct store;

enum verdict {
    VERDICT_AS_GOOD, /* only a cost of less than scoreStep sets it behind our favourite */
    VERDICT_WORSE,
    VERDICT_REFUSED,
    VERDICT_NO_OPINION, /* the pod's devices come through DRA, or the node is too little known */
    VERDICT_COUNT,
};

struct observation_counts {
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t refusals[REFUSAL_COUNT];
};

/* A stable identifier for metrics and logs, such as "as_good". */
const char *verdict_code(enum verdict verdict);

/* Notes the decision's pod and candidates, and changes nothing in it. If memory runs out, the pod
 * goes unjudged. */
void observe_offer(struct store *store, const struct decision *decision, int64_t now_ms);

/* Call just before store_put_pod. If that will bind a pod whose offer was noted, this counts and
 * logs the verdict. */
void observe_binding(struct store *store, const struct pod *pod);

#endif
