/* What a pod needs and prefers, worked out once. */
#ifndef SLICEWISE_POLICY_MODEL_POD_REQUEST_H
#define SLICEWISE_POLICY_MODEL_POD_REQUEST_H

#include "policy/model/refusal.h"
#include "policy/model/settings.h"

#define ANNOTATION_PREFIX "slicewise/"
#define ANNOTATION_ACCEPT ANNOTATION_PREFIX "accept"
#define ANNOTATION_GPU_MEMORY ANNOTATION_PREFIX "gpu-memory"
#define ANNOTATION_MAX_SHARERS ANNOTATION_PREFIX "max-sharers"
#define ANNOTATION_SHARING_POLICY ANNOTATION_PREFIX "sharing-policy"
#define ANNOTATION_RIGHT_SIZE ANNOTATION_PREFIX "right-size"
#define ANNOTATION_ROUTE ANNOTATION_PREFIX "route"
#define ANNOTATION_PIN_MODE ANNOTATION_PREFIX "pin-mode"
#define ANNOTATION_MOVABLE ANNOTATION_PREFIX "movable"

#define MOVABLE_VALUES "\"true\", \"false\" or a duration such as 30m or 2h"
#define MOVABLE_FAULT ANNOTATION_MOVABLE " is misspelt, or is not " MOVABLE_VALUES

/* Admission writes these on the pods that it right-sizes. */
#define ANNOTATION_ORIGINAL_REQUEST ANNOTATION_PREFIX "original-request"
#define ANNOTATION_SIZING_REASON ANNOTATION_PREFIX "sizing-reason"
#define ANNOTATION_ADMISSION_ID ANNOTATION_PREFIX "admission-id"

/* The server writes this on a pod that is slow to bind to a shared GPU. */
#define ANNOTATION_RESERVED_NODE ANNOTATION_PREFIX "reserved-node"

/* And these on running pods: see pod_info.start_capacity and policy/schedule/scale_down.h. */
#define ANNOTATION_NODE_CAPACITY ANNOTATION_PREFIX "node-capacity"
#define ANNOTATION_OWN_DELETION_COST ANNOTATION_PREFIX "deletion-cost"

/* And this, with the pod's UID, on one running pod of each scheduler that calls it. */
#define ANNOTATION_CALLED ANNOTATION_PREFIX "scheduler-calls"

/* rebalance writes this on a pod that it is replacing: see policy/model/release.h. */
#define ANNOTATION_RELEASED ANNOTATION_PREFIX "released"

enum {
    MAX_GPU_REQUESTS = 4,

    /* Counts of units are held to this, so that sums over a cluster cannot overflow. */
    MAX_UNITS = 1 << 20,
};

struct gpu_request {
    const char *resource;
    int32_t units;
    int16_t container_units; /* the most that one container asks for, up to INT16_MAX */
    bool is_claimed;         /* through DRA */
    bool is_exclusive; /* its claims take all of each device, which others could have shared */
};

/* Borrows from the pod. A pod that slicewise has no GPU request for states nothing but `packs`. */
struct pod_request {
    int64_t cpu_milli;
    int64_t memory_bytes;
    int64_t ephemeral_bytes;
    int64_t gpu_memory; /* bytes on each device; 0 if not stated */
    uint64_t workload;  /* its id; 0 if there is none */
    const struct pod_traits *traits;
    const struct constraints *constraints;
    const struct pod_claims *claims; /* NULL if it has none, or they were not looked up */
    int32_t priority;
    int32_t max_sharers; /* 0 if not stated */
    enum refusal fault;  /* what is wrong with the pod itself, on any node */
    mode_set accept;
    bool wants_part; /* it names a partial mode, so it is known to be small */
    bool packs;      /* sharing-policy: pack */
    bool is_daemon;  /* it stays as long as its node does */
    bool right_size; /* admission may do this to it, and the next two */
    bool route;
    bool pin_mode;
    uint8_t fallbacks; /* this and the next are set by request_on_node */
    uint8_t opened_cards;
    uint8_t gpu_count;
    struct gpu_request gpus[MAX_GPU_REQUESTS];
};

/* NULL if it asks for none of `resource`. */
static inline const struct gpu_request *gpu_request_for(const struct pod_request *request,
                                                        const char *resource)
{
    for (size_t i = 0; i < request->gpu_count; i++) {
        if (same_text(request->gpus[i].resource, resource)) {
            return &request->gpus[i];
        }
    }
    return NULL;
}

static inline bool request_has_limits(const struct pod_request *request)
{
    return request->gpu_memory > 0 || request->max_sharers > 0;
}

/* One that cannot be read counts too, as slicewise would refuse the pod. */
static inline bool request_states_needs(const struct pod_request *request)
{
    return request_has_limits(request) || request->accept != MODES_ALL ||
           request->fault != REFUSAL_NONE;
}

/* No GPU resource of its own makes the pod wait for slicewise. Claims come last among its GPUs. */
static inline bool request_has_needs_of_claims_only(const struct pod_request *request)
{
    return (request->gpu_count > 0 ? request->gpus[0].is_claimed : request->claims != NULL) &&
           request_states_needs(request);
}

/* Beside the default scheduler, it would be placed while slicewise is down, against its needs. */
static inline bool pod_is_unmanaged(const struct pod *pod, const struct pod_request *request)
{
    return request_has_needs_of_claims_only(request) && !pod->zero_request &&
           same_text(pod_scheduler(pod), DEFAULT_SCHEDULER);
}

/* Replaces the GPUs that it claims, and keeps those that it requests. */
static inline void request_set_claimed(struct pod_request *request, const struct gpu_request *gpus,
                                       size_t count)
{
    while (request->gpu_count > 0 && request->gpus[request->gpu_count - 1].is_claimed) {
        request->gpu_count--;
    }
    for (size_t i = 0; i < count && request->gpu_count < MAX_GPU_REQUESTS; i++) {
        request->gpus[request->gpu_count++] = gpus[i];
    }
}

#endif
