/* How a pool's pods are likely to lie on its devices. The kubelet does not say, so with several
 * shared devices this is an estimate. */
#ifndef SLICEWISE_POLICY_CROWDS_H
#define SLICEWISE_POLICY_CROWDS_H

#include "policy/node.h"

enum {
    MAX_CROWDS = 3,
};

/* Devices with the same load. */
struct crowd {
    int32_t devices; /* at least 1 */
    int32_t units;   /* used on each */
    int32_t pods;    /* on each */
};

struct crowds {
    struct crowd items[MAX_CROWDS]; /* the fullest first */
    size_t count;
};

/* Deals out the used units as the device plugin would have, had no pod left. */
struct crowds pool_crowds(const struct pool *pool);

static inline bool pool_crowds_are_estimated(const struct pool *pool)
{
    return pool_is_shared(pool) && pool->devices > 1;
}

#endif
