#include "pod_info.h"

#include "decode/decode.h"
#include "policy/gpu/read.h"

struct full_info {
    struct pod_info info;
    struct pod_request request;
};

static void destroy_info(void *info)
{
    pod_release(((struct pod_info *)info)->pod);
}

const struct pod_info *pod_info_new(const struct settings *settings, const struct pod *pod,
                                    enum binding_state state)
{
    struct full_info *full = counted_new(sizeof *full, destroy_info);

    full->request = pod_request_of(settings, pod);
    full->info = (struct pod_info){&full->request, pod_retain(pod), pod->name, state};
    return &full->info;
}
