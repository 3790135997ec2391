/* The inside of the rebalancer. */
#ifndef SLICEWISE_REBALANCE_REBALANCER_H
#define SLICEWISE_REBALANCE_REBALANCER_H
#include "history.h"
#include "kube/pod_requests.h"
#include "policy/model/hold.h"
#include "rebalance.h"

enum {
    POLL_MS = 100,
    WATCH_LAG_MS = 500,
    IDENTITY_BYTES = 128,
    REMEMBERED_REFUSALS = 32,
};

/* The Lease kube-system/slicewise-rebalance. It lets one rebalancer work at a time, and carries the
 * history of all. */
struct lease {
    const char *version; /* NULL if there is no such object */
    const char *holder;  /* NULL if it is free */
    int64_t until;
    struct history history;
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

/* What the plan is for: NAMESPACE/POD, or words such as "consolidation". */
const char *plan_purpose(const struct plan *plan, struct arena *arena);

/* requests.c. Each that returns false has set the outcome and the error. */

/* Returns the HTTP status. Unless `reply` is NULL, it gets the parsed body of a success. */
int send_request(struct rebalancer *rebalancer, struct kube_request request, struct arena *arena,
                 const cJSON **reply);

/* Each is NULL if the request failed, and then also sets `status`. The objects are in the arena. */
const cJSON *get_pod(struct rebalancer *rebalancer, const struct pod *pod, struct arena *arena,
                     int *status);
const cJSON *get_controller(struct rebalancer *rebalancer, const char *kind,
                            struct object_meta meta, struct arena *arena, int *status);

bool patch_pod(struct rebalancer *rebalancer, const struct pod *pod, struct pod_patch patch);

/* Each removes it if it is NULL, or has no value. */
bool write_hold(struct rebalancer *rebalancer, const char *node, const struct node_hold *hold);
bool write_node_label(struct rebalancer *rebalancer, const char *node, struct label label);

struct eviction_request {
    bool is_dry_run;
    const char *version; /* the resourceVersion that the pod must still have; may be NULL */
};

/* Returns the HTTP status. */
int evict(struct rebalancer *rebalancer, const struct pod *pod, struct eviction_request request);

/* Warns if it fails. */
void record_event(struct rebalancer *rebalancer, const struct pod *pod, const char *message);

/* lease.c */

bool lease_read(struct rebalancer *rebalancer);

/* Waits for another holder, within the time-out. */
bool lease_acquire(struct rebalancer *rebalancer);

/* Renews it, with the history as it is now. Fails if another has written it. */
bool lease_write(struct rebalancer *rebalancer);
bool lease_is_ours(const struct rebalancer *rebalancer);
void lease_release(struct rebalancer *rebalancer);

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
    const struct pod *victim;    /* as it is now; NULL once it has gone */
    size_t new_pods;             /* of the victim's workload */
    const struct pod_info *info; /* the furthest on of those; NULL if there is none */
};

/* `before` was taken before the move. */
struct replacement find_replacement(const struct snapshot *snapshot, const struct snapshot *before,
                                    const struct pod *victim);

/* released.c: see policy/model/release.h. */

bool release_pod(struct rebalancer *rebalancer, const struct pod *pod, int64_t until);

/* Sets the pod's resourceVersion, in the arena. Stops if it is no longer released. */
bool read_released_pod(struct rebalancer *rebalancer, const struct pod *pod, struct arena *arena,
                       const char **version);
bool renew_release(struct rebalancer *rebalancer, const struct pod *pod, int64_t until);

/* Gives it back to its ReplicaSet, or evicts it if its Deployment is gone. It takes a few seconds
 * at most, heeds no signal, and warns if it fails. */
bool restore_pod(struct rebalancer *rebalancer, const struct pod *pod);

/* replacement.c */

/* For a pod that must stop first. */
bool would_be_replaced(struct rebalancer *rebalancer, const struct pod *pod);

/* Forgets the history's unreplaced pod if its workload has recovered or ended, and returns whether
 * it did. */
bool review_unreplaced(struct rebalancer *rebalancer);

/* carry_out.c. The lease must be held for this and the next. */

/* Holds the plan's nodes, moves its pods, sets any label, and lets the nodes go. */
bool carry_out(struct rebalancer *rebalancer, const struct plan *plan);

/* reconfiguration.c: takes up one that an earlier run left unfinished. */
bool resume_reconfiguration(struct rebalancer *rebalancer, struct reconfiguration *record);

#endif
