#include "policy/schedule/rejections.h"

#include "policy/quantity.h"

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
static bool asks_for_as_much(const struct demand *demand, const struct demand *rejected)
{
    for (size_t i = 0; i < rejected->gpu_count; i++) {
        const struct gpu_request *request = demand_request(demand, rejected->gpus[i].resource);

        if (!request || request->units < rejected->gpus[i].units) {
            return false;
        }
    }
    return rejected->gpu_count > 0 || demand->gpu_count == 0;
}

bool rejection_applies(const struct rejection *rejection, const struct demand *demand)
{
    const struct demand *rejected = &rejection->demand;

    if (is_about_the_pod(rejection->pod->rejection_reason)) {
        return demand->workload == rejected->workload &&
               same_text(demand->traits->namespace_name, rejected->traits->namespace_name);
    }
    return asks_for_as_much(demand, rejected);
}

struct rejection_streak rejections_of_like_pods(const struct node *node,
                                                const struct demand *demand, int64_t now)
{
    struct rejection_streak streak = {0};

    for (size_t i = 0; node->rejections && i < node->rejections->count; i++) {
        const struct rejection *rejection = &node->rejections->items[i];

        if (!rejection->is_superseded && rejection_applies(rejection, demand)) {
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

struct rejection_streak rejections_of_any_pods(const struct node *node, int64_t now)
{
    struct rejection_streak longest = {0};

    for (size_t i = 0; node->rejections && i < node->rejections->count; i++) {
        const struct rejection_streak streak =
            rejections_of_like_pods(node, &node->rejections->items[i].demand, now);

        longest = streak.count > longest.count ? streak : longest;
    }
    return longest;
}
