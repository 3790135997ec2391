/* To have a Deployment start a pod's replacement first, rebalance takes away the pod's
 * REVISION_LABEL. Its ReplicaSet then releases it and makes another, while it goes on serving. With
 * the label back, the ReplicaSet adopts it again.
 *
 * A released pod has no owner, so it would run for ever. The same write therefore leaves a note on
 * it, REVISION/DEADLINE, from which anyone can restore it. The note stays until it has an owner. */
#ifndef SLICEWISE_POLICY_MODEL_RELEASE_H
#define SLICEWISE_POLICY_MODEL_RELEASE_H

#include "policy/model/pod_request.h"

enum {
    REVISION_BYTES = 64, /* a label's value */
};

enum release_state {
    RELEASE_NONE, /* it has no note that we can read, or is terminating */
    RELEASE_RELEASED,
    RELEASE_RESTORED, /* it has its label back, but no owner yet */
    RELEASE_ADOPTED,  /* only the note is left */
};

struct release {
    enum release_state state;
    char revision[REVISION_BYTES];
    int64_t until; /* seconds since the epoch; the run that released it keeps raising this */
};

struct release release_of(const struct pod *pod);

/* No run is looking after it any longer. */
bool release_is_overdue(const struct release *release, int64_t now);

#endif
