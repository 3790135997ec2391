#include "policy/schedule/rejections.h"

#include <stdlib.h>

#include "policy/model/quantity.h"

enum {
    /* After one rejection. Each further one doubles it, so the longest is a little over two hours.
     */
    FIRST_PENALTY_SECONDS = 60,

    /* An older one is no part of the same trouble. */
    REMEMBERED_SECONDS = 24 * 3600,

    /* Two namespaces' rejections that lie further apart do not confirm each other. */
    CONFIRMING_SECONDS = 600,
};

static bool is_about_the_spec(const char *reason)
{
    const char *reasons[] = {
        "AppArmor",
        "Forbidden",
        "InitContainerRestartPolicyForbidden",
        "NodeAffinity",
        "NodeName",
        "NodePorts",
        "PodFeatureUnsupported",
        "PodLevelResourcesNotSupported",
        "PodOSNotSupported",
        "PodOSSelectorNodeLabelDoesNotMatch",
        "SMTAlignmentError",
        "SupplementalGroupsPolicyNotSupported",
        "SysctlForbidden",
        "TaintToleration",
    };

    return names_contain(&(struct names){reasons, sizeof reasons / sizeof *reasons}, reason);
}

/* The kubelet's device, CPU and memory managers, and its preemption for critical pods, all give
 * the reason UnexpectedAdmissionError. Only the message tells that they found the node full. */
static bool is_about_room(const struct pod *pod)
{
    static const char *const phrases[] = {
        "requested number of devices unavailable",
        "not enough cpus available",
        "[memorymanager] failed to get the default NUMA affinity",
        "no set of running pods found to reclaim resources",
    };

    for (size_t i = 0; pod->rejection_message && i < sizeof phrases / sizeof *phrases; i++) {
        if (strstr(pod->rejection_message, phrases[i])) {
            return true;
        }
    }
    return text_starts_with(pod->rejection_reason, "OutOf");
}

static enum rejection_cause cause_of(const struct pod *pod, const struct pod_request *request)
{
    if (is_about_the_spec(pod->rejection_reason)) {
        return REJECTED_FOR_SPEC;
    }
    if (is_about_room(pod)) {
        return REJECTED_FOR_ROOM;
    }
    if (same_text(pod->rejection_reason, "TopologyAffinityError")) {
        return REJECTED_FOR_ALIGNMENT;
    }
    bool failed_to_allocate = same_text(pod->rejection_reason, "UnexpectedAdmissionError");
    return failed_to_allocate && request->gpu_count > 0 ? REJECTED_FOR_DEVICE : REJECTED_FOR_NODE;
}

struct rejection rejection_of(const struct pod *pod, const struct pod_request *request)
{
    return (struct rejection){pod, *request, .cause = cause_of(pod, request)};
}

/* A node that cannot align four GPUs may well have one to give. */
static bool asks_for_as_many_gpus(const struct pod_request *request,
                                  const struct pod_request *rejected)
{
    for (size_t i = 0; i < rejected->gpu_count; i++) {
        const struct gpu_request *gpu = gpu_request_for(request, rejected->gpus[i].resource);

        if (!gpu || gpu->units < rejected->gpus[i].units) {
            return false;
        }
    }
    return rejected->gpu_count > 0 || request->gpu_count == 0;
}

static bool is_as_large(const struct pod_request *request, const struct pod_request *rejected)
{
    return asks_for_as_many_gpus(request, rejected) && request->cpu_milli >= rejected->cpu_milli &&
           request->memory_bytes >= rejected->memory_bytes;
}

static bool shares_namespace(const struct pod_request *a, const struct pod_request *b)
{
    return same_text(a->traits->namespace_name, b->traits->namespace_name);
}

/* Pods without a controller have only their size to show that they are alike. */
static bool is_of_same_workload(const struct pod_request *request,
                                const struct pod_request *rejected)
{
    return request->workload == rejected->workload && shares_namespace(request, rejected) &&
           (request->workload != 0 || is_as_large(request, rejected));
}

bool rejection_applies(const struct rejection *rejection, const struct pod_request *request)
{
    switch (rejection->cause) {
    case REJECTED_FOR_SPEC:
        return is_of_same_workload(request, &rejection->request);
    case REJECTED_FOR_ROOM:
    case REJECTED_FOR_ALIGNMENT:
        return is_as_large(request, &rejection->request);
    default:
        return asks_for_as_many_gpus(request, &rejection->request);
    }
}

/* kube-scheduler counts room as the kubelet does, so a pod that finds none has usually bypassed it,
 * though nothing on the pod says so. Once two namespaces meet the same reason, it is likelier that
 * the kubelet counts something that the API server does not have. */
static bool blames_node(const struct rejections *all, const struct rejection *rejection)
{
    for (size_t i = 0; rejection->cause == REJECTED_FOR_ROOM && i < all->count; i++) {
        const struct rejection *other = &all->items[i];

        if (other->cause == REJECTED_FOR_ROOM && !other->is_superseded &&
            same_text(other->pod->rejection_reason, rejection->pod->rejection_reason) &&
            !shares_namespace(&other->request, &rejection->request) &&
            llabs(other->pod->started - rejection->pod->started) < CONFIRMING_SECONDS) {
            return true;
        }
    }
    return !rejection_may_be_self_inflicted(rejection);
}

/* `counts_own` adds the rejections that concern only the request's own workload. */
static struct rejection_streak streak_for(const struct node_info *node,
                                          const struct pod_request *request, bool counts_own,
                                          int64_t now)
{
    struct rejection_streak streak = {0};

    for (size_t i = 0; node->rejections && i < node->rejections->count; i++) {
        const struct rejection *rejection = &node->rejections->items[i];

        if (rejection->is_superseded || !rejection_applies(rejection, request) ||
            !((counts_own && is_of_same_workload(request, &rejection->request)) ||
              blames_node(node->rejections, rejection))) {
            continue;
        }
        if (!streak.latest) {
            streak = (struct rejection_streak){rejection->pod, .cause = rejection->cause};
        }
        streak.count += streak.latest->started - rejection->pod->started < REMEMBERED_SECONDS;
    }
    if (!streak.latest || streak.latest->started == 0) {
        return streak;
    }
    int64_t penalty = (int64_t)FIRST_PENALTY_SECONDS << max64(streak.count - 1, 0);
    streak.seconds_left = streak.latest->started + penalty - now;
    return streak.seconds_left > 0 ? streak : (struct rejection_streak){0};
}

struct rejection_streak rejections_of_like_pods(const struct node_info *node,
                                                const struct pod_request *request, int64_t now)
{
    return streak_for(node, request, true, now);
}

struct rejection_streak rejections_of_any_pods(const struct node_info *node, int64_t now)
{
    struct rejection_streak longest = {0};

    for (size_t i = 0; node->rejections && i < node->rejections->count; i++) {
        const struct rejection_streak streak =
            streak_for(node, &node->rejections->items[i].request, false, now);

        longest = streak.count > longest.count ? streak : longest;
    }
    return longest;
}
