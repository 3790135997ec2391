/* Which devices a pod's claims would get on a node, as kube-scheduler's allocator finds them. A
 * node keeps no record of its devices' use: that follows from its pods, so every what-if is right.
 */
#ifndef SLICEWISE_POLICY_MODEL_ALLOCATOR_H
#define SLICEWISE_POLICY_MODEL_ALLOCATOR_H
#include "policy/model/devices.h"
#include "policy/model/node_info.h"

enum {
    KIND_MEMO_SLOTS = 4,
};

struct pod_claim {
    uint64_t key;                        /* of a named one: the same for the pods that share it */
    const struct resource_claim *source; /* the claim, or else its template */
    const struct claim_spec *spec;
    uint32_t gpu_requests;   /* a bit for each of the spec's that may get a GPU */
    uint32_t other_requests; /* and for each that is for other devices of a node */
    bool is_allocated;       /* the source has its devices */
    bool is_named;           /* else it is made for this pod alone */
    bool is_pinned;          /* other pods keep its devices where they are */
    bool is_for_request; /* kube-scheduler made it for a plain request, which is counted already */
};

/* Those of a pod's claims that can be judged. It borrows their objects. */
struct pod_claims {
    /* What they come to on the pod's own node, or else on the first that could hold them. */
    struct gpu_request gpus[MAX_GPU_REQUESTS];
    uint8_t gpu_count;

    bool has_gpus;      /* some claim may get one, and is not kube-scheduler's for a request */
    bool has_others;    /* some is for other devices */
    bool is_in_doubt;   /* some of the pod's claims are missing here, or cannot be evaluated */
    bool has_choices;   /* by firstAvailable */
    bool asks_for_part; /* by its class, a selector, a capacity or its config */
    bool is_simple;     /* one claim of its own, with one request and no constraint */
    _Atomic uint32_t
        memo[KIND_MEMO_SLOTS]; /* of a simple one: which choices suit a kind of device */
    size_t count;
    struct pod_claim items[];
};

enum allocation_result {
    ALLOCATED,
    NOT_ALLOCATED,
    ALLOCATION_UNKNOWN,
};

/* What the claims add to a node's pools. */
struct allocation {
    struct gpu_request gpus[MAX_GPU_REQUESTS];
    uint8_t gpu_count;
    uint8_t fallbacks;              /* the choices of firstAvailable that were passed over */
    uint8_t opened_cards;           /* that were whole, and would be partitioned */
    bool has_mig_parent;            /* see struct device */
    int64_t least_partition_memory; /* bytes, of its instances of dynamic MIG; else 0 */
    bool has_failed_selector; /* why the result is unknown; kube-scheduler then gives the pod up */

    /* If nothing is allocated, and it is for want of other devices than GPUs; else NULL. */
    const struct device_choice *lacking;
};

/* The first takes the node as it is, and the second as if it had no pods. */
enum allocation_result allocate(const struct pod_claims *claims, const struct node_info *node,
                                struct allocation *allocation);
enum allocation_result allocate_if_empty(const struct pod_claims *claims,
                                         const struct node_info *node,
                                         struct allocation *allocation);

/* The request with an allocation, and as it would be on a node. Unless the result is ALLOCATED, it
 * is a plain copy. */
struct pod_request request_with(const struct pod_request *request, enum allocation_result result,
                                const struct allocation *allocation);
enum allocation_result request_on_node(const struct pod_request *request,
                                       const struct node_info *node, struct pod_request *resolved);

/* Adds to the node's pools what the claims of its pods use. */
void count_claimed_devices(struct node_info *node);

/* Calls `visit` for each pod on each device that it holds. `index` is among the node's devices. */
typedef void holder_visitor(void *context, size_t index, const struct pod_info *holder);
void visit_holders(const struct node_info *node, holder_visitor *visit, void *context);

/* Takes NULL. NULL if it has no named claim with that key. */
static inline const struct pod_claim *find_claim(const struct pod_claims *claims, uint64_t key)
{
    for (size_t i = 0; claims && i < claims->count; i++) {
        if (claims->items[i].is_named && claims->items[i].key == key) {
            return &claims->items[i];
        }
    }
    return NULL;
}

/* It may get GPUs that we know nothing of, so slicewise has no opinion of it. */
static inline bool request_has_only_unread_claims(const struct pod_request *request)
{
    return request->claims && request->claims->is_in_doubt && request->gpu_count == 0;
}

/* Its node must be able to serve them. */
static inline bool request_claims_gpus(const struct pod_request *request)
{
    return request->claims && request->claims->has_gpus;
}

#endif
