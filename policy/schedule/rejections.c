#include "policy/schedule/rejections.h"

#include "policy/model/quantity.h"

enum {
    /* After one rejection. Each further one doubles it, so the longest is a little over two hours.
     */
    FIRST_PENALTY_SECONDS = 60,

    /* An older one is no part of the same trouble. */
    REMEMBERED_SECONDS = 24 * 3600,
};

/* These come from a pod's own spec, and one such workload must not spoil the nodes for the rest. */
static bool is_about_the_pod(const char *reason)
{
    const char *reasons[] = {
        "AppArmor",          "NodeAffinity",    "NodePorts", "PodOSNotSupported",
        "SMTAlignmentError", "SysctlForbidden", "Forbidden", "PodOSSelectorNodeLabelDoesNotMatch",
    };

    return names_contain(&(struct names){reasons, sizeof reasons / sizeof *reasons}, reason);
}

/* A node that cannot align four GPUs may well have one to give. */
static bool asks_for_as_much(const struct pod_request *request, const struct pod_request *rejected)
{
    for (size_t i = 0; i < rejected->gpu_count; i++) {
        const struct gpu_request *gpu = gpu_request_for(request, rejected->gpus[i].resource);

        if (!gpu || gpu->units < rejected->gpus[i].units) {
            return false;
        }
    }
    return rejected->gpu_count > 0 || request->gpu_count == 0;
}

bool rejection_applies(const struct rejection *rejection, const struct pod_request *request)
{
    const struct pod_request *rejected = &rejection->request;

    if (is_about_the_pod(rejection->pod->rejection_reason)) {
        return request->workload == rejected->workload &&
               same_text(request->traits->namespace_name, rejected->traits->namespace_name);
    }
    return asks_for_as_much(request, rejected);
}

struct rejection_streak rejections_of_like_pods(const struct node_info *node,
                                                const struct pod_request *request, int64_t now)
{
    struct rejection_streak streak = {0};

    for (size_t i = 0; node->rejections && i < node->rejections->count; i++) {
        const struct rejection *rejection = &node->rejections->items[i];

        if (!rejection->is_superseded && rejection_applies(rejection, request)) {
            streak.latest = streak.latest ? streak.latest : rejection->pod;
            streak.count += streak.latest->started - rejection->pod->started < REMEMBERED_SECONDS;
        }
    }
    if (!streak.latest || streak.latest->started == 0) {
        return streak;
    }
    int64_t penalty = (int64_t)FIRST_PENALTY_SECONDS << max64(streak.count - 1, 0);
    streak.seconds_left = streak.latest->started + penalty - now;
    return streak.seconds_left > 0 ? streak : (struct rejection_streak){0};
}

struct rejection_streak rejections_of_any_pods(const struct node_info *node, int64_t now)
{
    struct rejection_streak longest = {0};

    for (size_t i = 0; node->rejections && i < node->rejections->count; i++) {
        const struct rejection_streak streak =
            rejections_of_like_pods(node, &node->rejections->items[i].request, now);

        longest = streak.count > longest.count ? streak : longest;
    }
    return longest;
}
