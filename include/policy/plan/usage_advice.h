/* What measurements suggest. They economize only by advice, so nothing here is ever carried out. */
#ifndef SLICEWISE_POLICY_PLAN_USAGE_ADVICE_H
#define SLICEWISE_POLICY_PLAN_USAGE_ADVICE_H

#include "policy/model/arena.h"
#include "policy/model/snapshot.h"

enum {
    LEAST_HISTORY_SECONDS = 24 * 3600,
};

struct located_pod {
    const struct pod_info *info;
    const struct node_info *node;
};

struct located_pods {
    struct located_pod *items;
    size_t count;
};

/* Unmarked pods on whole GPUs that a part would serve, and the defaults that would say so. */
struct rule_advice {
    struct located_pods pods;
    struct label label;      /* that they have; a NULL value for any, and key for annotations */
    struct names namespaces; /* in which the label picks only such pods */
    bool is_guess;           /* they are notebooks, and nothing was measured */
    int64_t gpu_memory;      /* bytes, with headroom; 0 for a guess */

    /* The evidence. */
    size_t measured_pods;    /* with LEAST_HISTORY_SECONDS or more */
    int64_t history_seconds; /* the least of those */
    int64_t peak_memory;
    float busy; /* the highest of their means */

    /* By simulation, once they are created again, and after the rules before this one. */
    size_t freed_gpus;
    const char *freed_model; /* NULL if they are of several */
    struct rule_advice *next;
};

enum usage_finding_kind {
    FINDING_OVER_GPU_MEMORY,  /* `pods` is the one that uses more than it states */
    FINDING_CARD_NEARLY_FULL, /* they may be on it */
    FINDING_IDLE_IN_THE_WAY,  /* `waiting` would fit without them */
};

struct usage_finding {
    enum usage_finding_kind kind;
    const struct node_info *node;
    struct located_pods pods;
    const struct measured_device *device;
    const struct pod *waiting;
    int64_t peak_memory;
    struct usage_finding *next;
};

/* Borrows from its arguments. */
struct usage_advice {
    struct arena arena;
    struct rule_advice *rules;
    struct usage_finding *findings;
    size_t unproven_pods; /* they look small, on too little history for a rule */
};

/* `history` and `namespace_name` may be NULL. The snapshot has its pods in full detail. */
void advise_from_usage(const struct snapshot *snapshot, const struct measurements *history,
                       const char *namespace_name, struct usage_advice *advice);
void usage_advice_free(struct usage_advice *advice);

/* The peak and a quarter more, in whole gibibytes. */
int64_t with_headroom(int64_t bytes);

#endif
