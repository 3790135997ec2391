/* Reading PodDisruptionBudgets from the API server. */
#ifndef SLICEWISE_KUBE_BUDGETS_H
#define SLICEWISE_KUBE_BUDGETS_H

#include "decode/budgets.h"
#include "kube/client.h"

/* On failure the budgets stay unknown. */
bool budgets_list(struct budgets *budgets, struct kube_client *client, struct error *error);

#endif
