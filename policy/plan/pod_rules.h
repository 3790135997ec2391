/* Pod rules that would free whole GPUs. */
#ifndef SLICEWISE_POLICY_PLAN_POD_RULES_H
#define SLICEWISE_POLICY_PLAN_POD_RULES_H

#include "policy/plan/usage_advice.h"

/* pod_rules.c: sets the advice's rules, but for their gains, and its unproven pods. */
void find_pod_rules(const struct snapshot *snapshot, const struct measurements *history,
                    const char *namespace_name, struct usage_advice *advice);

/* rule_gains.c */
void simulate_pod_rules(const struct snapshot *snapshot, struct usage_advice *advice);

#endif
