#include "simulate/workload.h"

#include <stdio.h>

#include "decode/decode.h"
#include "policy/gpu/dra.h"
#include "policy/gpu/mig.h"
#include "policy/gpu/read.h"
#include "policy/model/memory.h"
#include "policy/plan/right_size.h"
#include "random.h"

enum {
    FIRST_CAPACITY = 64,

    /* Bounds the work of FGD and of counting stranded GPUs. */
    MAX_SHAPES = 512,
};

double request_gpus(const struct snapshot *cluster, const char *resource, int32_t units)
{
    struct mig_profile profile;

    if (same_text(resource, DYNAMIC_MIG_RESOURCE)) {
        return (double)units / mig_card_slices(NULL, &(struct mig_profile){0});
    }
    if (!mig_resource_parse(resource, &profile)) {
        return units;
    }
    /* Cards of different models can offer one profile. The least share depends on no order. */
    double share = INFINITY;
    FOR_EACH_NODE(node, cluster) {
        const struct pool *pool = node_pool(node, resource);

        if (pool && pool->unit_share > 0) {
            share = fmin(share, pool->unit_share);
        }
    }
    if (isinf(share)) {
        share = (double)profile.compute_slices / mig_card_slices(NULL, &profile);
    }
    return units * share;
}

static void make_room(struct workload *workload)
{
    if (workload->count == workload->capacity) {
        workload->capacity = workload->capacity ? 2 * workload->capacity : FIRST_CAPACITY;
        workload->jobs = xreallocarray(workload->jobs, workload->capacity, sizeof *workload->jobs);
    }
}

bool workload_add(struct workload *workload, const struct pod *pod, double arrival, double end,
                  struct error *error)
{
    struct job job = {.arrival = arrival, .end = end, .serial = workload->count};
    char uid[POD_KEY_BYTES];

    if (workload->count == WORKLOAD_MAX_JOBS) {
        return FAIL(error, "the workload has more than %d pods", WORKLOAD_MAX_JOBS);
    }
    snprintf(uid, sizeof uid, "simulated pod %zu", job.serial);
    make_room(workload);
    job.pod = pod_replicate(pod, uid);
    job.request = pod_request_with(workload->cluster->settings, job.pod,
                                   pod_claims_new(workload->cluster, job.pod, NULL));
    for (size_t i = 0; i < job.request.gpu_count; i++) {
        const struct gpu_request *gpu = &job.request.gpus[i];
        job.gpus += request_gpus(workload->cluster, gpu->resource, gpu->units);
    }
    workload->gpus += job.gpus;
    workload->jobs[workload->count++] = job;
    return true;
}

static int by_arrival(const void *left, const void *right)
{
    const struct job *a = left;
    const struct job *b = right;

    if (a->arrival != b->arrival) {
        return a->arrival < b->arrival ? -1 : 1;
    }
    return (a->serial > b->serial) - (a->serial < b->serial);
}

void workload_sort(struct workload *workload)
{
    if (workload->count > 0) {
        qsort(workload->jobs, workload->count, sizeof *workload->jobs, by_arrival);
    }
}

bool workload_has_ends(const struct workload *workload)
{
    for (size_t i = 0; i < workload->count; i++) {
        if (isfinite(workload->jobs[i].end)) {
            return true;
        }
    }
    return false;
}

double workload_most_gpus(const struct workload *workload)
{
    double most = 0;

    for (size_t i = 0; i < workload->count; i++) {
        most = fmax(most, workload->jobs[i].gpus);
    }
    return most;
}

void workload_free(struct workload *workload)
{
    for (size_t i = 0; i < workload->count; i++) {
        pod_release(workload->jobs[i].pod);
        free((void *)workload->jobs[i].request.claims);
    }
    free(workload->jobs);
    *workload = (struct workload){.cluster = workload->cluster};
}

static int by_age(const void *left, const void *right)
{
    const struct pod *a = (*(const struct pod_info *const *)left)->pod;
    const struct pod *b = (*(const struct pod_info *const *)right)->pod;

    if (a->created != b->created) {
        return a->created < b->created ? -1 : 1;
    }
    int order = strcmp(a->namespace_name, b->namespace_name);
    return order != 0 ? order : strcmp(a->name, b->name);
}

bool workload_adopt(struct workload *workload, struct error *error)
{
    struct pod_list pods = snapshot_pods(workload->cluster);
    bool added = true;

    qsort((void *)pods.items, pods.count, sizeof(void *), by_age);
    FOR_EACH_POD(info, pods) {
        /* A terminating pod's replacement is there already. */
        if (added && !pod_is_daemon(info->pod) && !info->pod->terminating) {
            added = workload_add(workload, info->pod, 0, INFINITY, error);
        }
    }
    pod_list_free(&pods);
    return added;
}

static const struct pod *draw(const struct workload *source, struct random *random)
{
    return source->jobs[random_below(random, source->count)].pod;
}

bool workload_draw_fill(struct workload *workload, const struct workload *source, double gpus,
                        uint64_t seed, struct error *error)
{
    struct random random = random_from(seed, STREAM_WORKLOAD);
    const double rounding = 1e-6; /* seven sevenths of a card make one */

    while (workload->gpus < gpus - rounding) {
        if (!workload_add(workload, draw(source, &random), 0, INFINITY, error)) {
            return false;
        }
    }
    return true;
}

bool workload_draw_churn(struct workload *workload, const struct workload *source, double gpus,
                         uint64_t seed, struct error *error)
{
    struct random random = random_from(seed, STREAM_WORKLOAD);

    /* Little's law: pods present = lifetime / gap between arrivals. */
    double pods_present = gpus * (double)source->count / source->gpus;
    double gap = CHURN_LIFETIME_SECONDS / pods_present;
    double now = random_exponential(&random, gap);

    while (now < 2 * CHURN_WARM_UP_SECONDS) {
        double end = now + random_exponential(&random, CHURN_LIFETIME_SECONDS);

        if (!workload_add(workload, draw(source, &random), now, end, error)) {
            return false;
        }
        now += random_exponential(&random, gap);
    }
    return true;
}

static int by_shape(const void *left, const void *right)
{
    return shape_compare(&((const struct weighted_shape *)left)->shape,
                         &((const struct weighted_shape *)right)->shape);
}

static size_t count_distinct(const struct weighted_shape *sorted, size_t count)
{
    size_t distinct = 0;

    for (size_t i = 0; i < count; i++) {
        distinct += i == 0 || by_shape(&sorted[i - 1], &sorted[i]) != 0;
    }
    return distinct;
}

/* Merges equal neighbours. Where shapes are too many, evenly spaced pods stand for them all. */
static size_t merge_shapes(struct weighted_shape *sorted, size_t count)
{
    size_t stride = count_distinct(sorted, count) > MAX_SHAPES ? count / MAX_SHAPES + 1 : 1;
    size_t kept = 0;

    for (size_t i = stride / 2; i < count; i += stride) {
        if (kept > 0 && by_shape(&sorted[kept - 1], &sorted[i]) == 0) {
            sorted[kept - 1].weight += sorted[i].weight;
        } else {
            sorted[kept++] = sorted[i];
        }
    }
    return kept;
}

static bool is_sizable(const struct config *config, const struct pod *pod)
{
    const struct pod_request request = pod_request_of(&config->settings, pod);

    return config->admission.right_size && may_right_size(pod, &request);
}

/* Of all GPU pods if `sizer` is NULL. */
static struct weighted_shapes list_shapes(const struct workload *workload,
                                          const struct config *sizer)
{
    struct weighted_shape *items = NEW(struct weighted_shape, workload->count);
    size_t count = 0;

    for (size_t i = 0; i < workload->count; i++) {
        const struct job *job = &workload->jobs[i];

        if (job->request.gpu_count > 0 && (!sizer || is_sizable(sizer, job->pod))) {
            items[count++] = (struct weighted_shape){shape_of(&job->request), job->gpus};
        }
    }
    qsort(items, count, sizeof *items, by_shape);
    return (struct weighted_shapes){items, merge_shapes(items, count)};
}

struct weighted_shapes workload_shapes(const struct workload *workload)
{
    return list_shapes(workload, NULL);
}

struct weighted_shapes workload_sizable_shapes(const struct workload *workload,
                                               const struct config *config)
{
    return list_shapes(workload, config);
}
