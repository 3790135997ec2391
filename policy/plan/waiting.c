#include "policy/plan/waiting.h"

#include "policy/model/workload.h"

enum {
    /* Longer than a change of leader takes. */
    FIRST_ATTEMPT_SECONDS = 60,
};

static bool has_bound_a_pod(const struct snapshot *snapshot, const char *scheduler_name)
{
    FOR_EACH_NODE(node, snapshot) {
        FOR_EACH_POD(info, node->pods) {
            if (info->state == BINDING_BOUND && info->pod &&
                same_text(info->pod->scheduler_name, scheduler_name)) {
                return true;
            }
        }
    }
    return false;
}

bool lacks_scheduler(const struct snapshot *snapshot, const struct pod *pod)
{
    if (pod->failure || pod->is_gated || pod->nominated_node) {
        return false;
    }
    if (pod_has_foreign_scheduler(pod, snapshot->settings->scheduler_name) &&
        !has_bound_a_pod(snapshot, pod->scheduler_name)) {
        return true;
    }
    return pod->created > 0 && snapshot->now - pod->created > FIRST_ATTEMPT_SECONDS &&
           !pod_may_bind_late(pod);
}

static bool is_of_old_revision(const struct pod_info *info, const void *context)
{
    const struct pod *pod = context;
    const struct workload_identity *other = &info->request->traits->workload;

    return other->id == pod->traits->workload.id &&
           other->revision != pod->traits->workload.revision &&
           !(info->pod && info->pod->created > pod->created);
}

/* An old pod is ending, or will once this new one is ready. */
static bool advances_rollout(const struct pod_info *info, const struct pod *pod)
{
    const struct pod_traits *traits = info->request->traits;
    bool is_ready = info->pod && info->pod->eviction.is_ready;

    return traits->workload.id == pod->traits->workload.id &&
           (traits->terminating || (!is_of_old_revision(info, pod) && !is_ready));
}

static bool fits_in_place_of_old_pods(struct fit *fit, const struct node_info *node)
{
    struct node_info *view = fit_view_of(fit, node);

    node_remove_pods(view, is_of_old_revision, fit->pod);
    bool fits = fit_accepts(fit, view);
    node_free(view);
    return fits;
}

bool is_rollout_stuck(struct fit *fit)
{
    bool would_fit = false;

    if (!same_text(fit->pod->owner_kind, "Deployment")) {
        return false;
    }
    FOR_EACH_NODE(node, fit->snapshot) {
        FOR_EACH_POD(info, node_possible_siblings(node, fit->request)) {
            if (advances_rollout(info, fit->pod)) {
                return false;
            }
            would_fit = would_fit || (is_of_old_revision(info, fit->pod) &&
                                      fits_in_place_of_old_pods(fit, node));
        }
    }
    return would_fit;
}
