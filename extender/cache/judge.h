/* Filter and ranking as the webhooks do them, for candidates that have their nodes. They change
 * nothing in the store. */
#ifndef SLICEWISE_CACHE_JUDGE_H
#define SLICEWISE_CACHE_JUDGE_H

#include "cache/decision.h"
#include "store_state.h"

/* Sets each refusal, with the pods in flight as they are. */
void judge_candidates(const struct store *store, const struct pod_request *request,
                      struct decision *decision);

/* Ranks those that passed, in a list that the caller frees. Call store_update_mix before finding
 * their nodes. */
struct ranking rank_passed(const struct store *store, const struct decision *decision,
                           const struct pod_info *info);

/* A copy, for node_free. */
struct node_info *node_without_victims(const struct node_info *node, const struct victims *victims);

/* Frees those of the candidates' nodes that are copies, and not the store's. */
void free_node_copies(struct decision *decision);

#endif
