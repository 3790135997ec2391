/* The figures of a replay in which pods wait. */
#include "timeline.h"

struct mean {
    double sum;
    double count;
};

static void mean_add(struct mean *mean, double value)
{
    mean->sum += value;
    mean->count++;
}

static double mean_of(struct mean mean)
{
    return mean.count > 0 ? mean.sum / mean.count : NAN;
}

void count_waits(const struct timeline *timeline, size_t first, double *metrics)
{
    double most_gpus = workload_most_gpus(timeline->workload);
    struct mean all = {0};
    struct mean large = {0};
    double work = 0; /* GPU-seconds, like the next */
    double lost = 0;

    for (size_t i = first; i < timeline->workload->count; i++) {
        const struct stay *stay = &timeline->stays[i];
        const struct job *job = &stay->job;

        metrics[METRIC_MOVES] += stay->moves;
        if (!stay->placed) {
            continue;
        }
        mean_add(&all, stay->waited);
        if (job->gpus == most_gpus) {
            mean_add(&large, stay->waited);
        }
        if (isfinite(job->end)) {
            work += job->gpus * (job->end - job->arrival);
            lost += job->gpus * stay->lost;
        }
    }
    metrics[METRIC_WAIT] = mean_of(all);
    metrics[METRIC_LARGE_WAIT] = mean_of(large);
    metrics[METRIC_WORK_LOST] = work > 0 ? 100 * lost / work : 0;
}
