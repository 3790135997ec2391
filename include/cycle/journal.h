/* The latest decisions, in a fixed amount of memory. */
#ifndef SLICEWISE_CYCLE_JOURNAL_H
#define SLICEWISE_CYCLE_JOURNAL_H

#include "policy/schedule/rank.h"

enum {
    /* Pods without GPUs have a ring of their own, or they would crowd out the rest. */
    JOURNAL_GPU_RECORDS = 1024,
    JOURNAL_OTHER_RECORDS = 256,
    JOURNAL_RECORDS = JOURNAL_GPU_RECORDS + JOURNAL_OTHER_RECORDS,

    JOURNAL_BEST_NODES = 3,
    MAX_BEST_NODES = 8, /* that best_candidates describes */
    NODE_NAME_BYTES = 254,
    POD_PATH_BYTES = 64 + 254,
};

enum journal_pods {
    JOURNAL_ALL_PODS,
    JOURNAL_GPU_PODS,
    JOURNAL_OTHER_PODS,
};

/* Of the device that the pod would get. Sizes are bytes. */
struct measured_figures {
    int64_t need;      /* 0 if there is no telling */
    int64_t available; /* NOT_MEASURED if unknown, like the next */
    float busy;
    enum need_source need_source;
    bool is_known;
};

struct ranked_node {
    char name[NODE_NAME_BYTES];
    int score;
    struct precedence precedence;
    struct cost cost; /* the total is NAN if the node is too little known to have one */
    struct measured_figures measured;
};

/* kube-scheduler's last attempt at one pod. */
struct journal_record {
    uint64_t serial;              /* higher is later */
    int64_t at_ms;                /* monotonic */
    char pod[POD_PATH_BYTES];     /* NAMESPACE/NAME */
    char chosen[NODE_NAME_BYTES]; /* "" if there was no single favourite */
    char bound[NODE_NAME_BYTES];  /* "" until the watch shows it */
    uint32_t offered;
    uint32_t refusals[REFUSAL_COUNT]; /* nodes; those that passed are under REFUSAL_NONE */
    size_t best_count;                /* 0 if kube-scheduler asked for no scores */
    struct ranked_node best[JOURNAL_BEST_NODES];
};

/* Describes the best of the candidates that rank_candidates has scored, and returns how many. */
size_t best_candidates(const struct ranking *ranking, struct ranked_node *best, size_t limit);

#endif
