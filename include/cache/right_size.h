/* Which resource name a new pod should ask for. Like the store, it has no lock and no clock. */
#ifndef SLICEWISE_CACHE_RIGHT_SIZE_H
#define SLICEWISE_CACHE_RIGHT_SIZE_H

#include "base/arena.h"
#include "cache/store.h"

enum sizing_reason {
    /* A name was chosen. It may be the pod's own. */
    SIZING_CHEAPEST,  /* of those with room */
    SIZING_FREES_UP,  /* none has room, and this one should have it soonest */
    SIZING_CONFIRMED, /* it was right-sized before, and that choice still stands */

    /* The pod keeps its own. */
    SIZING_NOT_ASKED,
    SIZING_FAULTY_POD,
    SIZING_OTHER_RESOURCES,
    SIZING_OTHER_DEVICES,
    SIZING_MULTI_GPU,
    SIZING_NO_STATED_NEED,
    SIZING_HAS_NODE,
    SIZING_NO_POOL,
    SIZING_TOO_MANY_WAITING,

    SIZING_REASON_COUNT,
};

struct sizing {
    /* Valid while neither the store nor the pod changes. NULL only for a pod without GPUs. */
    const char *resource;
    enum sizing_reason reason;
};

/* Chooses as if the store's waiting and admitted pods, but for this one, were placed first. It
 * records nothing. `arena` is scratch space. Returns false only for lack of memory. */
bool right_size(struct store *store, struct arena *arena, const struct pod *pod,
                struct sizing *sizing);

/* Nothing about the pod itself keeps its name from being chosen. */
bool may_right_size(const struct pod *pod, const struct pod_request *request);

static inline bool sizing_is_choice(enum sizing_reason reason)
{
    return reason < SIZING_NOT_ASKED;
}

/* For the pod's annotation, or for a warning. */
const char *sizing_text(enum sizing_reason reason);

#endif
