/* The whole cluster at one moment, as plain data. It borrows everything. */
#ifndef SLICEWISE_POLICY_MODEL_SNAPSHOT_H
#define SLICEWISE_POLICY_MODEL_SNAPSHOT_H

#include "policy/model/measurements.h"
#include "policy/model/object_table.h"
#include "policy/model/obstacles.h"

struct snapshot {
    const struct settings *settings;
    const struct plugin_configs *plugins; /* may be NULL */
    const struct mix *mix;
    const struct measurements *measurements; /* NULL without Prometheus */

    /* By position. One without an object is a free position, or a node that only pods name. */
    const struct node_info **nodes;
    size_t positions;

    /* How many of those have has_required_anti_affinity, has_pod_affinity and has_soft_taints. Most
     * clusters have none, which spares a pass over the nodes. */
    size_t anti_affinity_nodes;
    size_t pod_affinity_nodes;
    size_t soft_taint_nodes;

    struct pod_list waiting;                        /* on no node */
    struct pod_list admitted;                       /* right-sized, and not yet seen by the watch */
    const struct object_table *objects[KIND_COUNT]; /* empty if the kind is unreadable */
    unsigned read_kinds; /* a bit for each that was listed, or in a dump: what it lacks is gone */
    int64_t now;         /* seconds since the epoch */
};

/* Visits the nodes that exist. */
#define FOR_EACH_NODE(node, snapshot)                                                              \
    for (const struct node_info *(node) = snapshot_next_node(snapshot, 0); (node);                 \
         (node) = snapshot_next_node(snapshot, (node)->position + 1))

static inline const struct node_info *snapshot_next_node(const struct snapshot *snapshot,
                                                         size_t position)
{
    const size_t ahead = 16;

    if (position + ahead < snapshot->positions) {
        __builtin_prefetch(&snapshot->nodes[position + ahead]->object);
        __builtin_prefetch(&snapshot->nodes[position + ahead]->other_workloads);
    }
    while (position < snapshot->positions && !snapshot->nodes[position]->object) {
        position++;
    }
    return position < snapshot->positions ? snapshot->nodes[position] : NULL;
}

/* Adds the node to those three counts, or with a sign of -1 takes it out. */
static inline void snapshot_count_node(struct snapshot *snapshot, const struct node_info *node,
                                       int sign)
{
    snapshot->anti_affinity_nodes += node->has_required_anti_affinity ? (size_t)sign : 0;
    snapshot->pod_affinity_nodes += node->has_pod_affinity ? (size_t)sign : 0;
    snapshot->soft_taint_nodes += node->has_soft_taints ? (size_t)sign : 0;
}

static inline bool snapshot_has_read(const struct snapshot *snapshot, enum object_kind kind)
{
    return (snapshot->read_kinds & BIT(kind)) != 0;
}

size_t snapshot_node_count(const struct snapshot *snapshot);
size_t snapshot_gpu_pod_count(const struct snapshot *snapshot); /* of those on nodes */

/* NULL if it is not known, or if `name` is NULL. */
const void *snapshot_object(const struct snapshot *snapshot, enum object_kind kind,
                            const char *namespace_name, const char *name);

/* NULL if there is none. It looks at every node. */
const struct node_info *snapshot_find_node(const struct snapshot *snapshot, const char *name);

/* Every pod, on a node or not. The caller frees the list. */
struct pod_list snapshot_pods(const struct snapshot *snapshot);

/* Each is NULL if the object is not known. */
const struct namespace_object *snapshot_namespace(const struct snapshot *snapshot,
                                                  const char *name);
const struct job_object *snapshot_job_of(const struct snapshot *snapshot, const struct pod *pod);
const struct deployment *snapshot_deployment_of(const struct snapshot *snapshot,
                                                const struct pod *pod);
const struct volume_claim *snapshot_volume_claim(const struct snapshot *snapshot,
                                                 const char *namespace_name, const char *name);
const struct volume *snapshot_volume_of(const struct snapshot *snapshot, const char *namespace_name,
                                        const char *claim_name);

/* Some Service selects the pod by its REVISION_LABEL. */
bool snapshot_selects_revision(const struct snapshot *snapshot, const struct pod *pod);

/* A ResourceClaim or a template, by the kind, in the pod's namespace. `name` may be NULL. */
const struct resource_claim *snapshot_claim(const struct snapshot *snapshot, enum object_kind kind,
                                            const struct pod *pod, const char *name);

#endif
