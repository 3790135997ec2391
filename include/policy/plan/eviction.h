/* Whether a pod may be evicted to make room for another, and at what cost. */
#ifndef SLICEWISE_POLICY_PLAN_EVICTION_H
#define SLICEWISE_POLICY_PLAN_EVICTION_H

#include "policy/model/settings.h"

enum eviction_class {
    EVICTION_SAFE,
    EVICTION_COSTLY,
    EVICTION_PROTECTED,
};

/* Where several apply, the first is given. */
enum protection {
    PROTECTION_NONE,
    PROTECTION_DAEMON,
    PROTECTION_NOT_MOVABLE,
    PROTECTION_BAD_MOVABLE,
    PROTECTION_OPT_OUT,
    PROTECTION_GANG,
    PROTECTION_BACKOFF_LIMIT,
    PROTECTION_FAILURE_POLICY,
    PROTECTION_DEADLINE,
    PROTECTION_JOB_ENDING,
    PROTECTION_PRIORITY,
    PROTECTION_COUNT,
};

enum eviction_cost {
    COST_NO_CONTROLLER,
    COST_OTHER_CONTROLLER, /* of a kind that may not replace it */
    COST_JOB_AT_RISK,      /* the Job's object is not known */
    COST_QUOTA,            /* Kueue would give it to queued work before the replacement */
    COST_OUTAGE,
    COST_WORK,
    COST_LOCAL_DATA,
    COST_JOB_RETRY,
    COST_REPLICA, /* its service has one less for a while, or for good if none is admitted */

    /* These follow from where its replacement would run. */
    COST_SPREAD,
    COST_PREFERENCE,
    COST_SPOT,
    COST_COUNT,
};

/* Whether the replacement can start before the pod stops, and if not, why. */
enum move_order {
    ORDER_BY_HAND, /* a person evicts it, and watches */
    ORDER_STARTS_FIRST,
    ORDER_NOT_A_DEPLOYMENT,
    ORDER_NO_SURGE,
    ORDER_ONE_WRITER,
    ORDER_SELECTED_BY_REVISION,
    ORDER_PREEMPTED, /* it need not be replaced at all */
    ORDER_COUNT,
};

struct eviction_context {
    const struct settings *settings;
    const struct job_object *job; /* of the pod's workload; NULL if there is none or it is unread */
    int64_t now;                  /* seconds since the epoch */
    int32_t priority;             /* of the pod that would get the room */
    int32_t ready;        /* pods of its workload, itself included, after the evictions so far */
    int32_t evicted;      /* pods of its workload, so far */
    bool is_quota_wanted; /* by some work that Kueue holds back */
    enum move_order order;
};

struct eviction {
    enum protection protection;
    const char *cause;    /* static: the key behind an opt-out or a gang, else NULL */
    unsigned costs;       /* a bit for each; none if it is protected */
    int64_t work_seconds; /* with COST_WORK; 0 if the pod's start is not known */
    enum move_order order;
};

/* The pod must have been decoded in full detail. */
struct eviction eviction_of(const struct eviction_context *context, const struct pod *pod);

enum eviction_class eviction_class(const struct eviction *eviction);

static inline bool eviction_has_cost(const struct eviction *eviction, enum eviction_cost cost)
{
    return (eviction->costs & (1U << cost)) != 0;
}

enum {
    LEAST_EVICTION_LOSS = 5 * 60,
};

/* Compares costly evictions, in seconds of work. 0 for a safe one. */
int64_t eviction_loss(const struct eviction *eviction);

#endif
