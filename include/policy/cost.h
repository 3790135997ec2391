/* What it costs the cluster to put a pod on a node, and the scores that follow. */
#ifndef SLICEWISE_POLICY_COST_H
#define SLICEWISE_POLICY_COST_H

#include "policy/mix.h"

enum {
    SCORE_TOP = 10,
    SCORE_NEUTRAL = 5,
};

/* In physical GPUs, with the weights applied. Lower is better, and it can be negative. */
struct cost {
    double terms[TERM_COUNT];
    double total;
};

struct cost cost_of(const struct settings *settings, const struct mix *mix, const struct node *node,
                    const struct demand *demand);

/* The term's key under `weights` in the config file. */
const char *term_name(enum term term);

/* A node that kube-scheduler offers for a pod. */
struct candidate {
    const char *name;
    const struct node *node; /* NULL if the cache does not know it */
    enum refusal refusal;
    int score;
    double cost; /* NAN if the node is too little known to have one */
};

/* For a loop over candidates that has reached `index`. */
__attribute__((always_inline)) static inline void prefetch_ahead(const struct candidate *candidates,
                                                                 size_t index, size_t count)
{
    const size_t distance = 8;

    if (index + distance < count) {
        node_prefetch(candidates[index + distance].node);
    }
}

/* Sets every cost and score. Returns the one candidate with the top score, or NULL if there is no
 * single favourite: no node is known well enough, or nodes without GPUs tie for a pod without. */
const struct candidate *rank_candidates(const struct settings *settings, const struct mix *mix,
                                        const struct demand *demand, struct candidate *candidates,
                                        size_t count);

#endif
