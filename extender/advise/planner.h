/* What the three kinds of advice share: the queue of waiting pods, and rehearsals on the store. */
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

struct planner {
    struct store *store;
    struct budgets *budgets;
    const struct advice_request *request;
    struct advice *advice;
    struct arena scratch; /* reset between nodes */

    struct node_entry **nodes; /* by compare_node_sizes */
    size_t node_count;
    struct candidate *candidates; /* room for every node */
    struct pod_list queue;        /* GPU pods that still wait, in kube-scheduler's order */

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

void planner_note(struct planner *planner, enum obstacle obstacle, const struct node_entry *node);

/* Scratch memory. A failure is remembered, and ends the search. */
void *planner_scratch(struct planner *planner, size_t count, size_t size);

/* The node's pods that hold GPUs, in scratch memory. */
struct pod_list gpu_pods_of(struct planner *planner, const struct node_entry *node);

/* placement.c */

/* kube-scheduler's checks and then slicewise's filter. `node` may be a changed copy, so
 * extended resources that are no GPUs are left to the rehearsal. */
bool pod_fits(struct planner *planner, const struct pod_entry *pod, const struct node *node);

/* The node that slicewise would choose, `closed` aside. NULL if none fits. */
const struct node_entry *best_node(struct planner *planner, const struct pod_entry *pod,
                                   const struct node_entry *closed);

/* Binds the pod in the store, or with NULL unbinds it. */
void put_pod(struct planner *planner, const struct pod_entry *pod, const struct node_entry *node);

/* It really runs on its node, and is not leaving. */
bool is_settled(const struct pod_entry *pod);

/* A controller would replace it, and the simulation can tell where. */
bool is_movable(const struct pod_entry *pod);

/* rehearsal.c: a change to one node, played as an operator would carry it out. */

struct rehearsal {
    struct planner *planner;
    struct node_entry *node;
    struct pod_list evicted;
    struct budget **budgets; /* for each evicted pod: the one that it drew on, or NULL */
    size_t gone;             /* how many have been evicted so far */
    struct pod_list served;
    struct node original; /* holds a reference to its object */
};

/* Cordons the node and evicts the pods, whose replacements go elsewhere if they can. Fails if a
 * budget forbids it. Whatever happens, end with rehearsal_keep or rehearsal_undo. */
bool rehearsal_begin(struct rehearsal *rehearsal, struct planner *planner, struct node_entry *node,
                     struct pod_list evicted);

/* Replaces the node's object, unless `changed` is NULL, and opens the node to the queue. Fails if
 * an evicted pod ends up with no node, or with a lesser GPU than it has agreed to. */
bool rehearsal_reopen(struct rehearsal *rehearsal, const struct node_object *changed);

/* Some pod that the user asked about now runs, on a GPU that it is known to want. */
bool rehearsal_helps(const struct rehearsal *rehearsal);

/* Completes the proposal with the rehearsal's node and pods, and adds it to the advice. */
void rehearsal_keep(struct rehearsal *rehearsal, struct proposal proposal);
void rehearsal_undo(struct rehearsal *rehearsal);

/* relabel.c: the node as the GPU Operator would leave it. Results need node_release, and are NULL
 * if memory runs out. */

const struct node_object *node_with_layout(struct planner *planner, const struct node *node,
                                           const struct proposal *proposal, bool is_mixed);
const struct node_object *node_with_sharing(struct planner *planner, const struct node *node,
                                            const struct proposal *proposal);

/* The stages. Those that take `idle_only` then pass over nodes with GPU pods. */

void propose_layouts(struct planner *planner, bool idle_only);
void propose_sharing(struct planner *planner, bool idle_only);
void propose_moves(struct planner *planner);
void propose_relief_of_crowding(struct planner *planner);

#endif
