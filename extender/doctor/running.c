/* Does anything run that would schedule slicewise's pods? */
#include "setup.h"

enum {
    /* kube-scheduler tries a new pod at once, and a new leader takes over within 15 seconds. */
    UNTRIED_SECONDS = 60,
};

#define LOOK_AT_PODS "kubectl describe and kubectl logs on its pods say why"

static void examine_components(struct check *check, const struct facts *facts)
{
    for (const struct sighting *idle = facts->scaled_to_zero; idle; idle = idle->next) {
        add_error(check, "scaled_to_zero", idle->where, "the Deployment is scaled to 0",
                  "give it replicas with helm upgrade or kubectl scale");
    }
    for (const struct sighting *unready = facts->unready; unready; unready = unready->next) {
        add_error(check, "not_ready", unready->where, unready->what, LOOK_AT_PODS);
    }
}

static void examine_leases(struct check *check, const struct facts *facts)
{
    for (const struct setup *setup = facts->setups; setup; setup = setup->next) {
        const struct sighting *held = facts->held_leases;

        while (held && !same_text(held->where, setup->lease)) {
            held = held->next;
        }
        if (setup->lease && !held && !facts->gaps[TOPIC_LEASES].reason) {
            add_error(check, "no_leader", setup->lease,
                      "no kube-scheduler holds the lease, so none schedules", LOOK_AT_PODS);
        }
    }
}

static void examine_waiting_pods(struct check *check, const struct facts *facts)
{
    int64_t patience = check->findings ? 0 : UNTRIED_SECONDS;

    FOR_EACH_POD(info, facts->pods) {
        const struct pod *pod = info->pod;

        if (!pod->node_name && !pod->is_gated && !pod->terminating && pod->failure == 0 &&
            pod->created > 0 && pod->created <= facts->now - patience &&
            scheduler_is_ours(facts, pod->scheduler_name)) {
            add_error(check, "pods_untried", say(check, "%s/%s", pod->namespace_name, pod->name),
                      "these pods wait for slicewise's kube-scheduler, which has not tried them",
                      "see that it runs and leads; its log says what holds it up");
        }
    }
    for (const struct sighting *pod = facts->unanswered_pods; pod; pod = pod->next) {
        add_error(check, "pods_unanswered", pod->where,
                  "these pods wait because kube-scheduler's call to slicewise failed",
                  "see that slicewise runs at the entry's urlPrefix; kubectl describe pod gives "
                  "the error");
    }
}

void check_running(struct check *check, const struct facts *facts)
{
    examine_components(check, facts);
    examine_leases(check, facts);
    examine_waiting_pods(check, facts);
    if (facts->scaled_to_zero || facts->unready || lacks(check, facts, TOPIC_PODS) ||
        (facts->ready_pods == 0 && lacks(check, facts, TOPIC_DEPLOYMENTS))) {
        return;
    }
    if (facts->ready_pods == 0 && facts->installed_configs) {
        add_error(
            check, "nothing_runs", facts->installed_configs->where,
            "slicewise's config is installed, but no pod of it is ready",
            "restore its Deployment or DaemonSet: helm upgrade, or apply the manifests again");
    } else if (facts->ready_pods == 0) {
        skip(check, "no Deployment or DaemonSet pod of slicewise was seen",
             "install it; if it runs outside the cluster, --server checks it");
    } else if (!lacks(check, facts, TOPIC_LEASES)) {
        pass(check, say(check, "%zu pod%s ready%s", facts->ready_pods,
                        facts->ready_pods == 1 ? " is" : "s are",
                        facts->held_leases ? ", and a kube-scheduler holds the lease" : ""));
    }
}
