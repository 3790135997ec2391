/* Best fit, as Weng et al. ran it: the node with the least left. CPU and GPUs weigh the same, each
 * as a fraction of the most that any node has. */
#include "run.h"

struct node_scale {
    double cpu_milli;
    double cards;
};

void best_fit_start(struct run *run)
{
    struct node_scale *largest = ARENA_NEW(&run->arena, struct node_scale, 1);

    *largest = (struct node_scale){1, 1};
    for (size_t i = 0; i < run->node_count; i++) {
        largest->cpu_milli = fmax(largest->cpu_milli, (double)run->nodes[i].node->cpu_milli);
        largest->cards = fmax(largest->cards, run->nodes[i].node->cards);
    }
    run->largest = largest;
}

void best_fit_score(struct run *run, const struct job *job)
{
    const struct pod_request *request = &job->request;

    for (size_t i = 0; i < run->choice_count; i++) {
        const struct node_info *node = run->choices[i].target->node;
        double cpu = (double)(node->cpu_milli - node->cpu_used - request->cpu_milli);
        double cards = node_free_cards(node);

        for (size_t k = 0; k < request->gpu_count; k++) {
            const struct pool *pool = node_pool(node, request->gpus[k].resource);

            cards -= pool ? request->gpus[k].units * pool->unit_share : 0;
        }
        run->choices[i].score = -(cpu / run->largest->cpu_milli + cards / run->largest->cards);
    }
}
