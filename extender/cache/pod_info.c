#include "cache/pod_info.h"

#include "base/intern.h"
#include "decode/decode.h"
#include "policy/gpu/dra.h"
#include "policy/gpu/read.h"
#include "policy/model/memory.h"

struct full_info {
    struct pod_info info;
    struct pod_request request;
};

/* The claims borrow from objects that the store may replace before the info ends. */
static void retain_borrowed(struct pod_claims *claims)
{
    for (size_t i = 0; i < claims->count; i++) {
        counted_retain(claims->items[i].source);
    }
    for (size_t i = 0; i < claims->gpu_count; i++) {
        claims->gpus[i].resource = intern(claims->gpus[i].resource);
    }
}

static void destroy_info(void *object)
{
    const struct full_info *full = object;
    const struct pod_claims *claims = full->request.claims;

    for (size_t i = 0; claims && i < claims->count; i++) {
        counted_release(claims->items[i].source);
    }
    for (size_t i = 0; claims && i < claims->gpu_count; i++) {
        intern_release(claims->gpus[i].resource);
    }
    free((void *)claims);
    pod_release(full->info.pod);
}

struct pod_info *pod_info_new(const struct snapshot *snapshot, const struct pod *pod,
                              const struct node_info *node, enum binding_state state)
{
    struct full_info *full = counted_new(sizeof *full, destroy_info);
    struct pod_claims *claims = pod_claims_new(snapshot, pod, node);

    if (claims) {
        retain_borrowed(claims);
    }
    full->request = pod_request_with(snapshot->settings, pod, claims);
    full->info =
        (struct pod_info){&full->request, pod_retain(pod), pod->name, state, pod->start_capacity};
    return &full->info;
}
