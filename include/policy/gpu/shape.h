/* Pods by the room that they need, and the nodes that could hold them. */
#ifndef SLICEWISE_POLICY_GPU_SHAPE_H
#define SLICEWISE_POLICY_GPU_SHAPE_H

#include "policy/model/node_info.h"

enum {
    MAX_EXPECTED_SHAPES = 5,
};

/* What pods have in common when the same room suits them. */
struct shape {
    const char *resource;
    const struct constraints *constraints; /* may be NULL */
    int64_t cpu_milli;
    int64_t memory_bytes;
    int64_t gpu_memory;
    int32_t units;

    /* A mode_set and a bool, widened so that the struct has no padding to hash. */
    int16_t accept;
    int16_t is_claimed;
};

/* The shape of a pod with GPU requests, by the first of them. */
struct shape shape_of(const struct pod_request *request);

/* The least that a pod of this shape asks for. It has no traits. */
struct pod_request shape_request(const struct shape *shape);

/* Writes the pods that a pool's existence leads us to expect, seen or not, and returns how many. */
size_t shapes_expected(const struct node_info *node, const struct pool *pool,
                       struct shape shapes[MAX_EXPECTED_SHAPES]);

/* A total order that does not depend on addresses. Larger shapes come later. */
int shape_compare(const struct shape *a, const struct shape *b);

/* The node could hold a pod of this shape if it were empty. */
bool shape_suits_node(const struct shape *shape, const struct node_info *node);

/* The part of filter that no load changes: the mode, and the size of a device. */
enum refusal filter_pool(const struct pool *pool, mode_set accept, int64_t gpu_memory);

#endif
