/* Changes that would let waiting pods run. Each is simulated on the cluster as the earlier ones
 * leave it, so all of them can be carried out, in order. */
#ifndef SLICEWISE_POLICY_PLAN_ADVICE_H
#define SLICEWISE_POLICY_PLAN_ADVICE_H

#include "policy/gpu/mig_layout.h"
#include "policy/model/budgets.h"
#include "policy/model/snapshot.h"
#include "policy/plan/eviction.h"
#include "policy/plan/kueue_pin.h"

enum {
    ADVISE_MOST_PLANS = 20,
    ADVISE_DEFAULT_MOVES = 4,
    ADVISE_MOST_MOVES = 32,
};

enum proposal_kind {
    PROPOSAL_MIG_LAYOUT,
    PROPOSAL_SHARE,
    PROPOSAL_STOP_SHARING,
    PROPOSAL_MOVES,
};

/* Why a pod that is in the way is not moved. */
enum stay_reason {
    STAY_NONE,
    STAY_PROTECTED, /* its eviction says why */
    STAY_UNSETTLED,
    STAY_NO_CONTROLLER,
    STAY_NOT_SIMULATED,
    STAY_OTHER_SCHEDULER,
    STAY_MOVED_RECENTLY,
    STAY_PINNED,
    STAY_NOT_AVAILABLE, /* its Deployment is rolling out, or lacks a replica */
    STAY_AFTER_FAILURE, /* it must stop first, and another that did has not been replaced */
    STAY_BUDGET,
    STAY_NO_PLACE,
    STAY_LESSER_PLACE,
    STAY_COUNT,
};

/* What a wider search shows about a pod that no proposal helps. */
struct outlook {
    bool is_too_recent;  /* it has not waited long enough for rebalance */
    bool lacks_gpus;     /* too few are free on all nodes together */
    bool lacks_peers;    /* some do not exist, as when a quota forbids them */
    bool is_passed_over; /* rebalance cannot be sure that it would start in the freed room */
    size_t moves_needed; /* more than were allowed; 0 if no number is known to do */
    size_t peers;        /* the waiting pods that start together with it, itself included */
    size_t peers_placed; /* how many of them moves could place */
};

/* Where a pod, or its replacement, ran in the simulation. */
struct placement {
    const struct pod *pod;
    const char *node;         /* NULL if it found none */
    struct eviction eviction; /* of a pod that is evicted or protected */
    bool is_in_doubt;         /* a rule that is not evaluated could keep it off that node */
    enum stay_reason stays;   /* of a pod that is in the way */
    struct outlook outlook;   /* of a pod that still waits */
};

struct placements {
    struct placement *items;
    size_t count;
};

struct mig_change {
    const struct gpu_card *card;
    bool is_inferred;         /* from the node's profiles, for lack of labels */
    struct mig_layout before; /* a guess: nothing shows which card an instance is on */
    struct mig_layout after;
};

struct sharing_change {
    int32_t replicas; /* 1 to stop sharing */
    bool renames;     /* to nvidia.com/gpu.shared */
    bool is_new;      /* the device plugin's ConfigMap is not known to have such a key */
    bool is_first;    /* no node is time-sliced, so the Operator may have no such ConfigMap */

    /* If the reason is crowding and not a waiting pod: how full the crowded mode is, in percent. */
    int32_t crowded_before;
    int32_t crowded_after;
};

struct proposal {
    enum proposal_kind kind;
    size_t plan; /* an index into the advice's plans */
    const char *node;
    struct label label; /* to set on the node; none for moves */
    struct placements evicted;
    struct placements served; /* one that runs already is evicted by a later proposal of the plan */
    struct mig_change mig;
    struct sharing_change sharing;
    const struct node *changed; /* as the Operator should leave it; NULL for moves */
};

enum plan_purpose {
    FOR_WAITING_POD,
    FOR_HIGHER_PRIORITY, /* the same, but it preempts */
    FOR_CONSOLIDATION,
    FOR_WHOLE_GPU, /* for the pod that moves */
    FOR_FULL_CARD, /* a shared one, that is measured to be nearly out of memory */
};

/* Proposals that are of use only together: for the pods of a gang, or for a chain of moves. */
struct plan {
    const struct proposal *proposals;
    size_t count;
    const struct pod *pod; /* the waiting pod, or the first of the gang; may be NULL */
    size_t evictions;
    bool is_costly; /* a preemption never is, as priorities allow it */
    enum plan_purpose purpose;
    const struct snapshot *snapshot; /* that it was made for */
};

/* Why a node was passed over. */
enum skip_reason {
    SKIP_UNKNOWN_CARD,
    SKIP_UNCLEAR_LAYOUT,
    SKIP_SINGLE_STRATEGY,
    SKIP_BUDGET,
    SKIP_IMMOVABLE_PODS,
    SKIP_PROTECTED_PODS,
    SKIP_NO_PLACE,
    SKIP_UNWANTED_PART,
    SKIP_CHANGED_RECENTLY,
    SKIP_MAY_REBOOT,
    SKIP_LAST_OF_KIND,
    SKIP_COUNT,
};

/* A value of nvidia.com/mig.config that names one of the GPU Operator's own layouts. */
struct layout_in_use {
    const char *name;
    const char *node;            /* the first that has it */
    const struct gpu_card *card; /* NULL unless its nodes show what it is, and agree */
    struct mig_devices each;     /* on every card */
    struct layout_in_use *next;
};

/* What the nodes show of the MIG manager's config, before any proposal. */
struct mig_manager {
    bool has_custom_config;
    struct layout_in_use *layouts; /* but for all-disabled and all-enabled */
};

struct advice_options {
    const char *namespace_name; /* help only its pods; NULL for all */
    struct selector nodes;      /* change only these */
    int32_t most_moves;         /* in one plan */
    int64_t now;                /* seconds since the epoch, for the ages of pods */
};

/* Borrows from the snapshot and the options. */
struct advice {
    struct arena arena;
    struct proposal *proposals; /* from malloc */
    size_t proposal_count;
    struct plan plans[ADVISE_MOST_PLANS];
    size_t plan_count;
    struct placements fitting;  /* waiting pods that need no change */
    struct placements unserved; /* waiting pods that no proposal helps */
    size_t gated;               /* GPU pods left out for their scheduling gates */
    size_t queued;              /* and for Kueue, which lacks something other than room */
    struct kueue_pin *pinned;
    size_t pinned_count;
    struct names skipped[SKIP_COUNT]; /* nodes */
    struct placements in_the_way;     /* pods on those nodes */
    struct mig_manager mig_manager;
    bool cut_short; /* a limit on the search was reached */
};

/* The snapshot has its pods in full detail. Leaves the budgets as the proposals would. */
void advise(const struct snapshot *snapshot, struct budgets *budgets,
            const struct advice_options *options, struct advice *advice);
void advice_free(struct advice *advice);

/* It serves or evicts a pod with that UID. */
bool plan_has_pod(const struct plan *plan, const struct pod *pod);

#endif
