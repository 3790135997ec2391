/* The changes that remedies consist of, and what each does to a pod or a node. */
#ifndef SLICEWISE_POLICY_PLAN_CHANGES_H
#define SLICEWISE_POLICY_PLAN_CHANGES_H

#include "policy/model/arena.h"
#include "policy/model/snapshot.h"

/* From the mildest to the most drastic. docs/reference.md gives each one's key and value. */
enum change_kind {
    CHANGE_PREEMPT,
    CHANGE_ANNOTATION,
    CHANGE_NODE_READY,
    CHANGE_CPU,
    CHANGE_MEMORY,
    CHANGE_MAX_SHARERS,
    CHANGE_ACCEPT,
    CHANGE_GPU_MEMORY,
    CHANGE_RESOURCE,
    CHANGE_FINISH,
    CHANGE_GPUS,
    CHANGE_UNCORDON,
    CHANGE_TOLERATE,
    CHANGE_SELECTOR,
    CHANGE_RECREATE,
    CHANGE_ADD_NODES,
    CHANGE_COUNT,
};

struct change {
    enum change_kind kind;
    const char *key; /* "" if the kind has none, like the value */
    const char *value;
    const char *node; /* NULL for a change to the pod */

    /* Only while the snapshot lasts. */
    uint32_t position; /* of the node */
    union {
        int64_t amount; /* that a request is lowered to */
        struct taint taint;
        const struct pod_info *leaver;
    };
};

/* Adds to a list with room. A second change to the same thing replaces the first. */
void changes_put(struct change *changes, size_t *count, struct change change);

/* `pod` is a shallow copy, whose changed parts go in the arena. Lowering raises no request. */
void pod_apply_change(struct arena *arena, struct pod *pod, const struct change *change);

/* A workload is unlikely to do its work with less than half of what it asks for. */
static inline bool is_small_cut(int64_t before, int64_t after)
{
    return after >= before - after;
}

const struct node *node_uncordoned(struct arena *arena, const struct node *object);

/* A resource that the pod asks for and no node has. */
struct unknown_resource {
    const char *name;  /* NULL if there is none */
    const char *meant; /* the nodes' resource that it nearly spells, or NULL */
};

struct unknown_resource find_unknown_resource(const struct snapshot *snapshot,
                                              const struct pod *pod);

#endif
