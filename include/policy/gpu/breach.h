/* Running pods whose stated needs are not met: they were placed while slicewise was down or only
 * observing, or by another scheduler, or their node has changed under them. */
#ifndef SLICEWISE_POLICY_GPU_BREACH_H
#define SLICEWISE_POLICY_GPU_BREACH_H

#include "policy/model/node_info.h"

enum breach {
    BREACH_NONE,
    BREACH_MODE,
    BREACH_DEVICE_TOO_SMALL,
    BREACH_SHARERS,
    BREACH_MEMORY,
    BREACH_COUNT,
};

/* The first breach that is certain for one of the node's pods, whichever devices the kubelet
 * picked. Only bound pods count, as victims and as neighbours. */
enum breach breach_of(const struct node_info *node, const struct pod_info *info);

/* A stable identifier for metrics and JSON, such as "wrong_mode". */
const char *breach_code(enum breach breach);

/* For people: "is on a GPU mode that it does not accept". */
const char *breach_text(enum breach breach);

#endif
