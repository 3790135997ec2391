/* Reads the whole cluster without holding up the webhooks. The lock is taken for a few objects at a
 * time, so each node is seen whole, but not all at the same instant. */
#ifndef SLICEWISE_CACHE_TOUR_H
#define SLICEWISE_CACHE_TOUR_H

#include "cache/cache.h"
#include "policy/gpu/stranded.h"
#include "policy/schedule/rejections.h"

/* A copy that lasts for one visit. Its totals count every pod, but it lists only the pods that
 * ask for GPUs. */
struct toured_node {
    struct node_info node;
    struct stranded stranded[MAX_POOLS]; /* of each pool */
    struct rejection_streak rejections;
    const struct settings *settings;
};

/* Visitors run outside the lock, and return false if memory runs out. So do the tours. */
typedef bool node_visitor(void *context, const struct toured_node *toured);
typedef bool pod_visitor(void *context, const struct pod *pod, const struct pod_request *request);

bool tour_nodes(struct cache *cache, node_visitor *visit, void *context);

/* The pod of one of a toured node's pods. */
const struct pod *toured_pod(const struct pod_info *info);

/* Visits the GPU pods that the API server has on no node. */
bool tour_waiting_pods(struct cache *cache, pod_visitor *visit, void *context);

#endif
