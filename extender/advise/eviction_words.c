/* What an eviction costs, why a pod stays, and why one still waits. */
#include <inttypes.h>

#include "wording.h"

struct phrase {
    const char *code;
    const char *text;
};

/* Each follows "Evicting the pod". */
static const struct phrase costs[COST_COUNT] = {
    [COST_NO_CONTROLLER] = {"no_controller", "deletes it for good, as it has no controller"},
    [COST_OTHER_CONTROLLER] = {"other_controller",
                               "may fail its controller, which may not replace it"},
    [COST_JOB_AT_RISK] = {"job_at_risk", "puts its Job at risk, as the Job could not be read and "
                                         "one eviction may fail it"},
    [COST_OUTAGE] = {"outage", "causes an outage until its replacement is ready"},
    [COST_WORK] = {"work", "loses "},
    [COST_LOCAL_DATA] = {"local_data", "loses the data that it keeps on the node"},
    [COST_JOB_RETRY] = {"job_retry", "uses up one of its Job's retries"},
};

/* The cause follows, if there is one. */
static const struct phrase protections[PROTECTION_COUNT] = {
    [PROTECTION_DAEMON] = {"daemon", "it belongs to its node"},
    [PROTECTION_NOT_MOVABLE] = {"not_movable",
                                ANNOTATION_MOVABLE " is \"false\", by annotation or pod rule"},
    [PROTECTION_BAD_MOVABLE] = {"bad_movable", MOVABLE_FAULT},
    [PROTECTION_OPT_OUT] = {"opted_out", "it opts out with the annotation "},
    [PROTECTION_GANG] = {"gang", "it is a member of a gang, by its "},
    [PROTECTION_BACKOFF_LIMIT] =
        {"job_backoff_limit", "its Job would fail, for lack of retries under its backoff limit"},
    [PROTECTION_FAILURE_POLICY] = {"job_failure_policy",
                                   "its Job would fail, by a rule of its podFailurePolicy"},
    [PROTECTION_DEADLINE] = {"job_deadline", "its Job would fail, as it cannot start again and end "
                                             "within activeDeadlineSeconds"},
    [PROTECTION_JOB_ENDING] = {"job_ending", "its Job makes no more pods, as one has succeeded"},
    [PROTECTION_PRIORITY] = {"higher_priority", "it has a higher priority than the waiting pod"},
};

static const struct phrase stay_reasons[STAY_COUNT] = {
    [STAY_UNSETTLED] = {"unsettled", "it belongs to its node, or is being placed or deleted"},
    [STAY_NO_CONTROLLER] = {"no_controller", "it has no controller to bring it back"},
    [STAY_NOT_SIMULATED] = {"not_simulated", "its volumes, resource claims or rules may keep its "
                                             "replacement off other nodes"},
    [STAY_OTHER_SCHEDULER] = {"other_scheduler", "its scheduler might ignore the hold"},
    [STAY_MOVED_RECENTLY] = {"moved_recently", "it was moved within --cooldown"},
    [STAY_BUDGET] = {"disruption_budget", "a PodDisruptionBudget forbids its eviction"},
    [STAY_NO_PLACE] = {"no_other_node", "no other node has room for it"},
    [STAY_LESSER_PLACE] = {"lesser_node", "its replacement would get a lesser GPU, or a node that "
                                          "suits it less"},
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
        buffer_puts(text, "its Job has not made all its pods, which start together");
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
