/* What else in the cluster hands out GPUs or nodes, without asking slicewise? */
#include "policy/gpu/filter.h"
#include "setup.h"

static void report_stray_pod(struct check *check, const struct facts *facts,
                             const struct pod_info *info)
{
    const struct pod *pod = info->pod;
    const struct pod_request *request = info->request;
    const char *name = say(check, "%s/%s", pod->namespace_name, pod->name);
    const char *scheduler = pod->scheduler_name ? pod->scheduler_name : DEFAULT_PROFILE;
    const char *fix = say(check,
                          "set schedulerName: %s in their templates, and taint the GPU nodes "
                          "so that one scheduler owns them",
                          our_scheduler(facts));

    if (request_has_limits(request) || request->accept != MODES_ALL) {
        add_error(check, "needs_ignored", name,
                  say(check, "GPU pods state a mode or a limit, which their scheduler %s ignores",
                      scheduler),
                  fix);
    } else {
        add_warning(check, "other_scheduler", name,
                    say(check,
                        "GPU pods of the scheduler %s ignore other pods' limits, and both "
                        "schedulers may give away the same GPU",
                        scheduler),
                    fix);
    }
}

void check_other_schedulers(struct check *check, const struct facts *facts)
{
    size_t count = 0;

    if (lacks_setup(check, facts) || lacks(check, facts, TOPIC_PODS)) {
        return;
    }
    FOR_EACH_POD(info, facts->pods) {
        const struct pod_request *request = info->request;

        /* A daemon has no choice of node. */
        if (request->gpu_count == 0 || request->is_daemon) {
            continue;
        }
        count++;
        if (!scheduler_is_ours(facts, info->pod->scheduler_name)) {
            report_stray_pod(check, facts, info);
        }
    }
    if (count == 0) {
        skip(check, "there is no GPU pod", "run again once there is one");
    } else {
        pass(check, say(check, "of %zu GPU pod%s, none names another scheduler", count,
                        count == 1 ? "" : "s"));
    }
}

void check_autoscaler(struct check *check, const struct facts *facts)
{
    const char *fix =
        "give pods that need a mode a nodeSelector for it too, such as "
        "nvidia.com/gpu.sharing-strategy: none, and put that label in the node group's template";

    if (!facts->autoscaler) {
        if (!lacks(check, facts, TOPIC_NODES) && !lacks(check, facts, TOPIC_PODS) &&
            !lacks(check, facts, TOPIC_AUTOSCALER_STATUS)) {
            pass(check, "no sign of Cluster Autoscaler or Karpenter");
        }
        return;
    }
    for (const struct sighting *pod = facts->refused_pods; pod; pod = pod->next) {
        add_error(check, "no_scale_up", pod->where,
                  say(check,
                      "%s adds no node for these pods: it sees room where slicewise refuses them",
                      facts->autoscaler),
                  fix);
    }
    if (!check->findings) {
        add_warning(check, "autoscaler_blind", NULL,
                    say(check,
                        "%s cannot see slicewise's refusals, and will add no node for a pod that "
                        "they keep waiting",
                        facts->autoscaler),
                    fix);
    }
}
