/* What an eviction costs, why a pod stays, and why one still waits. */
#include <inttypes.h>

#include "wording.h"

struct phrase {
    const char *code;
    const char *text;
    const char *remedy; /* the one change that would allow the move */
};

#define MARK_MOVABLE "annotate it, and its template, with " ANNOTATION_MOVABLE ": \"true\""

/* Each follows "Evicting the pod". */
static const struct phrase costs[COST_COUNT] = {
    [COST_NO_CONTROLLER] = {"no_controller", "deletes it for good, as it has no controller",
                            "run it under a Deployment or a Job"},
    [COST_OTHER_CONTROLLER] = {"other_controller",
                               "may fail its controller, which may not replace it", MARK_MOVABLE},
    [COST_JOB_AT_RISK] = {"job_at_risk",
                          "puts its Job at risk, as the Job could not be read and "
                          "one eviction may fail it",
                          "let slicewise list Jobs"},
    [COST_QUOTA] =
        {"quota",
         "gives up its quota in Kueue, which queued work may take before its replacement does",
         "raise the quota, or wait until no work is queued for it"},
    [COST_OUTAGE] = {"outage", "causes an outage until its replacement is ready", MARK_MOVABLE},
    [COST_WORK] = {"work", "loses ", MARK_MOVABLE},
    [COST_LOCAL_DATA] = {"local_data", "loses the data that it keeps on the node",
                         "mount that volume read-only, or if it is only a cache, " MARK_MOVABLE},
    [COST_JOB_RETRY] = {"job_retry", "uses up one of its Job's retries", MARK_MOVABLE},
    [COST_REPLICA] = {"replica", "leaves its service one replica short, as it must stop first",
                      MARK_MOVABLE},
    [COST_SPREAD] =
        {"spread", "puts all of its service on one node or in one zone",
         "make room on a node that keeps it spread, or give its template " ANNOTATION_SHARING_POLICY
         ": pack"},
    [COST_PREFERENCE] = {"preference", "breaks its preferred topology spread or pod affinity",
                         "make room on a node that meets that preference"},
    [COST_SPOT] = {"spot", "leaves all of its service on spot nodes",
                   "make room on a node that is not a spot node"},
};

/* For a replica that would be safe to move if its replacement could start first and be probed. */
static const char *const order_remedies[ORDER_COUNT] = {
    [ORDER_STARTS_FIRST] = "give its main container a readiness or startup probe",
    [ORDER_NO_SURGE] = "give its Deployment the strategy RollingUpdate, with a maxSurge of 1",
    [ORDER_ONE_WRITER] = "give it only ReadWriteMany or ReadOnlyMany volumes",
    [ORDER_SELECTED_BY_REVISION] = "let no Service select it by its pod-template-hash",
};

/* The cause follows, if there is one. */
static const struct phrase protections[PROTECTION_COUNT] = {
    [PROTECTION_DAEMON] = {"daemon", "it belongs to its node", "keep its DaemonSet off the node"},
    [PROTECTION_NOT_MOVABLE] = {"not_movable",
                                ANNOTATION_MOVABLE " is \"false\", by annotation or pod rule",
                                MARK_MOVABLE},
    [PROTECTION_BAD_MOVABLE] = {"bad_movable", MOVABLE_FAULT, "correct that annotation"},
    [PROTECTION_OPT_OUT] = {"opted_out", "it opts out with the annotation ",
                            "remove that annotation"},
    [PROTECTION_GANG] = {"gang", "it is a member of a gang, by its ", "wait for the gang to end"},
    [PROTECTION_BACKOFF_LIMIT] = {"job_backoff_limit",
                                  "its Job would fail, for lack of retries under its backoff limit",
                                  "raise the Job's backoff limit"},
    [PROTECTION_FAILURE_POLICY] = {"job_failure_policy",
                                   "its Job would fail, by a rule of its podFailurePolicy",
                                   "begin that policy with a rule that ignores DisruptionTarget"},
    [PROTECTION_DEADLINE] = {"job_deadline",
                             "its Job would fail, as it cannot start again and end "
                             "within activeDeadlineSeconds",
                             "raise that deadline"},
    [PROTECTION_JOB_ENDING] = {"job_ending", "its Job makes no more pods, as one has succeeded",
                               "wait for the Job to end"},
    [PROTECTION_PRIORITY] = {"higher_priority", "it has a higher priority than the waiting pod",
                             "raise the waiting pod's priority"},
};

static const struct phrase stay_reasons[STAY_COUNT] = {
    [STAY_UNSETTLED] = {"unsettled", "it belongs to its node, or is being placed or deleted",
                        "wait until it has started or gone"},
    [STAY_NO_CONTROLLER] = {"no_controller", "it has no controller to bring it back",
                            "run it under a Deployment or a Job"},
    [STAY_NOT_SIMULATED] = {"not_simulated",
                            "its volumes, resource claims or rules may keep its "
                            "replacement off other nodes",
                            "remove what slicewise explain lists for it as not evaluated, or the "
                            "volume that it shares with a neighbour"},
    [STAY_OTHER_SCHEDULER] = {"other_scheduler", "its scheduler might ignore the hold",
                              "give it the waiting pod's schedulerName"},
    [STAY_MOVED_RECENTLY] = {"moved_recently", "it was moved, or failed to move, a short time ago",
                             "wait for --cooldown"},
    [STAY_PINNED] = {"pinned", "its template has a nodeName", "remove that nodeName"},
    [STAY_NOT_AVAILABLE] = {"not_available",
                            "its Deployment is rolling out, or has a replica that is not available",
                            "wait until kubectl rollout status succeeds"},
    [STAY_AFTER_FAILURE] = {"after_failure",
                            "it would have to stop first, and the last pod that did so has not "
                            "been replaced",
                            "mend or delete the workload of that pod"},
    [STAY_BUDGET] = {"disruption_budget", "a PodDisruptionBudget forbids its eviction",
                     "have exactly one budget cover it, and let that allow a disruption"},
    [STAY_NO_PLACE] = {"no_other_node", "no other node has room for it",
                       "make room for it on another node"},
    [STAY_LESSER_PLACE] = {"lesser_node",
                           "its replacement would get a lesser GPU, or a node that "
                           "suits it less",
                           "say what it needs with " ANNOTATION_ACCEPT " and " ANNOTATION_GPU_MEMORY
                           ", or make room on a node like its own"},
};

bool proposal_has_cost(const struct proposal *proposal, enum eviction_cost cost)
{
    for (size_t i = 0; i < proposal->evicted.count; i++) {
        if (eviction_has_cost(&proposal->evicted.items[i].eviction, cost)) {
            return true;
        }
    }
    return false;
}

bool proposal_is_costly(const struct proposal *proposal)
{
    for (size_t i = 0; i < proposal->evicted.count; i++) {
        if (eviction_class(&proposal->evicted.items[i].eviction) == EVICTION_COSTLY) {
            return true;
        }
    }
    return false;
}

const char *cost_code(enum eviction_cost cost)
{
    return costs[cost].code;
}

static const struct phrase *stay_phrase(const struct placement *pod)
{
    return pod->stays == STAY_PROTECTED ? &protections[pod->eviction.protection]
                                        : &stay_reasons[pod->stays];
}

const char *stay_code(const struct placement *pod)
{
    return stay_phrase(pod)->code;
}

/* The mark covers all that is lost by stopping, but not what is lost by the new place. */
const char *move_remedy(const struct placement *pod)
{
    const struct eviction *eviction = &pod->eviction;
    const char *of_order = order_remedies[eviction->order];
    const bool is_probed = pod->pod->eviction.has_probe || eviction->order == ORDER_STARTS_FIRST;

    if (pod->stays != STAY_NONE) {
        return stay_phrase(pod)->remedy;
    }
    if (eviction->costs == 0 || eviction->order == ORDER_PREEMPTED) {
        return NULL;
    }
    for (enum eviction_cost cost = COST_SPOT; cost >= COST_SPREAD; cost--) {
        if (eviction_has_cost(eviction, cost)) {
            return costs[cost].remedy;
        }
    }
    if (of_order && (eviction->costs == BIT(COST_REPLICA) ||
                     (eviction->costs == BIT(COST_OUTAGE) && is_probed))) {
        return of_order;
    }
    return costs[__builtin_ctz(eviction->costs)].remedy;
}

static void put_work(struct buffer *text, int64_t seconds)
{
    int64_t minutes = (seconds + 59) / 60;

    if (seconds == 0) {
        buffer_puts(text, "its work so far");
    } else if (minutes < 60) {
        buffer_printf(text, "up to %" PRId64 " minute%s of work", minutes, minutes == 1 ? "" : "s");
    } else {
        buffer_printf(text, "up to %.1f hours of work", (double)minutes / 60);
    }
}

void put_costs(struct buffer *text, const struct placement *pod)
{
    const struct eviction *eviction = &pod->eviction;
    const char *separator = "";

    for (enum eviction_cost cost = 0; cost < COST_COUNT; cost++) {
        if (!eviction_has_cost(eviction, cost)) {
            continue;
        }
        buffer_printf(text, "%s%s", separator, costs[cost].text);
        if (cost == COST_WORK) {
            put_work(text, eviction->work_seconds);
        }
        separator = "; ";
    }
}

void put_stay_reason(struct buffer *text, const struct placement *pod)
{
    const char *cause = pod->stays == STAY_PROTECTED ? pod->eviction.cause : NULL;

    buffer_printf(text, "%s%s", stay_phrase(pod)->text, cause ? cause : "");
}

void put_outlook(struct buffer *text, const struct placement *pod)
{
    const struct outlook *outlook = &pod->outlook;

    if (outlook->is_too_recent) {
        buffer_puts(text, "it has not waited for --min-wait yet");
    } else if (outlook->lacks_peers) {
        buffer_puts(text, pod->pod->is_stand_in
                              ? "its Workload has too many pods to plan for"
                              : "its Job has not made all its pods, which start together");
    } else if (outlook->is_passed_over) {
        buffer_puts(text, "its scheduler, volumes, resource claims or rules may keep it out of any "
                          "room that is freed");
    } else if (outlook->moves_needed > 0) {
        buffer_printf(text, "--max-moves %zu would do", outlook->moves_needed);
    } else if (outlook->peers_placed > 0) {
        buffer_printf(
            text,
            "moves would place only %zu of the %zu waiting pods of its %s, which start together",
            outlook->peers_placed, outlook->peers,
            same_text(pod->pod->owner_kind, "Job") ? "Job" : "gang");
    } else if (outlook->lacks_gpus) {
        buffer_puts(text, "too few GPUs are free on all nodes together");
    }
}
