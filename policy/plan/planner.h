/* What the three kinds of advice share: the queue of waiting pods, and dry runs on an overlay. */
#ifndef SLICEWISE_POLICY_PLAN_PLANNER_H
#define SLICEWISE_POLICY_PLAN_PLANNER_H

#include <stdlib.h>

#include "policy/plan/advice.h"
#include "policy/schedule/scheduler.h"

struct planned_node {
    const char *name;             /* NULL if there is no such node */
    const struct node_info *node; /* as the overlay now has it */

    /* Why it was passed over. */
    unsigned skipped; /* a bit for each reason */
    struct protected_pod *protected_pods;
};

struct planned_pod {
    const struct pod_info *info;
    const struct pod *pod;
    const struct pod_request *request;
    struct planned_node *home; /* in the overlay; NULL while it waits */
};

struct planned_pods {
    struct planned_pod **items;
    size_t count;
};

struct protected_pod {
    struct placement placement;
    struct protected_pod *next;
};

struct planner {
    struct overlay overlay;
    struct budgets *budgets;
    const struct advice_options *options;
    struct advice *advice;
    struct arena scratch; /* reset between nodes */

    struct planned_node *by_position;
    struct planned_node **nodes; /* by compare_node_sizes */
    size_t node_count;
    uint32_t *positions;      /* room for every node */
    struct planned_pod *pods; /* all, by the address of their info */
    size_t pod_count;
    struct planned_pods queue; /* GPU pods that still wait, in kube-scheduler's order */
    size_t protected_count;
    struct workload_count *workloads; /* by id */
    size_t workload_count;
    enum eviction_class worst_allowed; /* in this stage */

    /* Work left for this stage, in about the time it takes to test one pod on one node. A count
     * and not a clock, so that the same cluster always gets the same advice. */
    int64_t effort;
};

/* state.c */

/* False once the search has to stop. */
bool planner_goes_on(struct planner *planner);

/* Fewest cards first: the first node that helps is taken, and large pods need the large ones. */
int compare_node_sizes(const struct planned_node *a, const struct planned_node *b);

/* For qsort: of pointers to planned pods, in the queue's order; of planned pods, by their info. */
int compare_queued(const void *left, const void *right);
int compare_infos(const void *left, const void *right);

bool has_proposal(const struct advice *advice, const char *node);

/* The pod is one that the user asked about. */
bool planner_helps(const struct planner *planner, const struct planned_pod *pod);

/* The node is selected, is in service, and is in no proposal yet. */
bool planner_may_change(const struct planner *planner, const struct planned_node *node);

void planner_note(enum skip_reason reason, struct planned_node *node);

void planner_note_protected(struct planner *planner, struct planned_node *node,
                            const struct pod *pod, struct eviction eviction);

/* The highest priority among the waiting pods that the user asked about. */
int32_t planner_top_priority(struct planner *planner);

struct planned_pod *planned_pod_of(const struct planner *planner, const struct pod_info *info);

/* The node's pods that hold GPUs, in scratch memory. */
struct planned_pods gpu_pods_of(struct planner *planner, const struct planned_node *node);

/* workloads.c: what the evictions so far leave of each workload. */

void count_workloads(struct planner *planner);

/* For evicting the pod next, to make room for one of that priority. */
struct eviction_context context_for(struct planner *planner, const struct pod *pod,
                                    int32_t priority);

/* `change` is 1 for an eviction, and -1 to take one back. */
void count_eviction(struct planner *planner, const struct pod *pod, int32_t change);

/* drain_costs.c: nodes for the changes that evict all GPU pods. */

struct drain_cost {
    struct planned_node *node;
    bool is_partitioned;
    size_t unowned_pods;
    size_t gpu_pods;
    int64_t loss; /* see eviction_loss */
};

/* One for each node, the least harmful to empty first. */
const struct drain_cost *list_drain_costs(struct planner *planner);

/* layouts_in_use.c: sets the advice's mig_manager. */
void survey_mig_manager(struct planner *planner);

/* placement.c */

/* `node` may be a changed copy. */
bool pod_fits(struct planner *planner, const struct planned_pod *pod, const struct node_info *node);

/* The node that slicewise would choose, `closed` aside. NULL if none fits. */
struct planned_node *best_node(struct planner *planner, const struct planned_pod *pod,
                               const struct planned_node *closed);

/* Moves the pod in the overlay, or with NULL takes it off its node. */
void put_pod(struct planner *planner, struct planned_pod *pod, struct planned_node *node);

/* The object must last as long as the advice. */
void put_object(struct planner *planner, struct planned_node *node, const struct node *object);

/* It really runs on its node, and is not leaving. */
bool is_settled(const struct planned_pod *pod);

/* We cannot be sure on which nodes its replacement could start. */
bool is_hard_to_follow(const struct planner *planner, const struct planned_pod *pod);

/* A controller would replace it, and we can tell where. */
bool is_replaceable(const struct planner *planner, const struct planned_pod *pod);

/* dry_run.c: a change to one node, played as an operator would carry it out. */

struct victim {
    struct eviction_context context;
    struct eviction eviction;
    struct budget *budget; /* the one that it drew on, or NULL */
};

struct dry_run {
    struct planner *planner;
    struct planned_node *node;
    struct planned_pods evicted;
    struct victim *victims; /* for each evicted pod */
    int64_t loss;           /* see eviction_loss */
    size_t gone;            /* how many have been evicted so far */
    struct planned_pods served;
    struct node_info *original; /* a copy */
};

/* Cordons the node and evicts the pods, whose replacements go elsewhere if they can. Fails if a
 * budget forbids it, or if a pod is protected from one of `priority` or too costly for this stage.
 * Whatever happens, end with dry_run_keep or dry_run_undo. */
bool dry_run_begin(struct dry_run *run, struct planner *planner, struct planned_node *node,
                   struct planned_pods evicted, int32_t priority);

/* Replaces the node's object, unless `changed` is NULL, and opens the node to the queue. Fails if
 * an evicted pod ends up with no node, or with a lesser GPU than it has agreed to. */
bool dry_run_reopen(struct dry_run *run, const struct node *changed);

/* Some pod that the user asked about now runs, on a GPU that it is known to want, and no
 * evicted pod is protected from it. */
bool dry_run_helps(const struct dry_run *run);

/* Completes the proposal with the dry run's node and pods, and adds it to the advice. */
void dry_run_keep(struct dry_run *run, struct proposal proposal);
void dry_run_undo(struct dry_run *run);

/* relabel.c: the node as the GPU Operator would leave it. In the advice's arena. */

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
