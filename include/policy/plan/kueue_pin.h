/* Kueue knows nothing of a pod's stated needs. It may admit one to a node or a flavor that we
 * refuse, and then the pod waits there and holds its quota. */
#ifndef SLICEWISE_POLICY_PLAN_KUEUE_PIN_H
#define SLICEWISE_POLICY_PLAN_KUEUE_PIN_H

#include "policy/model/arena.h"
#include "policy/model/snapshot.h"

enum kueue_pin_kind {
    PIN_NONE,
    PIN_TO_NODE,   /* where its neighbours leave it no share */
    PIN_TO_FLAVOR, /* whose GPUs would never do */
};

struct kueue_pin {
    enum kueue_pin_kind kind;
    const struct pod *pod;

    /* Whole sentences, in the arena. They hold names from the cluster. */
    const char *cause;
    const char *fix;

    /* Of a flavor of its queue that would do; NULL if none is known. */
    const struct selector *node_selector;
};

/* For a pod without a node. */
struct kueue_pin find_kueue_pin(const struct snapshot *snapshot, const struct pod_info *info,
                                struct arena *arena);

/* A stable identifier for JSON, such as "pinned_to_flavor". */
const char *kueue_pin_code(enum kueue_pin_kind kind);

#endif
