/* What the three decisions share: the pod as it is offered, and its candidates' nodes. */
#ifndef SLICEWISE_CYCLE_CALL_H
#define SLICEWISE_CYCLE_CALL_H

#include "decide.h"

struct call {
    struct attempts *attempts;
    struct decision *decision;
    struct attempt *attempt;     /* NULL for a late call, which is answered and changes nothing */
    const struct pod_info *info; /* retained */
};

/* Makes the pod offered, and finds the candidates' nodes. Those last only until the store changes,
 * so call_end lets go of them before it gives the attempt its next phase. */
struct call call_begin(struct attempts *attempts, struct decision *decision);
void call_end(struct call *call, enum phase phase, const char *node_name);

/* Sets each refusal, and returns the nodes that pass, in a list that the caller frees. */
struct ranking call_filter(struct call *call);

enum doubt call_rank(const struct call *call, struct ranking *ranking);

/* NULL unless exactly one candidate passes. */
const struct candidate *find_only_pass(const struct decision *decision);

/* Filter's work on any snapshot. */
struct ranking filter_offered(const struct snapshot *snapshot, const struct pod_info *info,
                              struct candidate *candidates, size_t count);

/* A copy, for free_node_copies. */
struct node_info *node_without_victims(const struct node_info *node, const struct victims *victims);

/* Frees those of the candidates' nodes that are copies, and forgets the rest. */
void free_node_copies(struct candidate *candidates, size_t count);

#endif
