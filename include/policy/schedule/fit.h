/* Does this pod fit this node? The one answer: kube-scheduler's filters, and then ours.
 * policy/schedule/unevaluated.h lists what it leaves out. */
#ifndef SLICEWISE_POLICY_SCHEDULE_FIT_H
#define SLICEWISE_POLICY_SCHEDULE_FIT_H

#include "policy/gpu/filter.h"
#include "policy/model/obstacles.h"

enum {
    MAX_SHORTFALLS = 16,
};

/* The figures behind an obstacle. The strings are borrowed. */
struct shortfall {
    enum obstacle obstacle;
    const char *subject; /* a resource, a topology key, a protocol or a claim; else NULL */
    int64_t wanted;      /* an amount, a port, or the skew that the pod would cause */
    int64_t available;   /* the amount that is free, or the skew that is allowed */
};

struct fit_result {
    unsigned obstacles; /* a bit for each; none if the pod fits */
    enum refusal refusal;

    /* For the obstacles that the pod and the node's totals do not show by themselves. */
    struct shortfall shortfalls[MAX_SHORTFALLS];
    size_t shortfall_count;
};

/* One pod's questions to one snapshot. Only fit_add_pod keeps it valid when that changes. */
struct fit {
    const struct snapshot *snapshot;
    const struct pod *pod;
    const struct pod_request *request;

    /* The caller may set these: to ask kube-scheduler's filters alone, and for a pod whose labels
     * are not known. */
    bool skips_refusals;
    bool skips_other_pods;

    bool has_met_unknown_devices; /* on some node, its claims could not be evaluated */
    int64_t work;                 /* so far, in about the time that a plain pod takes on one node */

    /* The fit's own. Each is worked out when a node first gets that far. */
    struct peer_counts *peers;
    struct filter_context filter;
    bool has_looked_elsewhere;
    bool has_sought_claims;
    uint32_t claims_node; /* the serial plus 1 of the node that its shared claims are going to */
};

/* A pod that is bound or reserved in the snapshot counts against itself; its nomination does not.
 */
struct fit fit_begin(const struct snapshot *snapshot, const struct pod_info *info);
void fit_end(struct fit *fit);

/* For the same pod with other requests, annotations or tolerations. It borrows the fit's count of
 * other pods, which takes the topology domains to be the same, and needs no fit_end. */
struct fit fit_variant(const struct fit *fit, const struct pod *pod,
                       const struct pod_request *request);

/* The node is one of the snapshot's, or a changed copy that stands in for it. The first of the two
 * stops at the first obstacle. */
bool fit_accepts(struct fit *fit, const struct node_info *node);
struct fit_result fit_check(struct fit *fit, const struct node_info *node);

/* Ours alone, for a node that kube-scheduler has found to fit. It is NULL if we do not know it. */
enum refusal fit_refusal(struct fit *fit, const struct node_info *node);

/* Call when the pod has been added to that node of the snapshot. */
void fit_add_pod(struct fit *fit, const struct node_info *node, const struct pod_info *info);

/* Some other pod's required anti-affinity could not be read or evaluated. */
bool fit_doubts_other_pods(struct fit *fit);

/* A copy of the node without the nominations that hold no room against the pod, for node_free. */
struct node_info *fit_view_of(const struct fit *fit, const struct node_info *node);

#endif
