#include "policy/schedule/sampling.h"

enum {
    /* A sample may miss every node that a pod accepts, so take one only where it saves much. */
    UNSAMPLED_NODES = 1000,
    SAMPLE_NODES = 500,
    /* kube-scheduler's own floor. A search then gets round the cluster within 20 pods. */
    LEAST_PERCENT = 5,
};

int32_t sampling_percent(size_t nodes)
{
    if (nodes <= UNSAMPLED_NODES) {
        return 100;
    }
    size_t rounded_up = ((size_t)100 * SAMPLE_NODES - 1) / nodes + 1;

    return rounded_up < LEAST_PERCENT ? LEAST_PERCENT : (int32_t)rounded_up;
}
