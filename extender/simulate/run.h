/* The state of one replay, shared by the loop and the scorers. */
#ifndef SLICEWISE_SIMULATE_RUN_H
#define SLICEWISE_SIMULATE_RUN_H

#include "policy/model/arena.h"
#include "policy/schedule/rank.h"
#include "random.h"
#include "simulate/engine.h"

/* A node of the run's store. No snapshot of that outlasts a change, so the node never moves. */
struct sim_node {
    const struct node_info *node;
    uint32_t version; /* rises with each change of its pods, from 1 */
    bool is_held;     /* for the pods that a plan serves */
};

/* A node with room for the pod at hand. */
struct choice {
    struct sim_node *target;
    double score; /* the highest wins */
};

struct run {
    const struct testbed *testbed;
    const struct policy *policy;
    struct arena arena; /* lasts for the run */
    struct store *store;
    struct random random;
    double now; /* seconds */

    struct sim_node *nodes; /* by name */
    size_t node_count;
    size_t next_node; /* where the next search starts */
    struct choice *choices;
    size_t choice_count;
    struct candidate *candidates; /* room for one for each choice */

    /* Each belongs to one policy. */
    struct node_scale *largest;
    struct fgd *fgd;
    struct pooled *pooled;
    struct rebalancer *rebalancer;
};

/* A replay begins just after the cluster was read. */
static inline int64_t epoch_seconds(const struct run *run)
{
    return run->testbed->cluster->now + 1 + (int64_t)run->now;
}

/* Set up a policy's own state, and score the run's choices, dropping any that it refuses. */
typedef void policy_start(struct run *run);
typedef void policy_score(struct run *run, const struct job *job);

policy_start best_fit_start, fgd_start, pooled_start;
policy_score tuned_score, best_fit_score, fgd_score, extender_score;

/* Adds what kube-scheduler, as it comes, gives each choice. */
void add_stock_scores(struct run *run, const struct job *job);

/* Sets a candidate for each choice. */
void list_candidates(struct run *run);

/* Some request of the pod's would be served in a mode that it does not accept. */
bool is_wrong_mode(const struct node_info *node, const struct pod_request *request);

/* What is wrong with the devices that a pod gets. */
struct harm {
    bool wrong_mode;
    bool unusable; /* for its mode, or for any other certain cause: the pod is not served */
    bool unmarked_on_part;
};

/* The pod may be on the node already, as that very info. */
struct harm harm_on(const struct snapshot *cluster, const struct node_info *node,
                    const struct pod_info *info);
void count_harm(struct harm harm, double *metrics);

/* Renames the job's request as admission would. The job's pod is then a new reference. */
struct job job_admitted(struct run *run, const struct job *job);

/* The pooled limit keeps books of its own. Take returns false if there is no room. */
struct pooled_claim {
    struct pool *pools[MAX_GPU_REQUESTS];
    struct harm harm;
};
bool pooled_has_room(const struct run *run, const struct pod_request *request);
bool pooled_take(struct run *run, const struct pod_request *request, struct pooled_claim *claim);
void pooled_give_back(struct run *run, const struct pod_request *request,
                      const struct pooled_claim *claim);
double pooled_sharers(const struct run *run);

/* Pods per device, as the mean pod on a shared pool finds it. */
struct crowding {
    double pods;
    double sharers; /* summed over those pods */
};
void crowding_add_pool(struct crowding *crowding, const struct pool *pool);
double crowding_mean(const struct crowding *crowding);

/* Adds a crowding_mean to the outcome's weighted mean, unless no pod was on a shared pool. */
void measure_sharers(double sharers, double weight, struct outcome *outcome);

/* Adds the metrics of the cluster to the outcome, each times `weight`. */
void measure_cluster(const struct snapshot *cluster, const struct gpu_demand *demand, double weight,
                     struct outcome *outcome);

/* A new store with all of the cluster's objects but its nodes and pods. */
struct store *store_like(const struct snapshot *cluster, const struct config *config);

/* The pod is on its node before a replay starts. */
bool testbed_keeps(const struct testbed *testbed, const struct pod *pod);

#endif
