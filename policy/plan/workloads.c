/* Evictions add up: a service's second replica may be its last, and a Job's retries run out. A
 * replacement never counts as ready, since nothing tells how long that takes. */
#include "planner.h"

enum {
    SORTING_EFFORT = 2,
};

struct workload_count {
    uint64_t id;
    int32_t ready;
    int32_t evicted;
};

static int compare_ids(const void *left, const void *right)
{
    const struct workload_count *a = left;
    const struct workload_count *b = right;

    return (a->id > b->id) - (a->id < b->id);
}

static bool is_ready(const struct pod *pod)
{
    return pod->eviction.is_ready && pod->node_name && !pod->terminating;
}

void count_workloads(struct planner *planner)
{
    const size_t pods = planner->pod_count;
    struct workload_count *all = ARENA_NEW(&planner->advice->arena, struct workload_count, pods);

    for (size_t i = 0; i < pods; i++) {
        const struct planned_pod *pod = &planner->pods[i];

        all[i] = (struct workload_count){pod->request->workload, .ready = is_ready(pod->pod)};
    }
    qsort(all, pods, sizeof *all, compare_ids);
    for (size_t i = 0; i < pods; i++) {
        if (planner->workload_count > 0 && all[planner->workload_count - 1].id == all[i].id) {
            all[planner->workload_count - 1].ready += all[i].ready;
        } else {
            all[planner->workload_count++] = all[i];
        }
    }
    planner->workloads = all;
}

/* Every pod has one. Bare pods share theirs, and nothing reads it. */
static struct workload_count *workload_with(const struct planner *planner, const struct pod *pod)
{
    const struct workload_count key = {.id = pod->traits->workload.id};

    return bsearch(&key, planner->workloads, planner->workload_count, sizeof key, compare_ids);
}

struct eviction_context context_for(struct planner *planner, const struct pod *pod,
                                    int32_t priority)
{
    const struct workload_count *workload = workload_with(planner, pod);

    planner->effort -= SORTING_EFFORT;
    return (struct eviction_context){
        .settings = planner->overlay.snapshot.settings,
        .job = snapshot_job_of(&planner->overlay.snapshot, pod),
        .now = planner->options->now,
        .priority = priority,
        .ready = workload->ready,
        .evicted = workload->evicted,
    };
}

void count_eviction(struct planner *planner, const struct pod *pod, int32_t change)
{
    struct workload_count *workload = workload_with(planner, pod);

    workload->evicted += change;
    workload->ready -= is_ready(pod) ? change : 0;
}
