/* Advice as sentences, commands and JSON. */
#ifndef SLICEWISE_ADVISE_H
#define SLICEWISE_ADVISE_H
#include "base/json_writer.h"
#include "config.h"
#include "policy/plan/advice.h"
#include "policy/plan/usage_advice.h"

#define ADVISE_DUMP_COMMAND "kubectl get nodes,pods,pdb,jobs -A -o json"
#define NO_BUDGETS_IN_DUMP "the snapshot has none; save it with " ADVISE_DUMP_COMMAND

struct advice_report {
    const struct advice *advice;
    const struct config *config;
    const char *budget_problem; /* why the budgets are unknown; NULL if they are known */
    const struct usage_advice *usage;
};

void advice_write_text(const struct advice_report *report, bool colour, struct buffer *output);
void advice_write_json(const struct advice_report *report, struct buffer *output);

/* Parts of those, for rebalance: which pods still wait and what is in their way, and which pods are
 * evicted and served. */
void advice_write_obstacles_text(const struct advice *advice, struct buffer *output);
void advice_write_obstacles_json(const struct advice *advice, struct json_writer *json);
void plan_write_pods_text(const struct plan *plan, bool colour, struct buffer *output);
void proposal_write_effects_json(const struct proposal *proposal, struct json_writer *json);

#endif
