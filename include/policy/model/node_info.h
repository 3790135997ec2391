/* A node as placement sees it: its GPU pools, and the pods that load them. */
#ifndef SLICEWISE_POLICY_MODEL_NODE_INFO_H
#define SLICEWISE_POLICY_MODEL_NODE_INFO_H

#include "policy/model/pod_request.h"

#define ZONE_LABEL "topology.kubernetes.io/zone"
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
    bool phantom;      /* advertised, but the hardware cannot be there */
    bool inconsistent; /* labels and capacity disagree; capacity was believed */

    /* Set by node_set_pods. */
    bool plugin_packs; /* by the environment of the node's device plugin */
    int32_t used;      /* units; may pass allocatable */
    int32_t pods;
    struct shared_usage usage; /* of every tenant, however unsure or low in priority */

    uint64_t serves; /* set by the mix: a bit for each of its shapes that this pool suits */
};

/* How sure it is that a pod is on a node. */
enum binding_state {
    BINDING_WAITING,   /* it is on no node */
    BINDING_GUESSED,   /* we scored this node best, but kube-scheduler may choose another */
    BINDING_RESERVED,  /* filter left no other node */
    BINDING_NOMINATED, /* it is preempting here */
    BINDING_BOUND,
};

struct pod_info {
    const struct pod_request *request;
    enum binding_state state;
    struct pod_info *prev;
    struct pod_info *next;
};

/* A Bloom filter of the workloads of some pods. */
struct workload_filter {
    uint64_t words[WORKLOAD_WORDS];
};

struct load {
    int64_t cpu_milli;
    int64_t memory_bytes;
};

/* Pods that hold no GPU, and that the store does not list as pods. */
struct background {
    struct load load;
    struct load daemon_load;          /* the daemons' part of that */
    const struct pod_traits **traits; /* one for each pod */
    size_t count;
};

/* Borrows from its object and its pods. What every request reads comes first, in few cache
 * lines: see node_prefetch. */
struct node_info {
    int64_t cpu_milli;
    int64_t memory_bytes;
    int64_t pod_limit;

    /* Set by node_set_pods. */
    int64_t cpu_used;
    int64_t memory_used;
    int64_t pods;
    int64_t non_daemon_pods; /* those that are not daemons */
    struct load daemon_load;
    struct workload_filter gpu_workloads;
    bool has_pod_affinity; /* some pod on it states such a term */

    bool is_in_service; /* neither cordoned nor failed */
    bool has_soft_taints;
    bool has_large_images;
    bool mig_failed;   /* its last repartitioning failed, though it may still work */
    enum refusal hold; /* why no GPU pod may start here now */
    uint32_t serial;   /* set by the store, for struct node_set */
    int32_t cards;
    const struct rejections *rejections; /* set by the store; NULL if there were none */
    const char *zone;                    /* NULL if it has no such label, like the next */
    const char *clique;
    size_t pool_count;
    struct pool pools[MAX_POOLS];

    const struct node *object;
    const struct pod_info *infos;
    struct workload_filter other_workloads; /* set by node_set_pods too */
    struct background background;           /* set by the store */
    char model[MODEL_NAME_BYTES];           /* "" if unknown */
};

/* Starts loading a node that a loop will soon reach. Takes NULL. Unless it is inlined, GCC sees no
 * effect in such a function, and drops the call. */
__attribute__((always_inline)) static inline void node_prefetch(const struct node_info *node)
{
    if (node) {
        __builtin_prefetch(node);
        __builtin_prefetch(&node->gpu_workloads);
        __builtin_prefetch(&node->pool_count);
        __builtin_prefetch(&node->pools[0].device_memory);
        __builtin_prefetch(&node->pools[0].serves);
    }
}

/* Reads an empty node from labels and capacity. `plugins` may be NULL. */
void node_read(struct node_info *node, const struct node *object, const struct settings *settings,
               const struct plugin_configs *plugins);

/* The key of the device plugin's ConfigMap for a node with these labels, or NULL. */
const char *selected_plugin_key(const struct labels *labels, const struct settings *settings);

/* Replaces the node's load with its background and a list of pods. */
void node_set_pods(struct node_info *node, const struct pod_info *infos);

/* Adds one pod to the node's totals, though not to its pods. */
void node_add_pod(struct node_info *node, const struct pod_request *request);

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

/* kube-scheduler's own test of CPU, memory, pod count and units, by our cache. */
bool node_has_room(const struct node_info *node, const struct pod_request *request);

/* How many such pods would pass that test together. The request has GPU requests. */
int64_t node_room_for(const struct node_info *node, const struct pod_request *request);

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

static inline int32_t pool_free(const struct pool *pool)
{
    return pool->allocatable > pool->used ? pool->allocatable - pool->used : 0;
}

static inline bool pool_is_shared(const struct pool *pool)
{
    return mode_is_shared(pool->mode);
}

/* Any of the request's GPUs would be a shared one here. */
static inline bool node_shares_with(const struct node_info *node, const struct pod_request *request)
{
    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        if (pool && pool_is_shared(pool)) {
            return true;
        }
    }
    return false;
}

static inline enum allocation_policy pool_allocation(const struct pool *pool)
{
    return pool->plugin_packs ? ALLOCATION_PACKED : pool->allocation;
}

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
