/* Which figures are a pod's own, and what they say of its workload. No pod gets the figure of a
 * device that it shares. */
#include <math.h>

#include "policy/gpu/measured.h"
#include "policy/model/memory.h"
#include "reading.h"

enum {
    REMEMBERED_SECONDS = 24 * 3600, /* for a workload's need */
};

static size_t count_holders(const struct reading *reading, const struct node_info *node,
                            uint64_t devices)
{
    size_t count = 0;

    FOR_EACH_NAMED_POD(pod, reading, node)
    {
        count += (pod->devices & devices) != 0;
    }
    return count;
}

static int64_t age_of(const struct reading *reading, const struct named_pod *pod)
{
    const int64_t now = reading->result->taken_at;

    return now - min64(pod->info->pod->started, now);
}

/* An exporter that cannot see a pod's processes gives it 0 for everything. */
static bool has_split_series(const struct reading *reading, const struct named_pod *pod)
{
    const struct device_notes *notes = reading->notes[pod->node->position];

    return pod->devices && pod->memory > 0 && is_split(&notes[__builtin_ctzll(pod->devices)]);
}

static bool is_alone(const struct reading *reading, const struct named_pod *pod,
                     const struct pool *pool)
{
    const struct measured_node *measured = &reading->result->nodes[pod->node->position];

    return count_holders(reading, pod->node, pod->devices) == 1 &&
           (!pool_is_shared(pool) || ((measured->traced_pools & BIT(pool - pod->node->pools)) &&
                                      !may_show_departed_pod(reading, pod->node)));
}

/* The worst of the devices that the pod may be on, or for its busy time their mean. */
struct device_summary {
    struct gpu_use use;
    int64_t memory;
    int64_t recent_peak;
    bool had_other_pods;
};

static struct device_summary summarize(const struct reading *reading, const struct named_pod *pod,
                                       const struct pool *pool)
{
    const struct measured_node *measured = &reading->result->nodes[pod->node->position];
    struct device_summary all = {
        {NOT_MEASURED, 0, NOT_MEASURED, INT32_MAX, INT32_MAX, .is_idle = true},
        .memory = NOT_MEASURED,
        .recent_peak = NOT_MEASURED};
    const int64_t wanted = min64(pod->info->request->gpus->units, pool->devices);
    const bool is_traced = __builtin_popcountll(pod->devices) >= wanted;
    int32_t count = 0;

    for (size_t i = 0; i < measured->device_count; i++) {
        const struct measured_device *device = &measured->devices[i];

        if (is_traced ? !(pod->devices & device_bit(i)) : device->pool != pool - pod->node->pools) {
            continue;
        }
        count++;
        all.use.peak_memory = max64(all.use.peak_memory, device->use.peak_memory);
        all.use.busy = all.use.busy < 0 || device->use.busy < 0 ? NOT_MEASURED
                                                                : all.use.busy + device->use.busy;
        all.use.peak_busy = fmaxf(all.use.peak_busy, device->use.peak_busy);
        all.use.idle_seconds = (int32_t)min64(all.use.idle_seconds, device->use.idle_seconds);
        all.use.sampled_seconds =
            (int32_t)min64(all.use.sampled_seconds, device->use.sampled_seconds);
        all.use.is_idle &= device->use.is_idle;
        all.memory = max64(all.memory, device->memory);
        all.recent_peak = max64(all.recent_peak, device->recent_peak);
        all.had_other_pods |= reading->notes[pod->node->position][i].had_other_pods;
    }
    if (count == 0 || count < (is_traced ? wanted : pool->devices)) {
        return (struct device_summary){UNKNOWN_USE, NOT_MEASURED, NOT_MEASURED, false};
    }
    all.use.busy = all.use.busy < 0 ? NOT_MEASURED : all.use.busy / (float)count;
    return all;
}

/* From the series that name it. Without any, a device that was the pod's throughout will do. */
static struct gpu_use own_use(const struct reading *reading, const struct named_pod *pod,
                              const struct device_summary *devices, bool was_there_throughout)
{
    struct gpu_use use = pod->use;

    use.busy = pod->busy_series > 0 ? use.busy / (float)pod->busy_series : NOT_MEASURED;
    use.sampled_seconds = (int32_t)min64(use.sampled_seconds, reading->result->period);
    if (use.busy < 0 && was_there_throughout) {
        use.busy = devices->use.busy;
        use.peak_busy = devices->use.peak_busy;
        use.sampled_seconds = devices->use.sampled_seconds;
    }
    if (use.peak_memory < 0) {
        use.peak_memory = was_there_throughout ? devices->use.peak_memory : devices->memory;
    }
    use.peak_memory = devices->memory < 0 ? NOT_MEASURED : max64(use.peak_memory, pod->memory);
    return use;
}

/* UNKNOWN_USE if its devices' figures may be other pods' too. */
static struct gpu_use attributed_use(const struct reading *reading, const struct named_pod *pod,
                                     const struct pool *pool, const struct device_summary *devices)
{
    const bool is_shared = pool_is_shared(pool);
    struct gpu_use use = UNKNOWN_USE;

    if (has_split_series(reading, pod)) {
        return own_use(reading, pod, devices, false);
    }
    if (!is_alone(reading, pod, pool)) {
        return use;
    }
    if (!is_shared || !devices->had_other_pods) {
        use = own_use(reading, pod, devices, age_of(reading, pod) >= reading->result->period);
    }
    if (is_shared && !reading->is_history) {
        use.peak_memory = devices->recent_peak;
    }
    return use;
}

/* If nothing ran on a device, then no pod on it ran anything. */
static void attribute_idle(const struct reading *reading, const struct named_pod *pod,
                           const struct gpu_use *devices, struct measured_pod *measured)
{
    const bool is_split_out = has_split_series(reading, pod);
    const bool is_idle_itself = is_split_out && pod->use.is_idle && !reading->is_partial;
    const int64_t age = age_of(reading, pod);
    struct gpu_use *use = &measured->use;
    int64_t seconds = devices->idle_seconds;

    if (is_split_out && use->sampled_seconds >= 0) {
        seconds = min64(use->sampled_seconds, pod->since_busy < 0 ? INT32_MAX : pod->since_busy);
    } else if (measured->attribution != USE_OWN && seconds == 0) {
        seconds = NOT_MEASURED;
    }
    use->idle_seconds = (int32_t)min64(seconds, age);
    use->is_idle = age >= IDLE_SECONDS && (devices->is_idle || is_idle_itself);
}

static struct measured_pod measure_pod(const struct reading *reading, const struct named_pod *pod,
                                       const struct pool *pool)
{
    const struct device_summary devices = summarize(reading, pod, pool);
    const bool has_figures = devices.memory >= 0 || devices.use.busy >= 0;
    struct measured_pod measured = {.devices = pod->devices,
                                    .use = attributed_use(reading, pod, pool, &devices)};

    if (measured.use.peak_memory >= 0 || measured.use.busy >= 0) {
        measured.attribution = USE_OWN;
    } else if (has_figures && (pool_is_shared(pool) || pod->devices)) {
        measured.attribution = USE_NOT_SPLIT;
    }
    attribute_idle(reading, pod, &devices.use, &measured);
    return measured;
}

void attribute_to_pods(struct reading *reading, const struct node_info *node)
{
    struct measured_node *measured = &reading->result->nodes[node->position];
    const size_t *first = &reading->first_pods[node->position];

    measured->pods = NEW(struct measured_pod, first[1] - first[0]);
    FOR_EACH_NAMED_POD(pod, reading, node)
    {
        const struct pool *pool = pool_of_named(pod);
        struct measured_pod *result = &measured->pods[measured->pod_count++];

        if (reading->keeps_idle && has_split_series(reading, pod)) {
            const struct measured_pod *earlier =
                measured_pod_of(reading->previous, node, pod->info->pod);

            pod->use.is_idle = earlier && earlier->use.is_idle;
        }
        *result =
            pool ? measure_pod(reading, pod, pool) : (struct measured_pod){.use = UNKNOWN_USE};
        result->id = measured_pod_id(pod->info->pod);
    }
}

/* One pod's evidence about its workload. */
struct evidence {
    struct measured_workload workload;
    int64_t device_memory; /* of the device that it runs on; INT64_MAX if that is unknown */
};

static int compare_evidence(const void *left, const void *right)
{
    const struct measured_workload *a = left;
    const struct measured_workload *b = right;

    if (a->id != b->id) {
        return a->id < b->id ? -1 : 1;
    }
    return (a->measured_at < b->measured_at) - (a->measured_at > b->measured_at);
}

static size_t list_evidence(const struct reading *reading, struct evidence *list)
{
    const struct measurements *result = reading->result;
    size_t count = 0;

    for (size_t i = 0; i < reading->pod_names.count; i++) {
        const struct named_pod *pod = &reading->pods[i];
        const struct measured_pod *measured = measured_pod_of(result, pod->node, pod->info->pod);

        if (measured && measured->use.peak_memory > 0 && pod->info->request->workload != 0) {
            const int64_t device_memory = pool_usable_memory(pool_of_named(pod));
            const bool runs = pod->memory != 0 && device_memory > 0;

            list[count++] = (struct evidence){
                {pod->info->request->workload, measured->use.peak_memory, result->taken_at,
                 .may_grow = is_too_new_to_show(result, pod->node, pod->info)},
                runs ? device_memory : INT64_MAX};
        }
    }
    /* A workload may be between two pods, or all of them may share their devices by now. */
    for (size_t i = 0; reading->previous && i < reading->previous->workload_count; i++) {
        const struct measured_workload *earlier = &reading->previous->workloads[i];

        if (earlier->measured_at > result->taken_at - REMEMBERED_SECONDS) {
            list[count++] = (struct evidence){*earlier, INT64_MAX};
        }
    }
    return count;
}

/* A server may take most of whatever card it gets. So a device on which one of its pods runs is
 * large enough, whatever the others use of larger ones. */
static struct measured_workload merge(const struct evidence *first, const struct evidence *end)
{
    struct measured_workload workload = first->workload;
    int64_t smallest_device = INT64_MAX;

    for (const struct evidence *each = first; each < end; each++) {
        if (each->workload.measured_at == workload.measured_at || workload.may_grow) {
            workload.memory = max64(workload.memory, each->workload.memory);
            smallest_device = min64(smallest_device, each->device_memory);
        }
        workload.may_grow &=
            each->workload.may_grow || each->workload.measured_at != workload.measured_at;
    }
    workload.memory = min64(workload.memory, smallest_device);
    return workload;
}

void measure_workloads(struct reading *reading)
{
    struct measurements *result = reading->result;
    struct evidence *list =
        NEW(struct evidence,
            reading->pod_names.count + (reading->previous ? reading->previous->workload_count : 0));
    const size_t count = list_evidence(reading, list);
    size_t workloads = 0;

    qsort(list, count, sizeof *list, compare_evidence);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && list[end].workload.id == list[first].workload.id) {
            end++;
        }
        list[workloads++].workload = merge(&list[first], &list[end]);
    }
    result->workloads = NEW(struct measured_workload, workloads);
    for (; result->workload_count < workloads; result->workload_count++) {
        result->workloads[result->workload_count] = list[result->workload_count].workload;
    }
    free(list);
}

/* A model server may load for many minutes before it takes its memory. */
void add_up_needs(struct reading *reading, const struct node_info *node)
{
    struct measured_node *measured = &reading->result->nodes[node->position];

    FOR_EACH_NAMED_POD(pod, reading, node)
    {
        if (pod->devices && !is_too_new_to_show(reading->result, node, pod->info)) {
            struct measured_device *device = &measured->devices[__builtin_ctzll(pod->devices)];

            device->needs = saturating_add(
                device->needs, memory_need_of(reading->result, pod->info->request).bytes);
        }
    }
}
