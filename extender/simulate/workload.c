#include "simulate/workload.h"

#include <stdio.h>

#include "cache/right_size.h"
#include "decode/decode.h"
#include "policy/gpu/mig.h"
#include "random.h"

enum {
    FIRST_CAPACITY = 64,

    /* Bounds the work of FGD and of counting stranded GPUs. */
    MAX_SHAPES = 512,
};

bool pod_belongs_to_node(const struct pod *pod)
{
    return same_text(pod->owner_kind, "DaemonSet") || same_text(pod->owner_kind, "Node");
}

double request_gpus(const struct store *cluster, const char *resource, int32_t units)
{
    struct mig_profile profile;

    if (!mig_resource_parse(resource, &profile)) {
        return units;
    }
    /* Cards of different models can offer one profile. The least share depends on no order. */
    double share = INFINITY;
    STORE_FOR_EACH_NODE(entry, cluster) {
        const struct pool *pool = node_pool(&entry->node, resource);

        if (pool && pool->unit_share > 0) {
            share = fmin(share, pool->unit_share);
        }
    }
    if (isinf(share)) {
        share = (double)profile.compute_slices / mig_card_slices(NULL, &profile);
    }
    return units * share;
}

static bool make_room(struct workload *workload)
{
    if (workload->count < workload->capacity) {
        return true;
    }
    size_t capacity = workload->capacity ? 2 * workload->capacity : FIRST_CAPACITY;
    struct job *jobs = reallocarray(workload->jobs, capacity, sizeof *jobs);
    if (jobs) {
        workload->jobs = jobs;
        workload->capacity = capacity;
    }
    return jobs != NULL;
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
    job.pod = make_room(workload) ? pod_replicate(pod, uid) : NULL;
    if (!job.pod) {
        return FAIL(error, "out of memory");
    }
    job.request = pod_request_of(&workload->cluster->config->settings, job.pod);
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

void workload_free(struct workload *workload)
{
    for (size_t i = 0; i < workload->count; i++) {
        pod_release(workload->jobs[i].pod);
    }
    free(workload->jobs);
    *workload = (struct workload){.cluster = workload->cluster};
}

static int by_age(const void *left, const void *right)
{
    const struct pod *a = ((const struct job *)left)->pod;
    const struct pod *b = ((const struct job *)right)->pod;

    if (a->created != b->created) {
        return a->created < b->created ? -1 : 1;
    }
    int order = strcmp(a->namespace_name, b->namespace_name);
    return order != 0 ? order : strcmp(a->name, b->name);
}

bool workload_adopt(struct workload *workload, struct error *error)
{
    struct job *originals = calloc(HASH_COUNT(workload->cluster->pods) + 1, sizeof *originals);
    size_t count = 0;
    bool added = true;

    if (!originals) {
        return FAIL(error, "out of memory");
    }
    STORE_FOR_EACH_POD(entry, workload->cluster) {
        /* A terminating pod's replacement is there already. */
        if (!pod_belongs_to_node(entry->pod) && !entry->pod->terminating) {
            originals[count++].pod = entry->pod;
        }
    }
    qsort(originals, count, sizeof *originals, by_age);
    for (size_t i = 0; added && i < count; i++) {
        added = workload_add(workload, originals[i].pod, 0, INFINITY, error);
    }
    free(originals);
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
static bool list_shapes(const struct workload *workload, const struct config *sizer,
                        struct weighted_shapes *shapes)
{
    struct weighted_shape *items = calloc(workload->count + 1, sizeof *items);
    size_t count = 0;

    if (!items) {
        return false;
    }
    for (size_t i = 0; i < workload->count; i++) {
        const struct job *job = &workload->jobs[i];

        if (job->request.gpu_count > 0 && (!sizer || is_sizable(sizer, job->pod))) {
            items[count++] = (struct weighted_shape){shape_of(&job->request), job->gpus};
        }
    }
    qsort(items, count, sizeof *items, by_shape);
    *shapes = (struct weighted_shapes){items, merge_shapes(items, count)};
    return true;
}

bool workload_shapes(const struct workload *workload, struct weighted_shapes *shapes)
{
    return list_shapes(workload, NULL, shapes);
}

bool workload_sizable_shapes(const struct workload *workload, const struct config *config,
                             struct weighted_shapes *shapes)
{
    return list_shapes(workload, config, shapes);
}
