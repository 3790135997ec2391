/* Cards that another system shares, or hands to virtual machines. We count them, and change
 * nothing about them, as we cannot see who uses what. */
#ifndef SLICEWISE_POLICY_GPU_FOREIGN_H
#define SLICEWISE_POLICY_GPU_FOREIGN_H

#include "policy/model/node_info.h"

enum foreign_system {
    FOREIGN_NONE,
    FOREIGN_HAMI,
    FOREIGN_KAI, /* only the cards of its reservation pods */
    FOREIGN_MACHINES,
    FOREIGN_COUNT,
};

enum foreign_system foreign_system_of(const struct node_info *node);

/* Only that system can say where the pod's part of a card fits. */
enum foreign_system foreign_system_asked_by(const struct pod *pod);

/* HAMi's scheduler counts the resource itself, and the node does not list it. */
bool is_counted_by_hami(const struct node *object, const char *resource);

/* NVIDIA's device plugin offers none of its cards. */
static inline bool has_only_foreign_cards(const struct node_info *node)
{
    const enum foreign_system system = foreign_system_of(node);

    return system == FOREIGN_HAMI || system == FOREIGN_MACHINES;
}

/* "HAMi", "KAI Scheduler" or "virtual machines", and a stable identifier for JSON. Both are NULL
 * for none. */
const char *foreign_system_name(enum foreign_system system);
const char *foreign_system_code(enum foreign_system system);

/* It holds a whole card, on which KAI Scheduler runs the pods that have a foreign_share. */
bool is_kai_reservation(const struct pod_request *request);

/* That the GPU Operator passes through, or divides into vGPUs. No pool has them. */
int32_t cards_for_machines(const struct node *object);

#endif
