#include "policy/plan/right_size.h"

#include <math.h>

#include "forecast.h"
#include "policy/gpu/mig.h"
#include "policy/gpu/read.h"
#include "policy/model/kueue.h"
#include "policy/model/memory.h"

enum {
    /* Far more than NVIDIA has profiles, shared or not. */
    MAX_OPTIONS = 128,
};

/* Closer than this, two costs differ only by rounding. */
static const double cost_resolution = 1e-6;

/* One resource name that the pod could ask for. */
struct option {
    const char *resource;
    int64_t holders;       /* pods now on the pools that suit it; at least 1 for each pool */
    int64_t victims;       /* those of them that the pod outranks, and so may preempt */
    double cost;           /* INFINITY if there is no room */
    int64_t device_memory; /* where it has room */
};

struct options {
    struct option items[MAX_OPTIONS];
    size_t count;
};

static const char *const reasons[SIZING_REASON_COUNT] = {
    [SIZING_CHEAPEST] = "the cheapest resource that suits the pod and has room",
    [SIZING_FREES_UP] = "no resource that suits the pod has room, and this one is the "
                        "most likely to free up",
    [SIZING_CONFIRMED] = "chosen earlier, and it still suits the pod",
    [SIZING_NOT_ASKED] = "the pod has not opted in",
    [SIZING_FAULTY_POD] = "the pod's annotations are not valid",
    [SIZING_OTHER_RESOURCES] = "the pod must ask for exactly one NVIDIA resource, and no other "
                               "GPU or resource claim",
    [SIZING_MULTI_GPU] = "a container asks for several GPUs",
    [SIZING_NO_STATED_NEED] = "the pod's size is unknown; "
                              "set " ANNOTATION_GPU_MEMORY,
    [SIZING_HAS_NODE] = "the pod names its node",
    [SIZING_UNDER_KUEUE] = "Kueue picks the pod's flavor and counts its quota by that name",
    [SIZING_NO_POOL] = "no node has a GPU that suits the pod",
    [SIZING_TOO_MANY_WAITING] = "too many pods are waiting to tell what will be free",
};

const char *sizing_text(enum sizing_reason reason)
{
    return reasons[reason];
}

int64_t memory_in_name(const struct pod *pod, const char *resource)
{
    struct mig_profile profile;

    return !labels_get(&pod->annotations, ANNOTATION_ADMISSION_ID) &&
                   mig_resource_parse(resource, &profile)
               ? profile.gigabytes * GIBIBYTE
               : 0;
}

/* The name of a slice promises memory, and only the pod itself can settle for less: a rule's
 * default is for pods of all sizes. A name that an earlier pass chose promises nothing. */
static bool states_its_need(const struct pod *pod, const struct pod_request *request)
{
    const char *original = labels_get(&pod->annotations, ANNOTATION_ORIGINAL_REQUEST);
    const char *name = original ? original : request->gpus[0].resource;
    struct mig_profile profile;

    if (!text_starts_with(name, NVIDIA_MIG_PREFIX)) {
        return request->wants_part || request->accept == MODE_BIT(MODE_WHOLE);
    }
    return labels_get(&pod->annotations, ANNOTATION_GPU_MEMORY) ||
           (mig_profile_parse(name + strlen(NVIDIA_MIG_PREFIX), &profile) &&
            request->gpu_memory >= profile.gigabytes * GIBIBYTE);
}

/* SIZING_CHEAPEST if nothing about the pod itself stands in the way. */
static enum sizing_reason obstacle_in(const struct pod *pod, const struct pod_request *request)
{
    if (!request->right_size) {
        return SIZING_NOT_ASKED;
    }
    if (request->fault != REFUSAL_NONE) {
        return SIZING_FAULTY_POD;
    }
    if (request->gpu_count != 1 || pod->resource_claim_count > 0 ||
        !is_nvidia_resource(request->gpus[0].resource)) {
        return SIZING_OTHER_RESOURCES;
    }
    if (request->gpus[0].container_units > 1) {
        return SIZING_MULTI_GPU;
    }
    if (!states_its_need(pod, request)) {
        return SIZING_NO_STATED_NEED;
    }
    if (pod_is_under_kueue(pod)) {
        return SIZING_UNDER_KUEUE;
    }
    return pod->node_name ? SIZING_HAS_NODE : SIZING_CHEAPEST;
}

bool may_right_size(const struct pod *pod, const struct pod_request *request)
{
    return sizing_is_choice(obstacle_in(pod, request));
}

static struct option *find_option(struct options *options, const char *resource)
{
    for (size_t i = 0; i < options->count; i++) {
        if (same_text(options->items[i].resource, resource)) {
            return &options->items[i];
        }
    }
    return NULL;
}

static int64_t count_victims(const struct node_info *node, const struct pool *pool,
                             int32_t priority)
{
    int64_t victims = 0;

    FOR_EACH_POD(info, node_gpu_pods(node)) {
        victims +=
            info->request->priority < priority && gpu_request_for(info->request, pool->resource);
    }
    return victims;
}

static void add_pool(struct options *options, const struct pool *pool, int64_t victims)
{
    struct option *option = find_option(options, pool->resource);

    if (!option && options->count < MAX_OPTIONS) {
        option = &options->items[options->count++];
        *option = (struct option){.resource = pool->resource, .cost = INFINITY};
    }
    if (option) {
        option->holders += max64(pool->pods, 1);
        option->victims += victims;
    }
}

static bool is_not_daemon(const struct pod_info *info, const void *context)
{
    (void)context;
    return !info->request->is_daemon;
}

/* Other pods' leaving will not give the node the pod's volumes or its other devices. */
static bool could_ever_fit(struct fit *fit, const struct node_info *node)
{
    const unsigned lasting = BIT(OBSTACLE_EPHEMERAL_STORAGE) | BIT(OBSTACLE_OTHER_RESOURCE) |
                             BIT(OBSTACLE_HOST_PORT) | BIT(OBSTACLE_VOLUME) |
                             BIT(OBSTACLE_POD_AFFINITY);

    if (!(fit_check(fit, node).obstacles & lasting)) {
        return true;
    }
    struct node_info *empty = node_copy(node);

    node_remove_pods(empty, is_not_daemon, NULL);
    bool could = !(fit_check(fit, empty).obstacles & lasting);
    node_free(empty);
    return could;
}

/* The names of the pools that could hold the pod if they were empty. */
static void list_options(const struct snapshot *snapshot, const struct pod_info *info,
                         struct options *options)
{
    const struct pod_request *request = info->request;
    struct fit fit = fit_begin(snapshot, info);
    struct shape shape = shape_of(request);

    /* Each container asks for one, so a shared pool may serve them too. */
    shape.units = 1;
    fit.skips_refusals = true;
    FOR_EACH_NODE(node, snapshot) {
        for (size_t i = 0; node->refusal == REFUSAL_NONE && i < node->pool_count; i++) {
            const struct pool *pool = &node->pools[i];

            shape.resource = pool->resource;
            if (request->gpus[0].units <= pool->allocatable && shape_suits_node(&shape, node) &&
                is_nvidia_resource(pool->resource) && could_ever_fit(&fit, node)) {
                add_pool(options, pool, count_victims(node, pool, request->priority));
            }
        }
    }
    fit_end(&fit);
}

/* The whole ranking finds the node. But fragmentation is priced within each resource name, so it
 * cannot compare two: it would spend a whole card to keep a node of small slices empty. */
static void price(struct forecast *forecast, const struct pod_info *info, struct option *option)
{
    const struct snapshot *snapshot = &forecast->overlay.snapshot;
    struct pod_request request = *info->request;
    struct pod pod = *info->pod;

    pod.requests = NEW(struct resource_request, pod.request_count);
    for (size_t i = 0; i < pod.request_count; i++) {
        pod.requests[i] = info->pod->requests[i];
        if (same_text(pod.requests[i].resource, request.gpus[0].resource)) {
            pod.requests[i].resource = option->resource;
        }
    }
    request.gpus[0].resource = option->resource;

    const struct node_info *node =
        scheduler_choose(&forecast->scheduler, &(struct pod_info){&request, .pod = &pod});
    if (node) {
        struct cost cost = cost_of(snapshot, node, &request);

        option->cost = cost.total - cost.terms[TERM_FRAGMENTATION];
        option->device_memory = node_pool(node, option->resource)->device_memory;
    }
    free(pod.requests);
}

/* Among equals the smaller device wins, and then the name, so that nvidia.com/gpu comes first. */
static bool is_cheaper(const struct option *a, const struct option *b)
{
    if (fabs(a->cost - b->cost) > cost_resolution) {
        return a->cost < b->cost;
    }
    if (a->device_memory != b->device_memory) {
        return a->device_memory < b->device_memory;
    }
    return strcmp(a->resource, b->resource) < 0;
}

static const struct option *cheapest(const struct options *options)
{
    const struct option *best = NULL;

    for (size_t i = 0; i < options->count; i++) {
        const struct option *option = &options->items[i];

        if (!isinf(option->cost) && (!best || is_cheaper(option, best))) {
            best = option;
        }
    }
    return best;
}

/* In lifetimes of a pod, if all are alike: for the pod and each that is ahead of it in the queue,
 * one holder must end or be preempted. */
static double expected_wait(const struct forecast *forecast, const struct option *option,
                            int32_t priority)
{
    int64_t queued = 1;

    FOR_EACH_POD(info, forecast->unplaced) {
        const struct pod_request *other = info->request;

        queued += other->priority >= priority && gpu_request_for(other, option->resource);
    }
    return (double)max64(queued - option->victims, 0) / (double)option->holders;
}

static const struct option *soonest_free(const struct forecast *forecast,
                                         const struct options *options, int32_t priority)
{
    const struct option *best = NULL;
    double shortest = INFINITY;

    for (size_t i = 0; i < options->count; i++) {
        const struct option *option = &options->items[i];
        double wait = expected_wait(forecast, option, priority);

        if (!best || wait < shortest ||
            (wait == shortest && strcmp(option->resource, best->resource) < 0)) {
            best = option;
            shortest = wait;
        }
    }
    return best;
}

/* If that would leave none, all stay, and it returns false. The API server then refuses the pod and
 * names the quota, and its controller tries again. */
static bool drop_options(struct options *options, const struct names *over_quota)
{
    size_t kept = 0;

    for (size_t i = 0; i < options->count; i++) {
        if (!names_contain(over_quota, options->items[i].resource)) {
            options->items[kept++] = options->items[i];
        }
    }
    options->count = kept > 0 ? kept : options->count;
    return kept > 0;
}

static struct sizing choose(struct forecast *forecast, const struct pod_info *info,
                            const struct names *over_quota)
{
    const struct pod *pod = info->pod;
    const struct pod_request *request = info->request;
    const char *own_name = request->gpus[0].resource;
    struct options options = {0};

    list_options(&forecast->overlay.snapshot, info, &options);
    const bool is_over_quota = !drop_options(&options, over_quota);
    for (size_t i = 0; i < options.count; i++) {
        price(forecast, info, &options.items[i]);
    }
    const struct option *best = cheapest(&options);
    const struct option *own = find_option(&options, own_name);

    /* A second pass changes the name only to get room that the first choice lacks. */
    if (own && labels_get(&pod->annotations, ANNOTATION_ADMISSION_ID) &&
        (!best || !isinf(own->cost))) {
        return (struct sizing){own_name, SIZING_CONFIRMED, is_over_quota};
    }
    if (best) {
        return (struct sizing){best->resource, SIZING_CHEAPEST, is_over_quota};
    }
    best = soonest_free(forecast, &options, request->priority);
    return best ? (struct sizing){best->resource, SIZING_FREES_UP, is_over_quota}
                : (struct sizing){own_name, .reason = SIZING_NO_POOL};
}

struct sizing right_size_within(const struct snapshot *snapshot, const struct pod *pod,
                                const struct names *over_quota)
{
    const struct pod_request request = pod_request_of(snapshot->settings, pod);
    struct sizing sizing = {request.gpus[0].resource, .reason = obstacle_in(pod, &request)};
    struct forecast forecast;

    if (!sizing_is_choice(sizing.reason)) {
        return sizing;
    }
    forecast_init(&forecast, snapshot, pod);
    if (forecast.gave_up) {
        sizing.reason = SIZING_TOO_MANY_WAITING;
    } else {
        sizing = choose(&forecast, &(struct pod_info){&request, .pod = pod}, over_quota);
    }
    forecast_free(&forecast);
    return sizing;
}
