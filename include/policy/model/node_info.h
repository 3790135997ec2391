/* A node as placement sees it: its GPU pools, and the pods that load them. */
#ifndef SLICEWISE_POLICY_MODEL_NODE_INFO_H
#define SLICEWISE_POLICY_MODEL_NODE_INFO_H

#include <stdatomic.h>

#include "policy/model/pod_request.h"
#include "policy/model/quantity.h"

#define ZONE_LABEL "topology.kubernetes.io/zone"
#define HOSTNAME_LABEL "kubernetes.io/hostname"
#define CLIQUE_LABEL "nvidia.com/gpu.clique"

enum {
    MAX_POOLS = 8,
    MODEL_NAME_BYTES = 64,
    WORKLOAD_WORDS = 4,
};

/* What some pods on a shared pool need of it. */
struct shared_usage {
    int64_t memory;         /* bytes, of all of them */
    int64_t largest_memory; /* bytes, of the hungriest */
    int32_t max_sharers;    /* the tightest limit; 0 if none */
    bool declares_memory;
};

/* One GPU resource on one node. A device is a card, a MIG instance or a vGPU, and a unit is what a
 * pod gets by asking for 1: a device, or one replica of it. */
struct pool {
    const char *resource;
    enum gpu_mode mode;
    enum allocation_policy allocation; /* as configured: see pool_allocation */
    int32_t devices;                   /* at least 1 */
    int32_t replicas;                  /* units in each device; at least 1 */
    int32_t capacity;                  /* units, unhealthy ones too */
    int32_t allocatable;               /* units */
    int64_t device_memory;             /* bytes; 0 if unknown */
    double unit_share;                 /* the fraction of a physical card that one unit is */
    bool partitioned;                  /* its devices are MIG instances, time-sliced or not */
    bool falls_short;    /* a unit is less than its name promises: a card, or a MIG instance */
    bool is_vgpu;        /* its devices take turns on their cards with other machines */
    bool memory_adds_up; /* MPS gives a container the memory of all its replicas, as on GKE */
    bool fails_several_replicas;
    bool takes_claims;      /* DRA offers its devices */
    bool is_foreign;        /* HAMi shares its devices, and keeps count of their memory */
    bool takes_only_claims; /* and neither a device plugin nor an extended resource does */
    bool phantom;           /* advertised, but the hardware cannot be there */
    bool inconsistent;      /* labels and capacity disagree; capacity was believed */

    /* Of its node's pods. */
    bool plugin_packs;     /* by the environment of the node's device plugin */
    bool has_earlier_pods; /* from before its sharing changed: the kubelet has lost track of them */
    int32_t used;          /* units; may pass allocatable */
    int32_t pods;
    struct shared_usage usage; /* of every pod, however unsure or low in priority */

    uint64_t serves; /* set by the mix: a bit for each of its shapes that this pool suits */
};

/* How sure it is that a pod is on a node. */
enum binding_state {
    BINDING_WAITING,   /* it is on no node, unless an overlay has put it on one */
    BINDING_ASSUMED,   /* we chose this node, and the watch has yet to show the binding */
    BINDING_NOMINATED, /* it is preempting here */
    BINDING_BOUND,
};

/* A pod as its node and the queue hold it. Immutable. */
struct pod_info {
    const struct pod_request *request;

    /* Most pods are bound and ask for no device. Of those a server keeps only the request and the
     * name, and this is NULL. */
    const struct pod *pod;
    const char *name;
    enum binding_state state;

    /* Of its first GPU's resource on its node, when it started there; 0 if that is not known. A
     * change between whole and shared cards shows in nothing else. */
    int32_t start_capacity;
};

/* A zeroed list is empty. */
struct pod_list {
    const struct pod_info **items; /* from malloc */
    size_t count;
    size_t capacity;
};

/* The list is read once, as the loop begins. `break` works. */
#define FOR_EACH_POD(info, list)                                                                   \
    for (struct pod_cursor info##_at = {.rest = (list)}; !info##_at.is_done;                       \
         info##_at.is_done = true)                                                                 \
        for (const struct pod_info *(info); ((info) = pod_cursor_next(&info##_at));)

struct pod_cursor {
    struct pod_list rest;
    bool is_done;
};

static inline const struct pod_info *pod_cursor_next(struct pod_cursor *cursor)
{
    if (cursor->rest.count == 0) {
        return NULL;
    }
    cursor->rest.count--;
    return *cursor->rest.items++;
}

void pod_list_add(struct pod_list *list, const struct pod_info *info);
struct pod_list pod_list_copy(const struct pod_list *list);
void pod_list_free(struct pod_list *list);

/* As in kube-scheduler, a nomination holds room only against pods of no higher priority. */
static inline bool holds_room_against(const struct pod_info *info,
                                      const struct pod_request *newcomer)
{
    return info->state != BINDING_NOMINATED || info->request->priority >= newcomer->priority;
}

/* A Bloom filter of the workloads of some pods. */
struct workload_filter {
    uint64_t words[WORKLOAD_WORDS];
};

struct load {
    int64_t cpu_milli;
    int64_t memory_bytes;
};

/* Borrows its object, its rejections and its pods, but owns the list of those. What every request
 * reads comes last, next to the pools: see node_prefetch. */
struct node_info {
    atomic_uint references;   /* for the cache, which shares nodes with its snapshots */
    int32_t pods_without_cpu; /* that request none, like the next */
    int32_t pods_without_memory;
    struct pod_list pods; /* those with GPUs first */
    size_t gpu_pod_count;
    int64_t ephemeral_used;
    int64_t last_gpu_start;       /* the latest pod_start_on of its GPU pods */
    char model[MODEL_NAME_BYTES]; /* "" if unknown */
    const char *clique;           /* NULL if it has no such label, like the next */
    const char *hostname;

    struct workload_filter other_workloads;
    struct workload_filter gpu_workloads;
    const struct device_kind *only_kind; /* of its one pool, if counts say all about that */
    const char *zone;                    /* NULL if it has no such label */
    const struct node *object;           /* NULL if only pods name the node */
    const struct rejections *rejections; /* NULL if there were none */
    uint32_t position;                   /* in its snapshot; it passes to a later node */
    uint32_t serial;                     /* unique among all the nodes that there have been */
    int32_t cards;
    enum refusal refusal; /* why no GPU pod may start here now */

    /* Some pod on it is so. */
    bool has_nominated_pods;
    bool has_release_notes;
    bool has_pod_affinity;
    bool has_required_anti_affinity; /* or rules too long to tell */

    bool is_in_service; /* neither cordoned nor failed */
    bool has_hold;
    bool has_devices; /* through DRA */
    bool has_soft_taints;
    bool has_large_images;
    bool mig_failed; /* its last repartitioning failed, though it may still work */
    uint8_t pool_count;

    int64_t cpu_milli;
    int64_t memory_bytes;
    int64_t pod_slots; /* how many more pods it takes; may be negative */
    int64_t cpu_used;
    int64_t memory_used;
    int64_t non_daemon_pods;
    int64_t first_gpu_start; /* of its running GPU pods, in seconds since the epoch; 0 if none */
    struct load daemon_load;
    struct pool pools[];
};

/* Starts loading a node that a loop will soon reach. Takes NULL. Unless it is inlined, GCC sees no
 * effect in such a function, and drops the call. */
__attribute__((always_inline)) static inline void node_prefetch(const struct node_info *node)
{
    if (node) {
        __builtin_prefetch(&node->zone);
        __builtin_prefetch(&node->pool_count);
        __builtin_prefetch(&node->daemon_load);
        __builtin_prefetch(&node->pools[0].used);
        __builtin_prefetch(&node->pools[0].serves);
    }
}

/* A zeroed node with room for so many pools. */
struct node_info *node_new(size_t pools);

/* The one way to ask "what if" of a node: change a copy. */
struct node_info *node_copy(const struct node_info *node);

/* Takes NULL. */
void node_free(struct node_info *node);

void node_add_pod(struct node_info *node, const struct pod_info *info);
void node_remove_pod(struct node_info *node, const struct pod_info *info);

typedef bool pod_test(const struct pod_info *info, const void *context);

/* Those that pass the test, or all if it is NULL. */
void node_remove_pods(struct node_info *node, pod_test *leaves, const void *context);

/* Gives a new reading of a node the place, the pods and the rejections of the one before. */
void node_inherit(struct node_info *node, const struct node_info *before);

static inline struct pod_list node_gpu_pods(const struct node_info *node)
{
    return (struct pod_list){node->pods.items, .count = node->gpu_pod_count};
}

/* NULL if the node has none of `resource`. */
static inline const struct pool *node_pool(const struct node_info *node, const char *resource)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        if (same_text(node->pools[i].resource, resource)) {
            return &node->pools[i];
        }
    }
    return NULL;
}

/* The same, if the pool can serve the request in the way that it is made. */
static inline const struct pool *node_pool_for(const struct node_info *node,
                                               const struct gpu_request *gpu)
{
    const struct pool *pool = node_pool(node, gpu->resource);

    return pool && (gpu->is_claimed ? pool->takes_claims : !pool->takes_only_claims) ? pool : NULL;
}

static inline struct load node_free_load(const struct node_info *node)
{
    return (struct load){max64(node->cpu_milli - node->cpu_used, 0),
                         max64(node->memory_bytes - node->memory_used, 0)};
}

/* When a GPU pod started on the node, in seconds since the epoch. INT64_MAX if it has yet to, as
 * when only a plan has put it there; 0 if the pod has no times. */
int64_t pod_start_on(const struct node_info *node, const struct pod_info *info);

/* What its daemons leave of its CPU and memory: all that it has for other pods, once empty. */
struct load node_usable(const struct node_info *node);

/* Free capacity in physical cards, phantoms aside. */
double node_free_cards(const struct node_info *node);

static inline size_t workload_word(uint64_t workload)
{
    return (workload >> 32) % WORKLOAD_WORDS;
}

/* Three bits for that word of a filter, or none for a pod without a workload. */
static inline uint64_t workload_bits(uint64_t workload)
{
    const uint64_t one = workload != 0;

    return one << (workload >> 58) | one << (workload >> 52 & 63) | one << (workload >> 46 & 63);
}

/* Siblings are pods of one workload that all have GPUs, or all have none. */
static inline bool node_may_hold_siblings(const struct node_info *node,
                                          const struct pod_request *request)
{
    const struct workload_filter *filter =
        request->gpu_count > 0 ? &node->gpu_workloads : &node->other_workloads;
    uint64_t bits = workload_bits(request->workload);

    return bits && (filter->words[workload_word(request->workload)] & bits) == bits;
}

/* As kube-scheduler's scores count them: neither nominated nor terminating. */
static inline bool is_sibling(const struct pod_info *info, const struct pod_request *request)
{
    const struct pod_request *other = info->request;

    return other->workload == request->workload && info->state != BINDING_NOMINATED &&
           (other->gpu_count > 0) == (request->gpu_count > 0) && !other->traits->terminating;
}

/* The pods among which any siblings are. */
static inline struct pod_list node_possible_siblings(const struct node_info *node,
                                                     const struct pod_request *request)
{
    if (!node_may_hold_siblings(node, request)) {
        return (struct pod_list){0};
    }
    return request->gpu_count > 0 ? node_gpu_pods(node) : node->pods;
}

static inline int32_t pool_free(const struct pool *pool)
{
    return pool->allocatable > pool->used ? pool->allocatable - pool->used : 0;
}

static inline bool pool_is_shared(const struct pool *pool)
{
    return mode_is_shared(pool->mode);
}

/* A fault marks only one replica unhealthy, though the whole card has failed. */
static inline bool pool_may_have_failed(const struct pool *pool)
{
    return pool_is_shared(pool) && pool->allocatable < pool->capacity;
}

static inline enum gpu_mode pool_mode_for(const struct pool *pool, const struct gpu_request *gpu)
{
    if (gpu->is_exclusive) {
        return pool->partitioned ? MODE_MIG : MODE_WHOLE;
    }
    return pool->mode;
}

static inline enum allocation_policy pool_allocation(const struct pool *pool)
{
    return pool->plugin_packs ? ALLOCATION_PACKED : pool->allocation;
}

/* One is the name that the device plugin gives to the other when it shares it. */
bool are_renamed_twins(const char *resource, const char *other);

/* The pod got its GPU before the pool's sharing changed, so the kubelet gives its card out again.
 */
bool is_earlier_pod(const struct node_info *node, const struct pool *pool,
                    const struct pod_info *info);

/* The bytes that a pod counts for on a shared device. One that declares no memory counts as its
 * replicas' share of one device. */
int64_t pool_memory_used_by(const struct pool *pool, const struct pod_request *request,
                            int32_t units);

/* Adds a pod's memory, and its sharer limit if that `binds`. */
void shared_usage_add(struct shared_usage *usage, const struct pool *pool,
                      const struct pod_request *request, int32_t units, bool binds);

/* The memory that a pod can use on one device: MPS caps each replica. 0 if unknown. */
int64_t pool_usable_memory(const struct pool *pool);

/* The usable memory that meets the pod's gpu-memory on this pool, of which it asks for some. */
int64_t pool_memory_needed(const struct pool *pool, const struct pod_request *request);

/* The most pods that a newcomer asking for `units` may find on its device, when `pods` others hold
 * `used` units. The kubelet picks the device, so with several this is a bound. */
int64_t pool_neighbours(const struct pool *pool, int64_t used, int64_t pods, int64_t units);

#endif
