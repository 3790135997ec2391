/* kube-scheduler 1.34's node sampling and resource scores, with its integer rounding. */
#include "policy/model/quantity.h"
#include "run.h"

enum {
    PLUGIN_TOP_SCORE = 100,
    NODE_AFFINITY_WEIGHT = 2,
    TUNED_GPU_WEIGHT = 10,

    DEFAULT_CPU_MILLI = 100,
    DEFAULT_MEMORY_MEBIBYTES = 200,

    FEWEST_NODES_TO_FIND = 100,
    LOWEST_ADAPTIVE_PERCENT = 5,
    HIGHEST_ADAPTIVE_PERCENT = 50,
    NODES_PER_ADAPTIVE_PERCENT = 125,
};

size_t nodes_to_find(size_t nodes, int32_t percent)
{
    int64_t count = (int64_t)nodes;
    int64_t adaptive = max64(HIGHEST_ADAPTIVE_PERCENT - count / NODES_PER_ADAPTIVE_PERCENT,
                             LOWEST_ADAPTIVE_PERCENT);
    int64_t sampled = count * (percent > 0 ? percent : adaptive) / 100;

    return (size_t)min64(max64(sampled, FEWEST_NODES_TO_FIND), count);
}

static int64_t scored_cpu(const struct pod_request *request)
{
    return request->cpu_milli > 0 ? request->cpu_milli : DEFAULT_CPU_MILLI;
}

static int64_t scored_memory(const struct pod_request *request)
{
    return request->memory_bytes > 0 ? request->memory_bytes : DEFAULT_MEMORY_MEBIBYTES * MEBIBYTE;
}

void sim_node_refresh(struct sim_node *target)
{
    target->version++;
    target->scored_cpu_milli = 0;
    target->scored_memory_bytes = 0;
    for (const struct pod_info *info = target->node->infos; info; info = info->next) {
        target->scored_cpu_milli =
            saturating_add(target->scored_cpu_milli, scored_cpu(info->request));
        target->scored_memory_bytes =
            saturating_add(target->scored_memory_bytes, scored_memory(info->request));
    }
}

/* NodeResourcesFit's weighted mean, over the resources that the node has. */
struct fit {
    bool prefers_full; /* MostAllocated, else LeastAllocated */
    int64_t points;
    int64_t weight;
};

static void fit_add(struct fit *fit, int64_t used, int64_t wanted, int64_t total, int64_t weight)
{
    if (total > 0) {
        int64_t taken = min64(saturating_add(used, wanted), total);
        int64_t amount = fit->prefers_full ? taken : total - taken;

        fit->points += weight * (int64_t)((double)amount * PLUGIN_TOP_SCORE / (double)total);
        fit->weight += weight;
    }
}

static struct fit fit_of(const struct sim_node *target, const struct pod_request *request,
                         bool prefers_full)
{
    struct fit fit = {.prefers_full = prefers_full};

    fit_add(&fit, target->scored_cpu_milli, scored_cpu(request), target->node->cpu_milli, 1);
    fit_add(&fit, target->scored_memory_bytes, scored_memory(request), target->node->memory_bytes,
            1);
    return fit;
}

static int64_t fit_score(const struct fit *fit)
{
    return fit->weight > 0 ? fit->points / fit->weight : 0;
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

int64_t stock_node_score(const struct sim_node *target, const struct pod_request *request)
{
    struct fit fit = fit_of(target, request, false);

    return fit_score(&fit) + balance_score(target->node, request);
}

bool stock_score(struct run *run, const struct job *job)
{
    for (size_t i = 0; i < run->choice_count; i++) {
        run->choices[i].score = (double)stock_node_score(run->choices[i].target, &job->request);
    }
    return true;
}

/* An extended resource counts only for a pod that requests it. */
static int64_t tuned_node_score(const struct sim_node *target, const struct pod_request *request,
                                bool prefers_parts)
{
    struct fit fit = fit_of(target, request, true);
    int64_t affinity = 0;

    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(target->node, request->gpus[i].resource);

        fit_add(&fit, pool->used, request->gpus[i].units, pool->allocatable, TUNED_GPU_WEIGHT);
        if (prefers_parts && pool->mode != MODE_WHOLE) {
            affinity = PLUGIN_TOP_SCORE;
        }
    }
    return fit_score(&fit) + balance_score(target->node, request) + NODE_AFFINITY_WEIGHT * affinity;
}

bool tuned_score(struct run *run, const struct job *job)
{
    bool prefers_parts = run->policy->pins_modes && job->request.wants_part;

    for (size_t i = 0; i < run->choice_count; i++) {
        struct choice *choice = &run->choices[i];
        choice->score = (double)tuned_node_score(choice->target, &job->request, prefers_parts);
    }
    return true;
}
