/* Which pods would have to finish. As in preemption, all leave and then as many as possible come
 * back, the least helpful first: no pod in the answer could stay. */
#include "policy/plan/departures.h"

#include <math.h>

#include "policy/model/memory.h"
#include "policy/model/workload.h"

struct resident {
    const struct pod_info *info;
    double help; /* how much of what is missing it holds */
};

static double share_of(int64_t held, int64_t wanted, int64_t spare)
{
    return wanted > spare ? fmin((double)held / ((double)wanted - (double)spare), 1) : 0;
}

static double help_of(const struct node_info *node, const struct pod_request *request,
                      const struct pod_request *other)
{
    double help = share_of(other->cpu_milli, request->cpu_milli, node->cpu_milli - node->cpu_used) +
                  share_of(other->memory_bytes, request->memory_bytes,
                           node->memory_bytes - node->memory_used);

    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct gpu_request *wanted = &request->gpus[i];
        const struct gpu_request *held = gpu_request_for(other, wanted->resource);
        const struct pool *pool = node_pool(node, wanted->resource);

        if (held && pool) {
            help += share_of(held->units, wanted->units, pool_free(pool));
            help += pool_is_shared(pool) && request_has_limits(other);
        }
    }
    return help;
}

static int compare_residents(const void *left, const void *right)
{
    const struct resident *a = left;
    const struct resident *b = right;
    const struct pod_traits *first = a->info->request->traits;
    const struct pod_traits *second = b->info->request->traits;

    if (first->terminating != second->terminating) {
        return first->terminating - second->terminating;
    }
    if (a->help != b->help) {
        return a->help < b->help ? -1 : 1;
    }
    int order = strcmp(b->info->name, a->info->name);
    return order ? order : strcmp(second->namespace_name, first->namespace_name);
}

/* A daemon or a service runs until somebody ends it. */
static bool runs_for_ever(const struct pod_info *info)
{
    const struct pod_traits *traits = info->request->traits;

    return info->request->is_daemon ||
           (!traits->terminating &&
            (traits->workload.kind == WORKLOAD_REPLICA_SET ||
             traits->workload.kind == WORKLOAD_STATEFUL_SET ||
             labels_get(&traits->labels, "leaderworkerset.sigs.k8s.io/group-key")));
}

/* It is no use to wait for a pod that has yet to start. Nor do the pod's own replicas or peers make
 * way for it. */
static bool may_finish(const struct pod_info *info, const void *context)
{
    const struct fit *fit = context;
    const struct pod_traits *traits = info->request->traits;
    const struct workload_identity *own = &fit->pod->traits->workload;
    bool takes_turns = own->kind == WORKLOAD_JOB &&
                       !pod_starts_with_peers(fit->pod, snapshot_job_of(fit->snapshot, fit->pod));

    return !runs_for_ever(info) && info->state != BINDING_WAITING &&
           info->state != BINDING_NOMINATED &&
           (!own->id || traits->workload.id != own->id || traits->terminating || takes_turns);
}

/* The caller frees them. */
static struct resident *list_residents(const struct node_info *node, const struct fit *fit,
                                       size_t *count)
{
    struct resident *residents = NEW(struct resident, node->pods.count);

    FOR_EACH_POD(info, node->pods) {
        if (may_finish(info, fit)) {
            residents[(*count)++] =
                (struct resident){info, help_of(node, fit->request, info->request)};
        }
    }
    qsort(residents, *count, sizeof *residents, compare_residents);
    return residents;
}

/* The pod's own affinity is left for the last, as it may need one of those that come back. */
static bool fits_but_for_affinity(struct fit *fit, const struct node_info *node)
{
    return (fit_check(fit, node).obstacles & ~BIT(OBSTACLE_POD_AFFINITY)) == 0;
}

/* Leaves the node as it is unless the pod still fits with the other back on it. */
static bool take_back(struct fit *fit, struct node_info **node, const struct pod_info *other)
{
    struct node_info *fuller = node_copy(*node);

    node_add_pod(fuller, other);
    bool fits = fits_but_for_affinity(fit, fuller);
    node_free(fits ? *node : fuller);
    *node = fits ? fuller : *node;
    return fits;
}

struct pod_list find_departures(struct fit *fit, struct node_info **node)
{
    struct node_info *cleared = node_copy(*node);
    struct pod_list leaving = {0};
    size_t count = 0;

    node_remove_pods(cleared, may_finish, fit);
    if (!fits_but_for_affinity(fit, cleared)) {
        node_free(cleared);
        return leaving;
    }
    struct resident *residents = list_residents(*node, fit, &count);

    for (size_t i = 0; i < count; i++) {
        if (!take_back(fit, &cleared, residents[i].info)) {
            pod_list_add(&leaving, residents[i].info);
        }
    }
    free(residents);
    node_free(*node);
    *node = cleared;
    return leaving;
}
