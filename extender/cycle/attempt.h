/* The one record of a pod that kube-scheduler has asked about, and its phases:
 *
 *     offered -> assumed -> bound
 *        |          +-> forgotten
 *        +-> refused -> woken -> offered
 *
 * Any call for the pod makes it offered again, and a deadline or a deletion makes it forgotten.
 * Like the store, this has no lock. */
#ifndef SLICEWISE_CYCLE_ATTEMPT_H
#define SLICEWISE_CYCLE_ATTEMPT_H

#include "base/keyed_hash.h"
#include "cache/store.h"
#include "cycle/counts.h"
#include "nomination.h"

enum phase {
    PHASE_OFFERED,   /* kube-scheduler is choosing its node */
    PHASE_ASSUMED,   /* it counts on the node that we chose */
    PHASE_BOUND,     /* just now, so its kubelet may yet reject it */
    PHASE_REFUSED,   /* it waits for something that kube-scheduler may not see */
    PHASE_WOKEN,     /* we have asked for another attempt, perhaps on a nominated node */
    PHASE_FORGOTTEN, /* the record is freed */
};

/* Each keeps its attempts in the order in which they entered their phases. */
enum queue {
    QUEUE_IN_FLIGHT, /* offered and assumed */
    QUEUE_BOUND,
    QUEUE_PARKED, /* refused and woken */
    QUEUE_COUNT,
};

/* What we told kube-scheduler at one attempt. The pointers are counted, and may be NULL. */
struct answer {
    const struct offer *offered; /* to a pod that was refused or observed */
    const struct vetoes *vetoes; /* of preempt */
    struct offer *passed;        /* if filter kept back some nodes that would do */
    bool has_other_nodes;        /* and some of those have not been turned down */
    bool is_sample;              /* see may_be_sample */
    bool is_left_open;           /* kube-scheduler chose among nodes with the top score */

    /* Of a refusal. */
    uint64_t reviewed_generation; /* see attempts_generation */
    int64_t passes_since_ms;      /* 0 unless some node would pass */
};

struct attempt {
    UT_hash_handle hh;
    const struct pod *pod; /* retained, as it was last offered */
    enum phase phase;
    int64_t since_ms;
    int64_t deadline_ms;
    uint64_t serial;       /* new with each phase, so that work off the lock can tell */
    const char *node_name; /* interned: the one that it was assumed on; else NULL */

    /* While the watch lags the offered pod, what it shows is of earlier attempts. */
    bool is_watch_behind;
    bool is_known_to_exist;

    struct answer answer;

    /* These outlast an attempt, and may be NULL. */
    struct offer *turned_down; /* counted: by a later extender or plugin */
    int64_t turned_down_ms;
    struct nominations *nominations; /* from malloc */

    struct attempt *prev;
    struct attempt *next;
};

struct attempts {
    struct store *store;
    int64_t (*clock)(void); /* for the watch's events; NULL to let `now_ms` stand */
    int64_t now_ms;         /* set by the owner, like the next two */
    bool has_watch;         /* every pod's fate will be reported */
    bool is_blind;          /* but none is being reported now */

    struct attempt *by_uid;
    struct attempt *queues[QUEUE_COUNT];
    size_t lengths[QUEUE_COUNT];
    struct attempt *next_to_review; /* a parked one; NULL between rounds */
    uint64_t serial;
    uint64_t lapsed_holds;
    const char *last_gpu_node; /* interned: where the latest GPU pod was assumed; else NULL */
    bool has_gpu_events;       /* since the owner last cleared this */

    struct cycle_counts counts;
    struct journal *journal;
};

struct attempt *attempt_find(const struct attempts *attempts, const char *uid);

/* Makes the pod offered, and so on no node. NULL if the call came late, for a pod that is bound,
 * being deleted or gone. */
struct attempt *attempt_offer(struct attempts *attempts, const struct pod *pod);

/* For a newer version of its pod. */
void attempt_set_pod(struct attempt *attempt, const struct pod *pod);

/* kube-scheduler has begun anew, so the last answer and its node are past. */
void attempt_forget_answer(struct attempt *attempt);

/* The one place where a phase changes. `node_name` is the node that the pod is assumed on or bound
 * to, or in the other phases the one that it is nominated to, or NULL. */
void attempt_enter(struct attempts *attempts, struct attempt *attempt, enum phase phase,
                   const char *node_name);

/* Forgets the attempts that are past their deadlines, or beyond the config's limits. */
void attempts_expire(struct attempts *attempts, int64_t now_ms);

/* Rises with each change that may turn a refusal into a pass. Never 0. */
static inline uint64_t attempts_generation(const struct attempts *attempts)
{
    return 1 + store_capacity_generation(attempts->store) + attempts->lapsed_holds;
}

/* Refused pods are remembered only if we can wake them. */
static inline bool attempts_can_park(const struct attempts *attempts)
{
    return attempts->has_watch && config_patches_pods(store_config(attempts->store));
}

/* events.c */

/* They listen to the store in between. */
void attempts_init(struct attempts *attempts, struct store *store);
void attempts_free(struct attempts *attempts);

/* The nodes that we gave the pod did not do, so the next attempt gets others. With `at_filter` that
 * is all that we passed, and otherwise only the one that it was assumed on. */
void attempt_note_turned_down(struct attempts *attempts, struct attempt *attempt, bool at_filter);

/* The attempt failed after our answer. The pod is woken if we kept other nodes from it. */
void attempt_fail(struct attempts *attempts, struct attempt *attempt, const char *nominated_node);

#endif
