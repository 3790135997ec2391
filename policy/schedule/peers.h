/* The part of a fit that depends on the pods of other nodes: required pod affinity and
 * anti-affinity, and DoNotSchedule topology spread. */
#ifndef SLICEWISE_POLICY_SCHEDULE_PEERS_H
#define SLICEWISE_POLICY_SCHEDULE_PEERS_H

#include "policy/schedule/fit.h"

/* Counts nothing yet. */
struct peer_counts *peers_new(const struct fit *fit);
void peers_free(struct peer_counts *peers);

/* Nominated pods count only on their own node, which must then be a copy. */
void peers_check(struct fit *fit, const struct node_info *node, struct fit_result *result);

static inline void add_shortfall(struct fit_result *result, struct shortfall shortfall)
{
    result->obstacles |= BIT(shortfall.obstacle);
    if (result->shortfall_count < MAX_SHORTFALLS) {
        result->shortfalls[result->shortfall_count++] = shortfall;
    }
}

#endif
