/* The inside of the rebalancer. */
#ifndef SLICEWISE_REBALANCE_REBALANCER_H
#define SLICEWISE_REBALANCE_REBALANCER_H
#include "policy/model/hold.h"
#include "rebalance.h"

enum {
    POLL_MS = 100,
    IDENTITY_BYTES = 128,
    REMEMBERED_REFUSALS = 32,
};

struct past_move {
    int64_t time;
    struct recent_move move;
};

/* The Lease kube-system/slicewise-rebalance. It lets one rebalancer work at a time, and carries the
 * moves of all. */
struct lease {
    const char *version; /* NULL if there is no such object */
    const char *holder;  /* NULL if it is free */
    int64_t until;
    struct past_move *moves; /* oldest first; from malloc */
    size_t move_count;
    struct arena arena;
};

/* Plans do without it for a while. */
struct refused_pod {
    int64_t until;
    uint64_t workload;
    char uid[POD_KEY_BYTES]; /* "" for all the pods of the workload */
};

struct rebalancer {
    struct rebalance_settings settings;
    struct rebalancer_wiring wiring;
    struct rebalance_counts counts;
    char identity[IDENTITY_BYTES];
    struct lease lease;
    bool is_interrupted;
    bool is_at_limit; /* of moves in an hour */

    /* For which no server confirmed a hold in this round, or "". */
    char unheld_scheduler[POD_KEY_BYTES];

    /* Why the work in hand has ended, once it has. */
    enum rebalance_outcome outcome;
    struct error error;

    struct refused_pod refused[REMEMBERED_REFUSALS]; /* the latest */
    size_t refusal_count;
    size_t spared_workloads; /* so far */
};

/* For `return STOP(rebalancer, "...")`, and the same for a request that has set the error. */
#define STOP(rebalancer, ...)                                                                      \
    ((rebalancer)->outcome = REBALANCE_STOPPED, FAIL(&(rebalancer)->error, __VA_ARGS__))

/* steps.c */

void tell_step(struct rebalancer *rebalancer, const char *code, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* What the plan is for: NAMESPACE/POD, or "consolidation". */
const char *plan_purpose(const struct plan *plan, struct arena *arena);

/* requests.c. Each that returns false has set the outcome and the error. */

/* Returns the HTTP status. Unless `reply` is NULL, it gets the parsed body of a success. */
int send_request(struct rebalancer *rebalancer, struct kube_request request, struct arena *arena,
                 const cJSON **reply);

/* Sets the hold, or with NULL removes it. */
bool write_hold(struct rebalancer *rebalancer, const char *node, const struct node_hold *hold);
bool has_answered_check(struct rebalancer *rebalancer, const struct pod *pod, const char *id);
bool evict(struct rebalancer *rebalancer, const struct pod *pod, bool is_dry_run);
bool record_event(struct rebalancer *rebalancer, const struct pod *pod, const char *message);

/* lease.c */

bool lease_read(struct rebalancer *rebalancer);

/* Waits for another holder, within the time-out. */
bool lease_acquire(struct rebalancer *rebalancer);

/* Renews it, with the moves as they are now. Fails if another has written it. */
bool lease_write(struct rebalancer *rebalancer);
bool lease_is_ours(const struct rebalancer *rebalancer);
void lease_release(struct rebalancer *rebalancer);
void lease_add_move(struct lease *lease, struct past_move move);
void lease_free(struct lease *lease);

/* planning.c */

/* From a new snapshot and new budgets. `only` is as in rebalance_options. */
void make_report(struct rebalancer *rebalancer, const struct plan *only, bool explains,
                 struct rebalance_report *report);

/* Keep later plans off a pod whose eviction was refused, and off all its like. */
void spare_pod(struct rebalancer *rebalancer, const struct pod *pod);
void spare_workload(struct rebalancer *rebalancer, const struct pod *pod);

/* progress.c: what the cache shows of a plan. */

/* Each pod that the plan is for has a node, or is gone. Counts those with one. */
bool are_served(const struct snapshot *snapshot, const struct plan *plan, size_t *bound);

struct replacement {
    const struct pod *victim; /* as it is now; NULL once it has gone */
    size_t new_pods;          /* of the victim's workload */
    const struct pod *pod;    /* one that is ready and takes its place; else NULL */
};

/* `before` was taken before the eviction. */
struct replacement find_replacement(const struct snapshot *snapshot, const struct snapshot *before,
                                    const struct pod *victim);

/* replacement.c */

bool victims_would_be_replaced(struct rebalancer *rebalancer, const struct plan *plan);

/* execution.c */

/* Holds the plan's nodes, evicts, waits, and lets the nodes go. The lease must be held. */
bool carry_out(struct rebalancer *rebalancer, const struct plan *plan);

#endif
