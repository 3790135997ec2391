/* A pod's accepted modes, said in node labels: the terms of a required node affinity. */
#ifndef SLICEWISE_POLICY_GPU_MODE_PIN_H
#define SLICEWISE_POLICY_GPU_MODE_PIN_H

#include "policy/model/node_info.h"

/* Who labels the nodes. */
enum dialect {
    DIALECT_FEATURE_DISCOVERY,
    DIALECT_GKE,
    DIALECT_COUNT,
};

enum {
    MAX_PIN_TERMS = 2,
    PIN_KEY_BYTES = 128,
};

/* It points into itself, so it cannot be copied. */
struct mode_pin {
    struct selector terms[MAX_PIN_TERMS]; /* a node must match one */
    size_t term_count;                    /* 0 if the resource has no mode to rule out */

    const char *resource;
    mode_set accept;
    const char *witness; /* a label of every node that the dialect describes */
    char sharing_key[PIN_KEY_BYTES];
    struct requirement requirements[MAX_PIN_TERMS][2];
    const char *values[MAX_PIN_TERMS][2];
};

/* `resource` is one of NVIDIA's, and is borrowed. Fails if it comes in no accepted mode. */
bool mode_pin_init(struct mode_pin *pin, enum dialect dialect, const char *resource,
                   mode_set accept);

enum pin_fit {
    PIN_IRRELEVANT, /* no pod could get the resource there now */
    PIN_EXACT,      /* the terms match the node if and only if its mode is accepted */
    PIN_INEXACT,
};

enum pin_fit mode_pin_fit(const struct mode_pin *pin, const struct node_info *node);

#endif
