/* What the three kinds of advice share: the queue of waiting pods, and dry runs on an overlay. */
#ifndef SLICEWISE_POLICY_PLAN_PLANNER_H
#define SLICEWISE_POLICY_PLAN_PLANNER_H

#include <stdlib.h>

#include "policy/plan/move.h"
#include "policy/plan/rebalance.h"
#include "policy/schedule/scheduler.h"

struct planned_node {
    const char *name;             /* NULL if there is no such node */
    const struct node_info *node; /* as the overlay now has it */

    /* The serial of the last plan that kept replacements off it, and that sent one to it. */
    int64_t closed_in;
    int64_t entered_in;

    int64_t least_loss; /* evicting one of its GPU pods loses no less */

    /* Why it was passed over. */
    unsigned skipped; /* a bit for each reason */
    struct staying_pod *in_the_way;
};

struct planned_pod {
    const struct pod_info *info;
    const struct pod *pod;
    const struct pod_request *request;
    struct planned_node *home; /* in the overlay; NULL while it waits */
    int64_t served_in;         /* the serial of the last draft that was for it, or for its gang */
    int64_t tried_in;          /* the serial of the last stage that looked for moves for it */
    struct outlook outlook;
};

struct planned_pods {
    struct planned_pod **items;
    size_t count;
};

struct staying_pod {
    struct placement placement;
    struct staying_pod *next;
};

/* The plan that is being put together. */
struct draft {
    int64_t serial;
    const struct planned_pod *pod; /* that it is for; NULL unless it is of moves for one */
    int64_t evictions;
    int64_t loss; /* see eviction_loss */
    enum plan_purpose purpose;
};

struct planner {
    struct overlay overlay;
    struct budgets *budgets;
    const struct advice_options *options;
    const struct rebalance_options *rebalance; /* NULL for advise */
    struct advice *advice;
    struct arena scratch; /* reset between nodes */
    struct draft draft;
    struct change *changes; /* to undo the draft; from malloc */
    size_t change_count;

    struct planned_node *by_position;
    struct planned_node **nodes; /* by compare_node_sizes */
    size_t node_count;
    uint32_t *positions;      /* room for every node */
    struct planned_pod *pods; /* all, by the address of their info */
    size_t pod_count;
    struct planned_pods queue; /* GPU pods that still wait, in kube-scheduler's order */
    size_t staying_count;
    bool is_quota_wanted;             /* by some work that Kueue holds back */
    struct workload_count *workloads; /* by id */
    size_t workload_count;
    int64_t stage;                     /* a serial */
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

/* The node is selected, is in service, is in no proposal yet, and gets no replacement from the
 * draft. */
bool planner_may_change(const struct planner *planner, const struct planned_node *node);

void planner_note(enum skip_reason reason, struct planned_node *node);

/* The pod is in the way on that node. */
void planner_note_staying(struct planner *planner, struct planned_node *node, const struct pod *pod,
                          enum stay_reason reason, struct eviction eviction);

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

void count_eviction(struct planner *planner, const struct pod *pod, enum move_order order);

/* It is not a Deployment's, or all the replicas are ready and of one revision. */
bool is_workload_available(const struct planner *planner, const struct pod *pod);

/* The pod, and the GPU pods without a node in the snapshot that start together with it. The list is
 * from malloc. */
struct planned_pods gang_of(struct planner *planner, struct planned_pod *pod);
size_t gang_size(const struct planner *planner, const struct planned_pod *pod); /* at most */

/* Its Job has yet to make some of them, or some have no stand-in, so no room would start it. */
bool gang_lacks_pods(const struct planner *planner, const struct planned_pod *pod);
bool gang_is_placed(struct planner *planner, struct planned_pod *pod);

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

/* The node that slicewise would choose, of those that the draft leaves open. NULL if none fits. */
struct planned_node *best_node(struct planner *planner, const struct planned_pod *pod);

/* Takes the pod off its node, and returns the one for its replacement, or NULL. */
struct planned_node *take_off_for_move(struct planner *planner, struct planned_pod *pod,
                                       enum move_order order);

/* Its shape alone decides which nodes it fits. */
bool needs_only_its_shape(const struct planner *planner, const struct planned_pod *pod);

/* It really runs on its node, and is not leaving. */
bool is_settled(const struct planned_pod *pod);

/* We cannot be sure on which nodes its replacement could start. */
bool is_hard_to_follow(const struct planner *planner, const struct planned_pod *pod);

/* Its fit is not fully evaluated, or its claims have a fault. */
bool may_wait_despite_room(const struct planner *planner, const struct planned_pod *pod);

/* STAY_NONE if a controller would replace it, and we can tell where. */
enum stay_reason why_irreplaceable(const struct planner *planner, const struct planned_pod *pod);

/* Against `own`, the node where it ran. STAY_NONE if its replacement is as well off. */
enum stay_reason why_worse_off(const struct planner *planner, const struct planned_pod *pod,
                               const struct node_info *own);

/* As bits, for a pod that the draft has moved from `own`. */
unsigned costs_of_new_place(struct planner *planner, struct planned_pod *pod,
                            const struct planned_node *own);

/* An unmarked pod would get part of a card there. It may be a training job, so no advice leads to
 * that. */
bool gets_unwanted_part(const struct planned_pod *pod, const struct node_info *node);

/* draft.c: every change to the planner's cluster, each of which can be undone until the draft
 * becomes a plan. */

struct checkpoint {
    size_t changes;
    size_t proposals;
};

/* Moves the pod in the overlay, or with NULL takes it off its node. */
void put_pod(struct planner *planner, struct planned_pod *pod, struct planned_node *node);

/* The object must last as long as the advice. */
void put_object(struct planner *planner, struct planned_node *node, const struct node *object);
void put_count(struct planner *planner, int64_t *count, int64_t value);
void put_proposal(struct planner *planner, struct proposal proposal);

struct checkpoint draft_checkpoint(const struct planner *planner);
void draft_roll_back(struct planner *planner, struct checkpoint checkpoint);

/* Makes a plan of the proposals since the last, if there are any, and begins a new draft. */
void draft_commit(struct planner *planner);

static inline bool is_closed(const struct planner *planner, const struct planned_node *node)
{
    return node->closed_in == planner->draft.serial;
}

/* dry_run.c: a change to one node, played as an operator would carry it out. */

struct dry_run {
    struct planner *planner;
    struct planned_node *node;
    struct planned_pods evicted;
    struct checkpoint before;
    struct node_info *original; /* a copy */
    struct victim *victims;     /* for each evicted pod; from malloc, like the next's list */
    struct planned_pods served;
};

/* Cordons the node and evicts the pods, whose replacements go elsewhere if they can. Fails if a
 * budget forbids it, or if a pod is protected from one of `priority` or too costly for this stage.
 * Whatever happens, end with dry_run_keep or dry_run_undo. */
bool dry_run_begin(struct dry_run *run, struct planner *planner, struct planned_node *node,
                   struct planned_pods evicted, int32_t priority);

/* Replaces the node's object, unless `changed` is NULL, and opens the node to the queue. */
void dry_run_reopen(struct dry_run *run, const struct node *changed);

/* Every evicted pod has a node that suits it as well as its own. Notes the first that has not. It
 * adds the costs of the new places, and fails if they are too high for this stage. */
bool dry_run_places_all(const struct dry_run *run);

/* No pod that it admitted gets an unwanted part of a card. If one does, it notes that. */
bool dry_run_suits_served(const struct dry_run *run);

/* For a change to the node's GPUs: some pod that the user asked about now runs, the change suits
 * all that it admitted, and every evicted pod may go for that pod's sake and has a place. */
bool dry_run_helps(const struct dry_run *run);

/* Gives the node to a pod that a later proposal evicts, if it fits. */
bool dry_run_admit(struct dry_run *run, struct planned_pod *pod);

/* Completes the proposal with the dry run's node and pods, and adds it to the draft. */
void dry_run_keep(struct dry_run *run, struct proposal proposal);
void dry_run_undo(struct dry_run *run);

/* Makes the proposal a plan of its own if it `helps`, and else undoes it. Returns `helps`. */
bool dry_run_end(struct dry_run *run, bool helps, struct proposal proposal);

/* In the advice's arena. */
struct placements placements_of(struct planner *planner, struct planned_pods pods);

/* victims.c */

/* As far as rebalance knows, a hold would not keep the pod out. */
bool ignores_holds(const struct planner *planner, const struct pod *pod);

bool was_moved_recently(const struct rebalance_options *options, const struct pod *pod);

/* STAY_NONE if moves may evict the pod, as far as the pod itself shows. */
enum stay_reason why_it_stays(const struct planner *planner, const struct planned_pod *pod,
                              const struct eviction *eviction);

/* Sets each node's least_loss, while the draft is empty. Evictions only ever raise a loss. */
void find_least_losses(struct planner *planner);

/* Large pods first, as they are the hardest to place again. */
void sort_victims(struct planned_pods pods);

/* The Eviction API would not refuse it for a budget. If `draws`, it counts against that. */
bool budgets_allow(struct planner *planner, const struct pod *pod, enum move_order order,
                   bool draws);

/* queue.c */

/* The user asked about it, and it has waited long enough. */
bool is_due(const struct planner *planner, const struct planned_pod *pod);

/* Nobody is evicted unattended for a pod that might wait on all the same. */
bool is_passed_over(const struct planner *planner, const struct planned_pod *pod);

/* sharing.c */

/* NULL unless the node's cards are all whole or all time-sliced, by NVIDIA's device plugin. */
const struct pool *switchable_pool(const struct node_info *node);

/* A proposal for each key of the device plugin's ConfigMap that gives whole or time-sliced cards.
 * In the advice's arena. */
const struct proposal *list_plugin_keys(struct planner *planner, size_t *count);

/* moves.c */

/* Adds to the draft the best moves that place the pod, so that it has at most `most_evictions`.
 * Returns false, with the draft as it was, if there are none. */
bool make_room(struct planner *planner, struct planned_pod *pod, int64_t most_evictions);

struct free_units {
    int64_t in_all; /* moves gather free units, but make none */
    int64_t on_one_node;
};

struct free_units free_units_of(struct planner *planner, const char *resource);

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
void propose_consolidation(struct planner *planner);
void propose_preemptions(struct planner *planner);
void propose_whole_gpus(struct planner *planner);
void propose_relief_of_full_cards(struct planner *planner);
void propose_reconfigurations(struct planner *planner, bool idle_only);

/* Sets the outlook of each pod that still waits, and proposes nothing. */
void find_outlooks(struct planner *planner);

#endif
