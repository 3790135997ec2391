#include "policy/schedule/resource_scores.h"

#include <math.h>

enum {
    PLUGIN_TOP_SCORE = 100,
    GPU_WEIGHT = 10,

    /* What a pod counts as if it requests none. */
    DEFAULT_CPU_MILLI = 100,
    DEFAULT_MEMORY_MEBIBYTES = 200,
};

/* NodeResourcesFit's weighted mean, over the resources that the node has. */
struct mean {
    bool prefers_full; /* MostAllocated, else LeastAllocated */
    int64_t points;
    int64_t weight;
};

static void add_resource(struct mean *mean, int64_t used, int64_t wanted, int64_t total,
                         int64_t weight)
{
    if (total > 0) {
        int64_t taken = min64(saturating_add(used, wanted), total);
        int64_t amount = mean->prefers_full ? taken : total - taken;

        mean->points += weight * (int64_t)((double)amount * PLUGIN_TOP_SCORE / (double)total);
        mean->weight += weight;
    }
}

static struct mean mean_of(const struct node_info *node, const struct pod_request *request,
                           bool prefers_full)
{
    const int64_t cpu = DEFAULT_CPU_MILLI;
    const int64_t memory = DEFAULT_MEMORY_MEBIBYTES * MEBIBYTE;
    struct mean mean = {.prefers_full = prefers_full};

    add_resource(&mean, saturating_add(node->cpu_used, node->pods_without_cpu * cpu),
                 request->cpu_milli > 0 ? request->cpu_milli : cpu, node->cpu_milli, 1);
    add_resource(&mean, saturating_add(node->memory_used, node->pods_without_memory * memory),
                 request->memory_bytes > 0 ? request->memory_bytes : memory, node->memory_bytes, 1);
    return mean;
}

static int64_t mean_score(const struct mean *mean)
{
    return mean->weight > 0 ? mean->points / mean->weight : 0;
}

static double fraction_taken(int64_t used, int64_t wanted, int64_t total)
{
    return (double)min64(saturating_add(used, wanted), total) / (double)total;
}

/* BalancedAllocation: 100 x (1 - the standard deviation of the CPU and memory fractions). It goes
 * by true requests, and skips a pod that has none. */
static int64_t balance_score(const struct node_info *node, const struct pod_request *request)
{
    if (request->cpu_milli == 0 && request->memory_bytes == 0) {
        return 0;
    }
    if (node->cpu_milli == 0 || node->memory_bytes == 0) {
        return PLUGIN_TOP_SCORE;
    }
    double cpu = fraction_taken(node->cpu_used, request->cpu_milli, node->cpu_milli);
    double memory = fraction_taken(node->memory_used, request->memory_bytes, node->memory_bytes);
    return (int64_t)((1 - fabs(cpu - memory) / 2) * PLUGIN_TOP_SCORE);
}

int64_t least_allocated_score(const struct node_info *node, const struct pod_request *request)
{
    const struct mean mean = mean_of(node, request, false);

    return mean_score(&mean) + balance_score(node, request);
}

/* An extended resource counts only for a pod that requests it, and a DRA device never. */
int64_t most_allocated_score(const struct node_info *node, const struct pod_request *request)
{
    struct mean mean = mean_of(node, request, true);

    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        if (pool && !pool->takes_claims) {
            add_resource(&mean, pool->used, request->gpus[i].units, pool->allocatable, GPU_WEIGHT);
        }
    }
    return mean_score(&mean) + balance_score(node, request);
}
