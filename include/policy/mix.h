/* The cluster's usual pods, and how much of a node's free capacity they could use. */
#ifndef SLICEWISE_POLICY_MIX_H
#define SLICEWISE_POLICY_MIX_H

#include "policy/node.h"

enum {
    MIX_SLOTS = 64, /* one for each bit of pool.serves */
};

/* What pods have in common when the same room suits them. */
struct shape {
    const char *resource;
    const struct constraints *constraints;
    int64_t cpu_milli;
    int64_t memory_bytes;
    int64_t gpu_memory;
    int32_t units;
    int32_t accept; /* a mode_set, widened so that the struct has no padding to hash */
};

struct mix_slot {
    struct shape shape;
    int64_t pods;  /* of this shape, running or waiting */
    int64_t room;  /* millionths of a card that it could use, over the whole cluster */
    int64_t homes; /* nodes that could hold one if they were empty */
    double price;  /* set by mix_reprice */
};

struct mix {
    uint64_t occupied; /* a bit for each slot in use */
    struct mix_slot slots[MIX_SLOTS];
    double prior_price;
};

/* The shape of a pod with GPU requests, by the first of them. */
struct shape shape_of(const struct demand *demand);

/* A total order that does not depend on addresses. */
int shape_compare(const struct shape *a, const struct shape *b);

/* The node could hold a pod of this shape if it were empty. */
bool shape_suits_node(const struct shape *shape, const struct node *node);

/* Works out, for the given slots, which of them each of the node's pools serves. */
void mix_match_node(const struct mix *mix, uint64_t slots, struct node *node);

/* Adds the node to the cluster totals of the given slots, or with a sign of -1 takes it out. */
void mix_count_node(struct mix *mix, uint64_t slots, const struct node *node, int sign);

/* Call after changing any slot's demand or room. */
void mix_reprice(struct mix *mix);

/* How many more of the node's free cards the usual pods could not use once it holds this pod. */
double mix_fragmentation(const struct mix *mix, const struct node *node,
                         const struct demand *demand);

/* Removes the lowest bit of a set of slots, and returns its index. */
static inline unsigned take_slot(uint64_t *slots)
{
    unsigned slot = (unsigned)__builtin_ctzll(*slots);

    *slots &= *slots - 1;
    return slot;
}

#endif
