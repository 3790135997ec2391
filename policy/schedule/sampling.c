#include "policy/schedule/sampling.h"

#include "policy/model/quantity.h"

enum {
    /* A sample may miss every node that a pod accepts, so take one only where it saves much. */
    UNSAMPLED_NODES = 1000,
    SAMPLE_NODES = 500,
    /* kube-scheduler's own floor. A search then gets round the cluster within 20 pods. */
    LEAST_PERCENT = 5,

    FEWEST_NODES_TO_FIND = 100,
    HIGHEST_ADAPTIVE_PERCENT = 50,
    NODES_PER_ADAPTIVE_PERCENT = 125,
};

int32_t sampling_percent(size_t nodes)
{
    if (nodes <= UNSAMPLED_NODES) {
        return 100;
    }
    size_t rounded_up = ((size_t)100 * SAMPLE_NODES - 1) / nodes + 1;

    return rounded_up < LEAST_PERCENT ? LEAST_PERCENT : (int32_t)rounded_up;
}

size_t nodes_to_find(size_t nodes, int32_t percent)
{
    int64_t count = (int64_t)nodes;
    int64_t adaptive =
        max64(HIGHEST_ADAPTIVE_PERCENT - count / NODES_PER_ADAPTIVE_PERCENT, LEAST_PERCENT);
    int64_t sampled = count * (percent > 0 ? percent : adaptive) / 100;

    return (size_t)min64(max64(sampled, FEWEST_NODES_TO_FIND), count);
}
