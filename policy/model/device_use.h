/* The devices and counters of one node that are taken, while an allocation is worked out. */
#ifndef SLICEWISE_POLICY_MODEL_DEVICE_USE_H
#define SLICEWISE_POLICY_MODEL_DEVICE_USE_H
#include "policy/model/allocator.h"

/* One claim's hold on one device. */
struct pick {
    size_t index; /* among the node's devices */
    const struct pod_claim *claim;
    size_t pod; /* its index among the node's pods: like replicas may have one info between them */

    /* How much it takes of a shareable device follows from the one that is not NULL. */
    const struct device_choice *choice;
    const struct allocated_device *result;
};

struct device_use {
    const struct node_devices *devices;
    int32_t *holders;     /* for each device */
    struct counters left; /* as the node's */
    struct pick *picks;
    size_t pick_count;
    size_t pick_capacity;
};

/* Nothing is taken at first. */
struct device_use device_use_begin(const struct node_devices *devices);
void device_use_end(struct device_use *use);

bool device_use_allows(const struct device_use *use, const struct pick *pick);
void device_use_take(struct device_use *use, struct pick pick);

/* Gives back all but the first so many. */
void device_use_keep(struct device_use *use, size_t picks);

/* The pick is for that claim of that pod, or for a named claim that it shares. */
static inline bool is_pick_of(const struct pick *pick, const struct pod_claim *claim, size_t pod)
{
    return claim->is_named ? pick->claim->key == claim->key
                           : pick->claim == claim && pick->pod == pod;
}

bool device_use_has_claim(const struct device_use *use, const struct pod_claim *claim, size_t pod);

/* Of its device's pool. */
int32_t pick_units(const struct device_use *use, const struct pick *pick);

/* One of the first so many picks is a partition of the card. */
bool is_partitioned(const struct device_use *use, uint64_t counter_set, size_t picks);

/* allocator.c: takes what the claims of the node's pods hold, or would get. */
void take_for_pods(struct device_use *use, const struct node_info *node);

#endif
