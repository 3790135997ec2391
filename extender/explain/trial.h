/* A copy of the pod and of one node, to make changes to. It lives until the inquiry's scratch space
 * is emptied. */
#ifndef SLICEWISE_EXPLAIN_TRIAL_H
#define SLICEWISE_EXPLAIN_TRIAL_H

#include "inquiry.h"

struct trial {
    struct inquiry *inquiry;
    struct pod pod;
    struct pod_request
        request; /* always worked out from the pod, so that the config's rules apply */
    struct node_info *node;
    struct suggestion suggestion; /* the changes so far */
};

void trial_begin(struct trial *trial, struct inquiry *inquiry, const struct node_info *node);
void trial_end(struct trial *trial);

/* Asks for this pool's resource in place of the pod's only one. */
void trial_switch_resource(struct trial *trial, const struct pool *pool);

/* Mends what no pod's leaving would: annotations, cordon, taints, selector, mode and size. */
void trial_suit_node(struct trial *trial, enum refusal first_refusal);

/* Two ways to find room: asking for less, and waiting for pods to finish. */
void trial_shrink(struct trial *trial);
void trial_wait(struct trial *trial);

bool trial_fits(struct trial *trial);

#endif
