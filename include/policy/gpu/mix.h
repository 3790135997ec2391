/* The cluster's usual pods, and what a node's free capacity is worth to them. */
#ifndef SLICEWISE_POLICY_GPU_MIX_H
#define SLICEWISE_POLICY_GPU_MIX_H

#include "policy/gpu/shape.h"

enum {
    MIX_SLOTS = 64, /* one for each bit of pool.serves */
};

struct mix_slot {
    struct shape shape;
    double pods;     /* of this shape: running, waiting or merely expected */
    int64_t running; /* of those, the ones that have a node */
    int64_t room;    /* millionths of a card that it could use, over the whole cluster */
    int64_t homes;   /* nodes that could hold one if they were empty */
};

/* The slots again, a column for each figure, so that the compiler can value several at once. This
 * loop runs twice for every node offered for every pod. */
struct mix_columns {
    float units[MIX_SLOTS];
    float cpu_milli[MIX_SLOTS];
    float memory_bytes[MIX_SLOTS];
    float pods_per_unit[MIX_SLOTS];
    float units_per_cpu[MIX_SLOTS];
    float units_per_memory[MIX_SLOTS];
    float drained_units[MIX_SLOTS];
    float price[MIX_SLOTS]; /* set by mix_reprice; those of one resource add up to 1 */
};

struct mix {
    uint64_t occupied; /* a bit for each slot in use */
    struct mix_slot slots[MIX_SLOTS];
    struct mix_columns columns;
};

/* There must be one. */
unsigned mix_vacant_slot(const struct mix *mix, const struct shape *shape);

/* Gives a slot to a shape, with no pods and no nodes counted. */
void mix_occupy(struct mix *mix, unsigned slot, const struct shape *shape);

/* Those of the given slots whose shapes suit this pool of the node. */
uint64_t mix_slots_served(const struct mix *mix, uint64_t slots, const struct node_info *node,
                          const struct pool *pool);

/* Sets which slots each of the node's pools serves. */
void mix_match_node(const struct mix *mix, struct node_info *node);

/* Adds the node to the cluster totals of the given slots, or with a sign of -1 takes it out. */
void mix_count_node(struct mix *mix, uint64_t slots, const struct node_info *node, int sign);

/* Call after changing any slot's pods or room. */
void mix_reprice(struct mix *mix);

/* How many more of the node's free cards the usual pods could not use once it holds this pod. */
double mix_fragmentation(const struct mix *mix, const struct node_info *node,
                         const struct pod_request *request, int64_t now);

/* Removes the lowest bit of a set of slots, and returns its index. */
static inline unsigned take_slot(uint64_t *slots)
{
    unsigned slot = (unsigned)__builtin_ctzll(*slots);

    *slots &= *slots - 1;
    return slot;
}

#endif
