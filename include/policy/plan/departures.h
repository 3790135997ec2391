/* Which pods would have to finish for another to fit. */
#ifndef SLICEWISE_POLICY_PLAN_DEPARTURES_H
#define SLICEWISE_POLICY_PLAN_DEPARTURES_H

#include "policy/schedule/fit.h"

/* The few pods whose leaving would let the fit's pod onto the node, which is replaced by a copy
 * without them. None if no departures would do. The caller frees the list. */
struct pod_list find_departures(struct fit *fit, struct node_info **node);

#endif
