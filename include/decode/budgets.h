/* Reads PodDisruptionBudgets. */
#ifndef SLICEWISE_DECODE_BUDGETS_H
#define SLICEWISE_DECODE_BUDGETS_H

#include "decode/dump.h"
#include "policy/model/budgets.h"

/* Replaces an earlier budget of the same name. */
void budgets_add(struct budgets *budgets, const cJSON *object);

/* A dump_visitor whose context is a struct budgets. It passes over other kinds. */
bool budgets_visit(void *context, const struct dump_item *item, struct error *error);

#endif
