/* The parts of Kubernetes objects that placement reads. Immutable once decoded. A string that the
 * object does not set is NULL, and no amount is negative. */
#ifndef SLICEWISE_POLICY_MODEL_OBJECTS_H
#define SLICEWISE_POLICY_MODEL_OBJECTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define SHARED_SUFFIX ".shared" /* on the name of a resource that the device plugin renames */

struct label {
    const char *key;
    const char *value;
};

struct labels {
    struct label *items; /* sorted by key */
    size_t count;
};

struct names {
    const char **items;
    size_t count;
};

enum selector_operator {
    OPERATOR_IN,
    OPERATOR_NOT_IN,
    OPERATOR_EXISTS,
    OPERATOR_DOES_NOT_EXIST,
    OPERATOR_GREATER_THAN,
    OPERATOR_LESS_THAN,
    OPERATOR_INVALID, /* matches nothing */
};

struct requirement {
    const char *key;
    enum selector_operator operator_;
    bool on_name; /* matchFields: tests the node's name in place of a label */
    struct names values;
};

/* Matches when all its requirements do. */
struct selector {
    struct requirement *items;
    size_t count;
};

struct taint {
    const char *key;
    const char *value;
    const char *effect;
};

struct toleration {
    struct taint taint; /* a NULL key or effect matches any */
    bool any_value;
    int8_t comparison; /* 1 for Gt and -1 for Lt: how the taint's number must compare with this */
};

/* What restricts a pod to certain nodes. Pods with equal constraints share one struct. */
struct constraints {
    const char *text; /* canonical form, for ordering */
    struct selector node_selector;
    bool has_affinity;
    struct selector *affinity_terms; /* required node affinity: one must match */
    size_t affinity_term_count;
    struct toleration *tolerations;
    size_t toleration_count;
    size_t text_bytes;
    bool is_unread; /* they were too long to keep, and match no node */
};

enum workload_kind {
    WORKLOAD_NONE,
    WORKLOAD_DAEMON,
    WORKLOAD_REPLICA_SET, /* a service, like the next: its replicas stand in for each other */
    WORKLOAD_STATEFUL_SET,
    WORKLOAD_JOB, /* its pods may work together */
};

/* A StatefulSet's first two pods are the last that scaling down leaves. */
enum {
    REVISION_FIRST_ORDINALS,
    REVISION_LATER_ORDINALS,
};

struct workload_identity {
    uint64_t id;       /* a hash; 0 for a bare pod and for a daemon */
    uint32_t revision; /* a hash that tells a Deployment's ReplicaSets apart, or one of the above */
    enum workload_kind kind;
};

static inline bool is_service_kind(enum workload_kind kind)
{
    return kind == WORKLOAD_REPLICA_SET || kind == WORKLOAD_STATEFUL_SET;
}

#define ANNOTATION_DELETION_COST "controller.kubernetes.io/pod-deletion-cost"

enum deletion_cost {
    DELETION_COST_UNSET,
    DELETION_COST_LOW, /* no more than the default of 0 */
    DELETION_COST_HIGH,
};

enum {
    HOST_IP_BYTES = 46,
    PROTOCOL_BYTES = 6,
};

struct host_port {
    int32_t port;
    char protocol[PROTOCOL_BYTES];
    char host_ip[HOST_IP_BYTES]; /* "" for every address */
};

struct host_ports {
    size_t count;
    struct host_port items[];
};

/* What matters of a pod in placing others. Pods with equal traits share one struct. */
struct pod_traits {
    struct labels labels; /* first: see extender/decode/traits.c */
    const char *namespace_name;
    const struct affinity *affinity; /* NULL if it has none, like the next */
    const struct host_ports *host_ports;
    struct workload_identity workload;
    uint64_t pod_group; /* a hash of the name that its spec or annotation gives; 0 if none */
    enum deletion_cost deletion_cost;
    bool owns_deletion_cost;  /* we set it: ANNOTATION_OWN_DELETION_COST has the same value */
    int8_t own_deletion_cost; /* that value */
    bool terminating;
    bool has_release_note; /* see policy/model/release.h */
    bool packs_replicas;   /* a device plugin whose environment sets the packed policy */
};

struct image {
    uint64_t name_hash;
    int64_t bytes; /* 0 in a pod */
};

struct images {
    struct image *items;
    size_t count;
};

/* A pod's effective request for one extended resource, or for huge pages of one size. */
struct resource_request {
    const char *resource;
    int64_t units;
    int64_t container_units; /* the most that one container asks for */
};

/* Other tools' annotations that ask not to evict a pod. */
enum opt_out {
    OPT_OUT_NONE,
    OPT_OUT_DO_NOT_DISRUPT,
    OPT_OUT_DO_NOT_EVICT,
    OPT_OUT_SAFE_TO_EVICT,
    OPT_OUT_PREFER_NO_EVICTION,
    OPT_OUT_COUNT,
};

#define ANNOTATION_GROUP_NAME "scheduling.k8s.io/group-name"

struct eviction_facts {
    uint32_t opt_out_seconds; /* from the pod's start; 0 if the opt-out does not end */
    uint32_t deletion_time;   /* when its grace period ends, since the epoch; else 0 */
    uint16_t start_seconds;   /* that its probes allow it to take */
    uint16_t index_failures;  /* of its index in a Job, before this pod */
    uint8_t opt_out;          /* enum opt_out */
    bool is_ready : 1;
    bool has_probe : 1; /* so being ready means that it serves */
    bool has_local_data : 1;
    bool has_disk : 1; /* a writable one that its spec names, without a claim */
    bool has_subdomain : 1;
};

/* One of a pod's spec.resourceClaims, or the claim that kube-scheduler made for its plain requests.
 */
struct claim_reference {
    const char *claim;    /* NULL until a template's has been made */
    const char *template; /* NULL if the pod names the claim itself */
    bool is_for_request;

    /* In place of a template, for a request by a DeviceClass's own name; else NULL. */
    const struct resource_claim *implied;
};

/* A device that a pod holds, as its kubelet reports it. */
struct held_device {
    const char *resource;
    const char *id;   /* the device plugin's, without the number of a replica */
    int32_t replicas; /* that the pod holds; 0 if the device is not shared */
    bool is_unhealthy;
};

/* Why Kueue has not admitted a pod's Workload. */
enum queue_state {
    NOT_QUEUED,
    QUEUED_FOR_QUOTA,
    QUEUED_FOR_ROOM,  /* it has the quota, but topology-aware admission finds no nodes */
    QUEUED_OTHERWISE, /* as for a queue that is missing or stopped, or for an admission check */
};

enum {
    QUEUE_STATE_COUNT = QUEUED_OTHERWISE + 1,
};

/* The creation time of a pod that exists only in a manifest. */
#define NOT_YET_CREATED INT64_MAX

struct pod {
    const char *uid; /* namespace/name where the object has none */
    const char *name;
    const char *namespace_name;
    const char *node_name;
    const char *nominated_node;
    const char *scheduler_name;
    const char *priority_class;
    const char *owner_kind; /* the controller; a Deployment stands in for its ReplicaSets */
    const char *owner_name;
    const char *zero_request;     /* MANAGED_RESOURCE or NVIDIA_GPU, if a container asks for 0 */
    const char *rejection_reason; /* NULL unless its kubelet would not admit it */
    const char *workload_name;    /* of Kueue's Workload for it; NULL if that is not known */
    const char *foreign_share;    /* what it asks of KAI Scheduler, as in "0.1 of a GPU"; or NULL */
    union {
        const char *rejection_message; /* may be NULL even then */

        /* Without a node: Kueue's message if it is queued, else the names of its gates, else
         * kube-scheduler's last message, or NULL. */
        const char *wait_reason;
    };
    int64_t created; /* seconds since the epoch; 0 if unknown */
    int64_t started; /* when its kubelet admitted or rejected it, else `created` */
    int64_t cpu_milli;
    int64_t memory_bytes;
    int64_t ephemeral_bytes;
    int32_t priority;
    int32_t start_capacity; /* as in struct pod_info, if ANNOTATION_NODE_CAPACITY says */
    uint32_t failure;       /* a hash of why kube-scheduler last gave it no node; 0 if it has not */
    int32_t more_pods;      /* of a stand-in: the rest of its pod set, which have none */
    bool finished;          /* Succeeded or Failed; a terminating pod still holds its resources */
    bool terminating;
    bool is_gated;
    enum queue_state queued : 8;  /* if so, it counts as gated, and has its flavors' constraints */
    bool is_stand_in;             /* for a pod that its controller will make once it is admitted */
    bool has_topology_assignment; /* Kueue has chosen its node, or a few for it */
    bool never_preempts;
    bool is_copy; /* of another pod, whose generated claims it names */
    bool has_volume_claims;
    bool is_admitted;          /* by its kubelet */
    bool has_pod_group;        /* its spec names one, for kube-scheduler's gang scheduling */
    bool is_refused;           /* an answer of ours is among the reasons for `failure` */
    bool was_turned_down;      /* `failure` was for want of a node, and not for a passing error */
    bool has_unhealthy_device; /* by its kubelet's report, which not every cluster has */
    uint8_t device_count;
    struct held_device *devices; /* by ID; only shared and unhealthy ones, to save memory */
    struct resource_request *requests;
    size_t request_count;
    struct claim_reference *resource_claims;
    size_t resource_claim_count;
    const struct pod_traits *traits;
    struct names volume_claims; /* like the constraints, unread for most bound pods of a server */
    struct images images;
    struct eviction_facts eviction;        /* zero unless it was decoded in full detail */
    struct labels annotations;             /* those under slicewise/ */
    const struct constraints *constraints; /* NULL if there are none */
};

/* An extended resource or a size of huge pages on a node. Capacity includes unhealthy devices. */
struct resource_supply {
    const char *resource;
    int64_t capacity;
    int64_t allocatable;
};

struct node {
    const char *name;
    int64_t cpu_milli; /* allocatable, like the next three */
    int64_t memory_bytes;
    int64_t ephemeral_bytes;
    int64_t pod_limit;
    bool cordoned;
    bool is_kept; /* an annotation tells autoscalers not to remove it */

    /* What HAMi's device plugin says that it splits; 0 without it. */
    int32_t hami_cards;
    int32_t hami_units;     /* of all those together */
    int32_t hami_mebibytes; /* of the smallest */
    const char *hami_model; /* of the first; may be NULL */

    struct resource_supply *resources; /* sorted by name */
    size_t resource_count;
    struct taint *taints;
    size_t taint_count;
    struct labels labels;
    struct images images;               /* the large ones, if it has extended resources */
    const struct node_hold *hold;       /* NULL if it has none; it may have lapsed */
    const struct node_devices *devices; /* NULL unless DRA offers GPUs on it */
};

/* The kinds that placement only looks up by name. Each begins with an object_meta. */
enum object_kind {
    KIND_NAMESPACE,
    KIND_JOB,
    KIND_VOLUME_CLAIM,
    KIND_VOLUME,
    KIND_RESOURCE_SLICE,
    KIND_DEVICE_CLASS,
    KIND_TAINT_RULE,
    KIND_RESOURCE_CLAIM,
    KIND_CLAIM_TEMPLATE,
    KIND_WORKLOAD, /* Kueue's, like the next three */
    KIND_RESOURCE_FLAVOR,
    KIND_LOCAL_QUEUE,
    KIND_CLUSTER_QUEUE,
    KIND_BUDGET,     /* only the server's cache has these */
    KIND_DEPLOYMENT, /* only rebalance reads this and the next */
    KIND_SERVICE,
    KIND_COUNT,
};

struct object_meta {
    const char *namespace_name; /* "" if its kind has none */
    const char *name;
    uint64_t version; /* a hash of its resourceVersion; 0 if it has none */
};

/* What a Job does about a failed pod, from the mildest. */
enum failure_action {
    FAILURE_IGNORED,
    FAILURE_COUNTS,
    FAILURE_FAILS_JOB,
};

struct job_object {
    struct object_meta meta;
    uint64_t workload; /* the id that its pods have */
    int64_t deadline;  /* seconds since the epoch; 0 if it has none */
    int32_t pods;      /* that it runs at once */
    int32_t succeeded;
    int32_t retries;       /* how many more of its pods may fail */
    int32_t index_retries; /* backoffLimitPerIndex; INT32_MAX if it has none */
    enum failure_action on_eviction;
    bool is_ending;     /* it has no completions, and makes no more pods once one has succeeded */
    bool runs_in_turns; /* it needs more completions than it runs at once */
};

struct deployment {
    struct object_meta meta;
    uint64_t spec; /* a hash of its UID and generation, so it changes with each edit */
    int32_t min_ready_seconds;
    bool may_surge;    /* its strategy allows a new pod beside all the old ones */
    bool is_available; /* it has its replicas and no more, all up to date and available */
    bool is_pinned;    /* its template has a nodeName */
    bool is_refused;   /* its ReplicaSet fails to create pods */
};

#define REVISION_LABEL "pod-template-hash"

struct service_object {
    struct object_meta meta;
    const char *revision; /* the REVISION_LABEL that it selects, or NULL */
};

struct namespace_object {
    struct object_meta meta;
    struct labels labels;
};

struct volume_claim {
    struct object_meta meta;
    const char *volume_name; /* NULL until it is bound */
    bool is_for_one_pod;     /* ReadWriteOncePod */
    bool is_for_many_nodes;  /* ReadWriteMany or ReadOnlyMany, and nothing narrower */
    bool terminating;
};

struct volume {
    struct object_meta meta;
    const struct constraints *node_affinity; /* NULL if every node reaches it */
};

struct shared_resource {
    const char *resource; /* with its prefix, without ".shared" */
    int32_t replicas;
};

/* One key of the NVIDIA device plugin's ConfigMap. */
struct plugin_config {
    const char *key;
    bool uses_mps;
    bool renames;
    bool fails_several_replicas;
    bool packs;
    struct shared_resource *shared;
    size_t shared_count;
};

struct plugin_configs {
    struct plugin_config *items;
    size_t count;
};

/* Equality for strings that may be NULL. Equal names are usually the same pointer. */
static inline bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static inline bool pod_asks_for_devices(const struct pod *pod)
{
    return pod->request_count > 0 || pod->resource_claim_count > 0 || pod->foreign_share;
}

/* Of a pod without a node: no gate holds it back, but for Kueue's until there is room. */
static inline bool pod_waits_for_room(const struct pod *pod)
{
    return !pod->is_gated || pod->queued == QUEUED_FOR_ROOM;
}

/* It belongs to a DaemonSet or is a static pod, so it stays as long as its node does. */
bool pod_is_daemon(const struct pod *pod);

#define DEFAULT_SCHEDULER "default-scheduler"

/* No node has this resource, but kube-scheduler's managedResources list it, so a pod that requests
 * 0 of it waits for slicewise. A GPU's name would do too, but a kubelet rejects even a request for
 * 0 of a resource whose device plugin has no healthy device. */
#define MANAGED_RESOURCE "slicewise/managed"

/* Never NULL. */
const char *pod_scheduler(const struct pod *pod);

/* Tells apart what kube-scheduler has written on a pod after each attempt; 0 before the first. */
uint32_t last_report_on(const struct pod *pod);

/* It names neither the default scheduler nor `ours`, which is a kube-scheduler too. */
bool pod_has_foreign_scheduler(const struct pod *pod, const char *ours);

/* The annotation, for any but OPT_OUT_NONE. */
const char *opt_out_key(enum opt_out opt_out);

/* A pod, a namespace or a lease can have no other name. */
bool is_object_name(const char *name);

bool text_starts_with(const char *text, const char *prefix);
const char *text_without_prefix(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* FNV-1a, with the NUL as a separator. Start from FOLD_SEED. */
#define FOLD_SEED UINT64_C(0xcbf29ce484222325)
uint64_t fold_text(uint64_t hash, const char *text);

/* NULL if the key is absent. */
const char *labels_get(const struct labels *labels, const char *key);
void labels_sort(struct labels *labels);
bool names_contain(const struct names *names, const char *name);

/* As Kubernetes spells it, for any but OPERATOR_INVALID. */
const char *operator_name(enum selector_operator operator_);

/* `name` serves requirements on the name, and may be NULL. An empty selector matches everything. */
bool selector_matches(const struct selector *selector, const struct labels *labels,
                      const char *name);

/* A pod's tolerations, selector and required node affinity allow the node. `constraints` may be
 * NULL, here and in the parts of that test below. */
bool constraints_allow(const struct constraints *constraints, const struct node *node);
bool constraints_tolerate_cordon(const struct constraints *constraints, const struct node *node);
bool constraints_tolerate(const struct constraints *constraints, const struct taint *taint);
bool constraints_select(const struct constraints *constraints, const struct node *node);

/* The first taint that keeps such a pod off, or NULL. */
const struct taint *untolerated_taint(const struct node *node,
                                      const struct constraints *constraints);

/* Unlike an empty selector, an empty term of a node affinity matches no node. */
bool node_term_matches(const struct selector *term, const struct node *node);

static inline bool taint_is_soft(const struct taint *taint)
{
    return same_text(taint->effect, "PreferNoSchedule");
}

/* Of an extended resource or of huge pages; 0 if there is none. */
int64_t pod_units_of(const struct pod *pod, const char *resource);
int64_t node_units_of(const struct node *node, const char *resource);

void node_sort_resources(struct node *node);
bool node_is_ready(const struct node *node);

#endif
