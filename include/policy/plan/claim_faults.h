/* What is wrong with a pod's claims, for volumes or for devices, that no room would mend. */
#ifndef SLICEWISE_POLICY_PLAN_CLAIM_FAULTS_H
#define SLICEWISE_POLICY_PLAN_CLAIM_FAULTS_H

#include "policy/schedule/fit.h"

enum claim_problem {
    CLAIM_IS_SOUND,
    CLAIM_IS_MISSING,
    CLAIM_IS_TERMINATING,
    CLAIM_IS_TAKEN,    /* it is ReadWriteOncePod */
    CLAIM_IS_NOT_MADE, /* from its template, as when a quota forbids that */
    CLAIM_HAS_CHANGED, /* its template has, since the pod got its claim */
    CLAIM_PROBLEM_COUNT,
};

struct claim_fault {
    enum claim_problem problem;
    const char *kind; /* of the claim, its template or its DeviceClass */
    const char *name;
};

/* The first that is known. For a pod that has a node, it is one that its replacement would meet. */
struct claim_fault find_claim_fault(const struct snapshot *snapshot, const struct pod *pod);

/* A node that the pod would fit, but on one of whose devices a selector of its claims fails. */
const struct node_info *find_failing_selector(struct fit *fit);

/* How many of `wanted` such pods could have their ReadWriteOncePod volumes. */
size_t volumes_allow(const struct snapshot *snapshot, const struct pod *pod, size_t wanted);

/* Another pod of the node keeps one of its volumes attached there, and so from any other node. */
bool shares_attached_volume(const struct snapshot *snapshot, const struct pod *pod,
                            const struct node_info *node);

#endif
