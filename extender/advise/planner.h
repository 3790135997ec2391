/* What the three kinds of advice share: the queue of waiting pods, and dry runs on the store. */
#ifndef SLICEWISE_ADVISE_PLANNER_H
#define SLICEWISE_ADVISE_PLANNER_H

#include "advise.h"
#include "policy/schedule/rank.h"

/* What kube-scheduler checks and the simulation cannot. */
#define UNCHECKED_FEATURES                                                                         \
    (FEATURE_REQUIRED_POD_AFFINITY | FEATURE_REQUIRED_SPREAD | FEATURE_VOLUME_CLAIMS |             \
     FEATURE_HOST_PORTS | FEATURE_RESOURCE_CLAIMS | FEATURE_HUGE_PAGES)

struct pod_list {
    struct pod_entry **items;
    size_t count;
};

struct protected_pod {
    struct placement placement;
    struct protected_pod *next;
};

/* Why a node was passed over. */
struct node_notes {
    unsigned skipped; /* a bit for each */
    struct protected_pod *protected_pods;
};

struct planner {
    struct store *store;
    struct budgets *budgets;
    const struct advice_options *options;
    struct advice *advice;
    struct arena scratch; /* reset between nodes */

    struct node_entry **nodes; /* by compare_node_sizes */
    size_t node_count;
    struct candidate *candidates; /* room for every node */
    struct pod_list queue;        /* GPU pods that still wait, in kube-scheduler's order */
    struct node_notes *notes;     /* by a node's position */
    size_t protected_count;
    struct workload_count *workloads; /* by id */
    size_t workload_count;
    enum eviction_class worst_allowed; /* in this stage */

    /* Work left for this stage, in about the time it takes to test one pod on one node. A count
     * and not a clock, so that the same cluster always gets the same advice. */
    int64_t effort;
    bool out_of_memory;
};

/* planner.c */

/* False once the search has to stop. */
bool planner_goes_on(struct planner *planner);

/* Fewest cards first: the first node that helps is taken, and large pods need the large ones. */
int compare_node_sizes(const struct node_entry *a, const struct node_entry *b);

/* The pod is one that the user asked about. */
bool planner_helps(const struct planner *planner, const struct pod_entry *pod);

/* The node is selected, is in service, and is in no proposal yet. */
bool planner_may_change(const struct planner *planner, const struct node_entry *node);

void planner_note(struct planner *planner, enum skip_reason reason, const struct node_entry *node);

void planner_note_protected(struct planner *planner, const struct node_entry *node,
                            const struct pod *pod, struct eviction eviction);

/* The highest priority among the waiting pods that the user asked about. */
int32_t planner_top_priority(struct planner *planner);

/* Scratch memory. A failure is remembered, and ends the search. */
void *planner_scratch(struct planner *planner, size_t count, size_t size);

/* The node's pods that hold GPUs, in scratch memory. */
struct pod_list gpu_pods_of(struct planner *planner, const struct node_entry *node);

/* workloads.c: what the evictions so far leave of each workload. */

bool count_workloads(struct planner *planner);

/* For evicting the pod next, to make room for one of that priority. */
struct eviction_context context_for(struct planner *planner, const struct pod *pod,
                                    int32_t priority);

/* `change` is 1 for an eviction, and -1 to take one back. */
void count_eviction(struct planner *planner, const struct pod *pod, int32_t change);

/* sites.c: nodes for the changes that evict all GPU pods. */

struct drain_cost {
    struct node_entry *node;
    bool is_partitioned;
    size_t unowned_pods;
    size_t gpu_pods;
    int64_t loss; /* see eviction_loss */
};

/* One for each node, the least harmful to empty first. NULL if memory runs out. */
const struct drain_cost *list_drain_costs(struct planner *planner);

/* layouts_in_use.c: sets the advice's mig_manager. */
bool survey_mig_manager(struct planner *planner);

/* placement.c */

/* kube-scheduler's checks and then slicewise's filter. `node` may be a changed copy, so
 * extended resources that are no GPUs are left to the dry run. */
bool pod_fits(struct planner *planner, const struct pod_entry *pod, const struct node_info *node);

/* The node that slicewise would choose, `closed` aside. NULL if none fits. */
const struct node_entry *best_node(struct planner *planner, const struct pod_entry *pod,
                                   const struct node_entry *closed);

/* Binds the pod in the store, or with NULL unbinds it. */
void put_pod(struct planner *planner, const struct pod_entry *pod, const struct node_entry *node);

/* It really runs on its node, and is not leaving. */
bool is_settled(const struct pod_entry *pod);

/* A controller would replace it, and the simulation can tell where. */
bool is_replaceable(const struct pod_entry *pod);

/* dry run.c: a change to one node, played as an operator would carry it out. */

struct victim {
    struct eviction_context context;
    struct eviction eviction;
    struct budget *budget; /* the one that it drew on, or NULL */
};

struct dry_run {
    struct planner *planner;
    struct node_entry *node;
    struct pod_list evicted;
    struct victim *victims; /* for each evicted pod */
    int64_t loss;           /* see eviction_loss */
    size_t gone;            /* how many have been evicted so far */
    struct pod_list served;
    struct node_info original; /* holds a reference to its object */
};

/* Cordons the node and evicts the pods, whose replacements go elsewhere if they can. Fails if a
 * budget forbids it, or if a pod is protected from one of `priority` or too costly for this stage.
 * Whatever happens, end with dry_run_keep or dry_run_undo. */
bool dry_run_begin(struct dry_run *run, struct planner *planner, struct node_entry *node,
                   struct pod_list evicted, int32_t priority);

/* Replaces the node's object, unless `changed` is NULL, and opens the node to the queue. Fails if
 * an evicted pod ends up with no node, or with a lesser GPU than it has agreed to. */
bool dry_run_reopen(struct dry_run *run, const struct node *changed);

/* Some pod that the user asked about now runs, on a GPU that it is known to want, and no
 * evicted pod is protected from it. */
bool dry_run_helps(const struct dry_run *run);

/* Completes the proposal with the dry run's node and pods, and adds it to the advice. */
void dry_run_keep(struct dry_run *run, struct proposal proposal);
void dry_run_undo(struct dry_run *run);

/* relabel.c: the node as the GPU Operator would leave it. Results need node_release, and are NULL
 * if memory runs out. */

const struct node *node_with_layout(struct planner *planner, const struct node_info *node,
                                    const struct proposal *proposal, bool is_mixed);
const struct node *node_with_sharing(struct planner *planner, const struct node_info *node,
                                     const struct proposal *proposal);

/* The stages. Those that take `idle_only` then pass over nodes with GPU pods. */

void propose_layouts(struct planner *planner, bool idle_only);
void propose_sharing(struct planner *planner, bool idle_only);
void propose_moves(struct planner *planner);
void propose_relief_of_crowding(struct planner *planner);

#endif
