/* Gathers the facts, and runs every check on them. */
#include "check.h"

static const struct {
    const char *name;
    check_function *run;
} all_checks[] = {
    {"rights", check_rights},
    {"running", check_running},
    {"config", check_config},
    {"nodes", check_nodes},
    {"device-plugin", check_plugin_config},
    {"scheduler-config", check_scheduler_config},
    {"managed-resources", check_managed_resources},
    {"extender", check_extender},
    {"other-schedulers", check_other_schedulers},
    {"other-systems", check_other_systems},
    {"kubernetes-version", check_kubernetes_version},
    {"scheduler-version", check_scheduler_version},
    {"slicewise-version", check_slicewise_version},
    {"measurements", check_measurements},
    {"dra", check_dra},
    {"autoscaler", check_autoscaler},
    {"kueue", check_kueue},
};

static void run_checks(const struct facts *facts, struct diagnosis *diagnosis)
{
    size_t count = sizeof all_checks / sizeof *all_checks;

    *diagnosis = (struct diagnosis){.checks = ARENA_NEW(facts->arena, struct check, count)};
    for (size_t i = 0; i < count; i++) {
        struct check *check = &diagnosis->checks[diagnosis->check_count++];

        *check = (struct check){all_checks[i].name, OUTCOME_SKIPPED, .arena = facts->arena};
        all_checks[i].run(check, facts);
        diagnosis->totals[check->outcome]++;
    }
}

bool doctor_examine(struct arena *arena, const struct doctor_request *request,
                    struct diagnosis *diagnosis, struct error *error)
{
    struct facts facts = {.arena = arena, .request = request};
    bool gathered = facts_gather(&facts, error);

    if (gathered) {
        run_checks(&facts, diagnosis);
    }
    facts_release(&facts);
    return gathered;
}
