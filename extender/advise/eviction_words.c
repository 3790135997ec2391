/* What an eviction costs, and why a pod is protected. */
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
    [PROTECTION_PRIORITY] = {"higher_priority", "it has a higher priority than the waiting pod"},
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

const char *protection_code(enum protection protection)
{
    return protections[protection].code;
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

void put_costs(struct buffer *text, const struct eviction *eviction)
{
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

void put_protection(struct buffer *text, const struct eviction *eviction)
{
    buffer_printf(text, "%s%s", protections[eviction->protection].text,
                  eviction->cause ? eviction->cause : "");
}
