#include "policy/plan/eviction.h"

#include "policy/gpu/read.h"
#include "policy/model/kueue.h"
#include "policy/model/quantity.h"
#include "policy/model/workload.h"

enum {
    HOUR = 3600,
};

/* -1 if it is not known. */
static int64_t age_of(const struct pod *pod, int64_t now)
{
    return pod->started > 0 ? max64(now - pod->started, 0) : -1;
}

static bool is_marked_movable(int64_t movable, int64_t age)
{
    return movable == MOVABLE_ALWAYS || (age >= 0 && age < movable);
}

static bool is_opted_out(const struct eviction_facts *facts, int64_t age)
{
    return facts->opt_out != OPT_OUT_NONE &&
           (facts->opt_out_seconds == 0 || age < facts->opt_out_seconds);
}

static bool belongs_to_job(const struct pod *pod)
{
    return same_text(pod->owner_kind, "Job");
}

/* What shows that its peers fail without it, or NULL. */
static const char *gang_key(const struct eviction_context *context, const struct pod *pod)
{
    /* Placement groups by none of these. */
    static const char *const other_labels[] = {"leaderworkerset.sigs.k8s.io/name",
                                               "volcano.sh/job-name"};
    const char *key = workload_gang_label(&pod->traits->labels);

    for (size_t i = 0; !key && i < sizeof other_labels / sizeof *other_labels; i++) {
        key = labels_get(&pod->traits->labels, other_labels[i]) ? other_labels[i] : NULL;
    }
    if (key) {
        return key;
    }
    if (pod->has_pod_group) {
        return "spec.workloadRef";
    }
    if (pod->traits->pod_group != 0) {
        return ANNOTATION_GROUP_NAME;
    }
    /* A parallel Job gives its pods DNS names so that they can reach each other. */
    bool has_peers = pod->eviction.has_subdomain && context->job && context->job->pods > 1;
    return has_peers ? "spec.subdomain" : NULL;
}

static enum protection job_protection(const struct eviction_context *context, const struct pod *pod,
                                      bool restarts_work)
{
    const struct job_object *job = context->job;

    if (job->is_ending) {
        return PROTECTION_JOB_ENDING;
    }
    if (job->on_eviction == FAILURE_FAILS_JOB) {
        return PROTECTION_FAILURE_POLICY;
    }
    if (job->on_eviction == FAILURE_COUNTS &&
        (context->evicted >= job->retries || pod->eviction.index_failures >= job->index_retries)) {
        return PROTECTION_BACKOFF_LIMIT;
    }
    /* Its replacement needs at least as long as it has run. */
    if (restarts_work && job->deadline > 0 &&
        job->deadline - context->now <= age_of(pod, context->now)) {
        return PROTECTION_DEADLINE;
    }
    return PROTECTION_NONE;
}

static struct eviction protection_of(const struct eviction_context *context, const struct pod *pod,
                                     int64_t movable)
{
    int64_t age = age_of(pod, context->now);
    const char *gang = gang_key(context, pod);
    enum protection protection = PROTECTION_NONE;

    if (pod_is_daemon(pod)) {
        return (struct eviction){.protection = PROTECTION_DAEMON};
    }
    if (movable == MOVABLE_NEVER || movable == MOVABLE_INVALID) {
        return (struct eviction){.protection = movable == MOVABLE_NEVER ? PROTECTION_NOT_MOVABLE
                                                                        : PROTECTION_BAD_MOVABLE};
    }
    if (is_opted_out(&pod->eviction, age)) {
        return (struct eviction){PROTECTION_OPT_OUT, .cause = opt_out_key(pod->eviction.opt_out)};
    }
    /* As under kube-scheduler, priority outweighs the rest. */
    if (gang && context->order != ORDER_PREEMPTED) {
        return (struct eviction){PROTECTION_GANG, .cause = gang};
    }
    if (context->job && context->order != ORDER_PREEMPTED) {
        protection = job_protection(context, pod, !is_marked_movable(movable, age));
    }
    if (protection == PROTECTION_NONE && pod->priority > context->priority) {
        protection = PROTECTION_PRIORITY;
    }
    return (struct eviction){.protection = protection};
}

static unsigned cost_if(bool applies, enum eviction_cost cost)
{
    return applies ? 1U << cost : 0;
}

/* Calling a pod movable gives it no controller, no quota and no retry of its Job. */
static unsigned risks_of(const struct eviction_context *context, const struct pod *pod)
{
    const bool gives_up_quota = pod_holds_own_quota(pod) && context->order != ORDER_STARTS_FIRST;

    return cost_if(!pod->owner_kind, COST_NO_CONTROLLER) |
           cost_if(gives_up_quota && context->is_quota_wanted, COST_QUOTA) |
           cost_if(belongs_to_job(pod) && !context->job, COST_JOB_AT_RISK);
}

/* Without a probe, a replacement is ready before it serves, so another replica has to. */
static unsigned replica_costs(const struct eviction_context *context, const struct pod *pod)
{
    const bool starts_first = context->order == ORDER_STARTS_FIRST;
    const bool is_last_ready = context->ready - pod->eviction.is_ready < 1;

    if (is_last_ready) {
        return cost_if(!(starts_first && pod->eviction.has_probe), COST_OUTAGE);
    }
    return cost_if(!starts_first && context->order != ORDER_BY_HAND, COST_REPLICA);
}

static unsigned unmarked_costs(const struct eviction_context *context, const struct pod *pod)
{
    enum workload_kind kind = pod->traits->workload.kind;

    /* A StatefulSet's pods have names and state of their own, so no other stands in for one. */
    return (kind == WORKLOAD_REPLICA_SET ? replica_costs(context, pod) : 1U << COST_WORK) |
           cost_if(kind == WORKLOAD_JOB && !belongs_to_job(pod), COST_OTHER_CONTROLLER) |
           cost_if(kind == WORKLOAD_STATEFUL_SET, COST_OUTAGE) |
           cost_if(pod->eviction.has_local_data, COST_LOCAL_DATA) |
           cost_if(context->job && context->job->on_eviction == FAILURE_COUNTS, COST_JOB_RETRY);
}

struct eviction eviction_of(const struct eviction_context *context, const struct pod *pod)
{
    int64_t movable = movable_of(context->settings, pod);
    int64_t age = age_of(pod, context->now);
    struct eviction eviction = protection_of(context, pod, movable);

    eviction.order = context->order;
    if (eviction.protection == PROTECTION_NONE) {
        eviction.costs = risks_of(context, pod) |
                         (is_marked_movable(movable, age) ? 0 : unmarked_costs(context, pod));
        eviction.work_seconds =
            eviction_has_cost(&eviction, COST_WORK) && age >= 0 ? max64(age, 1) : 0;
    }
    return eviction;
}

enum eviction_class eviction_class(const struct eviction *eviction)
{
    if (eviction->protection != PROTECTION_NONE) {
        return EVICTION_PROTECTED;
    }
    return eviction->costs ? EVICTION_COSTLY : EVICTION_SAFE;
}

/* A restart, the work lost, and an hour for each harm that has no measure. */
int64_t eviction_loss(const struct eviction *eviction)
{
    unsigned measured = (1U << COST_WORK) | (1U << COST_JOB_RETRY) | (1U << COST_REPLICA);
    int64_t harms = __builtin_popcount(eviction->costs & ~measured);

    return eviction->costs ? LEAST_EVICTION_LOSS + eviction->work_seconds + harms * HOUR : 0;
}
