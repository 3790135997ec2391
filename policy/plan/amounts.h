/* Bounds that spare the search for moves most of its questions to the fit. */
#ifndef SLICEWISE_POLICY_PLAN_AMOUNTS_H
#define SLICEWISE_POLICY_PLAN_AMOUNTS_H
#include "policy/schedule/fit.h"

/* What a pod holds of the things that the waiting pod needs. */
enum measure {
    MEASURE_UNITS,
    MEASURE_CPU,
    MEASURE_MEMORY,
    MEASURE_COUNT,
};

struct amounts {
    int64_t of[MEASURE_COUNT];
};

/* Its units are those of `resource`. */
struct amounts amounts_of(const struct pod_request *request, const char *resource);

/* The pool of the request's first GPUs. NULL too where only the allocator knows what a claim needs.
 */
const struct pool *counted_pool(const struct node_info *node, const struct pod_request *request);

struct amounts lacking_on(const struct fit *fit, const struct node_info *node);
struct amounts still_lacking(struct amounts lacking, struct amounts freed);
bool is_in_the_way(struct amounts held, struct amounts lacking);

/* `result` is the pod's fit on the node. */
bool evictions_could_help(const struct pod_request *request, const struct node_info *node,
                          struct fit_result result);

#endif
