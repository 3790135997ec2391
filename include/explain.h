/* Why a pod fits each node or not, how the nodes rank, and what would place a pod that fits none.
 */
#ifndef SLICEWISE_EXPLAIN_H
#define SLICEWISE_EXPLAIN_H

#include "base/buffer.h"
#include "cycle/journal.h"
#include "decode/manifest.h"
#include "decode/namespace_limits.h"
#include "decode/provisioning.h"
#include "policy/model/arena.h"
#include "policy/model/budgets.h"
#include "policy/model/kueue.h"
#include "policy/model/obstacles.h"
#include "policy/plan/changes.h"
#include "policy/schedule/overlay.h"

enum {
    EXPLAIN_BEST_NODES = 5,
    EXPLAIN_MAX_SUGGESTIONS = 5, /* the last is for adding nodes */
    EXPLAIN_MAX_UNEVALUATED = 24,

    /* Nodes of each group that the short form of the JSON lists. */
    EXPLAIN_BRIEF_NODES = 10,
};

struct node_verdict {
    const char *node;
    unsigned obstacles; /* a bit for each; none if the pod fits */
    enum refusal refusal;
    double gap; /* how far it is from fitting: about 1 for each thing that it wholly lacks */
    const char *detail; /* the numbers, in words */
};

/* Nodes with the same obstacles and refusal, nearest first. */
struct verdict_group {
    const struct node_verdict *nodes;
    size_t count;
};

/* With all its changes made, every pod was seen to find a node. */
struct suggestion {
    const char *node;  /* one that they get; or the one to add more of */
    size_t node_count; /* that they get */
    const char *text;
    struct change *changes;
    size_t change_count;
    unsigned kinds; /* a bit for each */
    double size;    /* orders suggestions of the same kinds */
    double cost;    /* of the changed pod on that node; orders those of the same size */
};

/* One pod's. */
struct expected_preemption {
    const char *node;
    struct names victims; /* NAMESPACE/NAME */
    bool is_under_way;
};

/* A node that the pod fits, but whose kubelet has rejected pods like it. */
struct rejecting_node {
    const char *node;
    const char *reason;
    const char *message;
    int32_t pods;
};

enum cause_kind {
    CAUSE_NONE,
    CAUSE_KUBELET_REJECTED,
    CAUSE_MISSING_CLAIM, /* or its template, or its DeviceClass */
    CAUSE_UNUSABLE_CLAIM,
    CAUSE_FAILING_SELECTOR,
    CAUSE_ROLLOUT_STUCK,
    CAUSE_NO_SCHEDULER,
    CAUSE_UNSCHEDULABLE, /* by kube-scheduler's word alone */
    CAUSE_FORBIDDEN,     /* by the API server's admission */
    CAUSE_NOT_CREATED,
    CAUSE_UNKNOWN_RESOURCE,
    CAUSE_NO_DEVICE_PLUGIN,
    CAUSE_SCALING_UP,
    CAUSE_QUEUED,
    CAUSE_PINNED_TO_NODE, /* by Kueue, like the next */
    CAUSE_PINNED_TO_FLAVOR,
    CAUSE_COUNT,
};

/* What keeps the pod from running that no node's verdict shows. */
struct cause {
    enum cause_kind kind;
    const char *text; /* a clause of the summary; NULL for those of Kueue */
};

/* Why Kueue has not admitted the pod. */
struct kueue_wait {
    const char *workload; /* NULL unless it is queued */
    const char *owner;    /* such as "Job default/train" */
    const char *queue;
    const char *message;
    enum queue_state state;
};

/* A workload's pods, and how many have a node or could have one at the same time. */
struct pod_counts {
    size_t pods; /* 0 if only one pod was looked at */
    size_t fitting;
    size_t most;   /* that fit without other workloads, if that is some but not all; else 0 */
    size_t groups; /* as a manifest's */
    size_t fitting_groups;
    bool start_together;
};

/* Start from a zeroed one. It owns all that it points to. */
struct explanation {
    struct arena arena;
    const char *pod; /* NAMESPACE/NAME */
    const char *namespace_name;
    const char *uid;
    const char *node;    /* NULL unless it is bound */
    const char *needs;   /* its requests and preferences, in words */
    const char *summary; /* for people */
    bool gated;
    bool is_new;             /* it does not exist yet */
    bool lacks_gpus;         /* it wants one, and no node offers any */
    bool is_unmanaged;       /* see pod_is_unmanaged */
    const char *recreate_as; /* for a right-sized pod that waits: a resource with room, or NULL */

    const char *gates;              /* their names, or NULL */
    const char *scheduler_message;  /* of a waiting pod, or NULL */
    const char *autoscaler_message; /* its latest event on the pod, or NULL */
    const char *judged_by;          /* the system whose shares it asks for, or NULL */
    const char *pin; /* where Kueue has pinned it and the fix, in sentences; or NULL */
    struct kueue_wait kueue;
    struct cause cause;

    /* For a manifest or a named workload, the rest of the explanation is of the first pod that does
     * not fit, if there is one. */
    struct pod_counts counts;
    const char *workload; /* what to call the counted pods, unless they are a manifest's */
    bool is_manifest;
    const char *admission; /* how it changes a manifest's pods; NULL or "" if not at all */

    size_t node_count;
    size_t fitting;
    struct verdict_group *groups; /* nearest first */
    size_t group_count;
    struct ranked_node best[EXPLAIN_BEST_NODES];
    size_t best_count;
    struct rejecting_node rejecting[EXPLAIN_BEST_NODES];
    size_t rejecting_count;
    struct expected_preemption *preemptions;
    size_t preemption_count;
    struct suggestion suggestions[EXPLAIN_MAX_SUGGESTIONS];
    size_t suggestion_count;
    const char *unevaluated[EXPLAIN_MAX_UNEVALUATED];
    size_t unevaluated_count;

    bool fits_by_preempting; /* every pod does */
    bool has_unread_preferences;
    bool has_decision;
    struct journal_record decision;
};

/* Either may be NULL. */
struct explain_scope {
    const struct selector *nodes; /* only those that match are looked at */
    const struct budgets *budgets;
};

/* A pod that is on a node is judged as if it were taken off. Without a scope, the budgets are the
 * snapshot's. The info must have its pod. */
void explain_pod(struct explanation *explanation, const struct snapshot *snapshot,
                 const struct pod_info *info, const struct explain_scope *scope);

/* The cluster with the replicas of the manifests so far. */
struct new_pods {
    struct overlay overlay;
    struct pod_list templates;
    const struct explain_scope *scope;
    struct refused_claim *refused_claims;
    struct namespace_limits *limits; /* charged with the replicas */
    bool right_sizes;
};

void new_pods_init(struct new_pods *pods, const struct snapshot *snapshot,
                   const struct explain_scope *scope, struct namespace_limits *limits);
void new_pods_free(struct new_pods *pods);

/* Call for each item of the files first. Pods cannot start with a claim that the API server would
 * refuse. `namespace_name` is for an item that names none. */
void new_pods_check_claim(struct new_pods *pods, const struct dump_item *item,
                          const char *namespace_name);

/* Adds the pods of a manifest that has some pod set, each on its best node. With 0 replicas it
 * explains whether one could start, and adds none. Fails if a template is no valid pod. */
bool explain_manifest(struct explanation *explanation, struct new_pods *pods,
                      const struct manifest *manifest, struct error *error);

struct workload_name {
    const char *namespace_name;
    const char *kind; /* as Kubernetes spells it, if it is a well-known one */
    const char *name;
    const char *label; /* of its pods, with its name as the value; or NULL */
};

/* `text` is KIND/NAME as kubectl takes it, and has the slash. */
struct workload_name workload_name_of(struct arena *arena, const char *namespace_name,
                                      const char *text);

/* Those that run or wait. The caller frees the list. */
struct pod_list find_workload_pods(const struct snapshot *snapshot,
                                   const struct workload_name *name);

/* Of such a list; NULL if all have nodes. */
const struct pod_info *first_unbound(struct pod_list pods);

/* There must be at least one pod. */
void explain_workload(struct explanation *explanation, const struct snapshot *snapshot,
                      const char *name, struct pod_list pods, const struct explain_scope *scope);

/* For the manifest of the pods that a controller has yet to make, beside those that `exist`. */
void explanation_note_uncreated(struct explanation *explanation, size_t exist);

/* For a pod that fits no node: says what an autoscaler does for it, or what keeps a device plugin
 * from offering GPUs. */
void explanation_note_provisioning(struct explanation *explanation, const struct snapshot *snapshot,
                                   const struct provisioning *provisioning);

void explanation_free(struct explanation *explanation);

/* The pod has a node, or it and all its replicas could have one. */
bool explanation_is_fine(const struct explanation *explanation);

/* NULL if there is no pod of that NAMESPACE/NAME. One that a kubelet rejected is put in `spare`. */
const struct pod_info *find_pod_by_path(const struct snapshot *snapshot, const char *path,
                                        struct pod_info *spare);

/* Each appends one object, as docs/reference.md describes it. */
void explanation_put_json(struct buffer *json, const struct explanation *explanation,
                          size_t nodes_per_group);
void decision_put_json(struct buffer *json, const struct journal_record *record);

struct explain_style {
    bool colour;
    bool every_node; /* else a large cluster gets one row for each group */
};

void explanation_put_text(struct buffer *text, const struct explanation *explanation,
                          struct explain_style style);

/* Takes the record from a reply of /api/decisions. An empty list is no failure. */
bool explanation_take_decision(struct explanation *explanation, struct span reply,
                               struct error *error);

#endif
