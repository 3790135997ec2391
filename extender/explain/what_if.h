/* A copy of the pod and of one node, to make changes to. It lives until the state's scratch space
 * is emptied. */
#ifndef SLICEWISE_EXPLAIN_WHAT_IF_H
#define SLICEWISE_EXPLAIN_WHAT_IF_H

#include "state.h"

struct what_if {
    struct explain_state *state;
    struct pod pod;
    struct pod_request
        request; /* always worked out from the pod, so that the config's rules apply */
    struct node_info *node;
    struct suggestion suggestion; /* the changes so far */
};

void what_if_begin(struct what_if *what_if, struct explain_state *state,
                   const struct node_info *node);
void what_if_end(struct what_if *what_if);

/* Asks for this pool's resource in place of the pod's only one, with the annotations that keep
 * the pod off smaller devices of that name. */
void what_if_switch_resource(struct what_if *what_if, const struct pool *pool);

/* Mends what no pod's leaving would: annotations, cordon, taints, selector, mode and size. */
void what_if_suit_node(struct what_if *what_if, enum refusal first_refusal);

/* Two ways to find room: asking for less, but never for less GPU memory, and waiting for pods to
 * finish. */
void what_if_shrink(struct what_if *what_if);
void what_if_wait(struct what_if *what_if);

bool what_if_fits(struct what_if *what_if);

#endif
