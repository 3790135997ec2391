/* The bodies of kube-scheduler's extender calls. */
#ifndef SLICEWISE_HTTP_EXTENDER_ARGS_H
#define SLICEWISE_HTTP_EXTENDER_ARGS_H

#include "base/buffer.h"
#include "cycle/decision.h"
#include "policy/model/arena.h"

/* Points into the body and the arena. */
struct extender_args {
    struct decision decision; /* first, so that fetch_node can find the rest */

    /* Each candidate's name as JSON, quotes included. Not set for preempt. */
    struct span *name_texts;

    /* With nodeCacheCapable: false: each candidate's Node as it was sent, and the few decoded. */
    struct span *node_texts;
    const struct node **fetched_nodes;
    const struct arena *arena; /* that holds all this */
};

/* Errors name the member at fault. Release the args whether or not parsing succeeds. */
bool extender_args_parse(struct extender_args *args, struct arena *arena, struct span body,
                         struct error *error);

/* Also checks the syntax of whole Nodes, which filter's reply repeats. */
bool filter_args_parse(struct extender_args *args, struct arena *arena, struct span body,
                       struct error *error);

bool preemption_args_parse(struct extender_args *args, struct arena *arena, struct span body,
                           struct error *error);
void extender_args_release(struct extender_args *args);

#endif
