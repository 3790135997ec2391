#include "policy/gpu/measured.h"

static const double nearly_all = 0.9;

struct memory_need memory_need_of(const struct measurements *measurements,
                                  const struct pod_request *request)
{
    if (request->gpu_memory > 0) {
        return (struct memory_need){request->gpu_memory, NEED_STATED};
    }
    const struct measured_workload *workload =
        measured_workload_of(measurements, request->workload);

    if (!workload) {
        return (struct memory_need){0, NEED_UNKNOWN};
    }
    return (struct memory_need){workload->memory,
                                workload->may_grow ? NEED_STILL_GROWING : NEED_MEASURED};
}

static int64_t need_or_guess(struct memory_need need, int64_t guess)
{
    const bool is_sure = need.source == NEED_STATED || need.source == NEED_MEASURED;

    return is_sure ? need.bytes : max64(need.bytes, guess);
}

static int64_t free_memory(const struct device_pressure *device)
{
    return max64(device->capacity - device->memory, 0);
}

/* The distributed policy gives out a device with the fewest replicas in use. Any other may give
 * out any that has one left. */
static int32_t turn_of(const struct device_pressure *device, const struct pool *pool)
{
    return pool_allocation(pool) == ALLOCATION_DISTRIBUTED ? device->units
                                                           : device->units >= pool->replicas;
}

size_t pick_device(const struct device_pressure *devices, size_t count, const struct pool *pool)
{
    size_t best = 0;

    for (size_t i = 1; i < count; i++) {
        const int32_t later = turn_of(&devices[i], pool) - turn_of(&devices[best], pool);
        const int64_t fuller = (devices[best].capacity - devices[best].memory) -
                               (devices[i].capacity - devices[i].memory);

        if (later < 0 || (later == 0 && fuller > 0)) {
            best = i;
        }
    }
    return best;
}

static size_t list_devices(const struct measured_node *measured, size_t pool,
                           struct device_pressure *devices)
{
    size_t count = 0;

    for (size_t i = 0; i < measured->device_count; i++) {
        const struct measured_device *device = &measured->devices[i];

        if (device->pool == pool && device->memory >= 0) {
            devices[count++] = (struct device_pressure){
                max64(device->recent_peak, device->needs), device->capacity,
                device->use.busy > 0 ? device->use.busy : 0, device->units, device->card};
        }
    }
    return count;
}

/* A pod of unknown need is guessed to take half of what is free. So a burst spreads, and yet no
 * guess makes a device look fuller than one that is seen to be full. */
static void add_new_pods(const struct measurements *measurements, const struct node_info *node,
                         const struct pool *pool, const struct pod_request *left_out,
                         struct device_pressure *devices, size_t count)
{
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        if (info->request != left_out && gpu_request_for(info->request, pool->resource) &&
            is_too_new_to_show(measurements, node, info)) {
            struct device_pressure *device = &devices[pick_device(devices, count, pool)];
            const struct memory_need need = memory_need_of(measurements, info->request);

            device->memory =
                saturating_add(device->memory, need_or_guess(need, free_memory(device) / 2));
            device->units = (int16_t)min64(device->units + 1, INT16_MAX);
        }
    }
}

bool next_device_of(const struct measurements *measurements, const struct node_info *node,
                    const struct pool *pool, const struct pod_request *request,
                    struct device_pressure *device)
{
    const struct measured_node *measured = measured_node_of(measurements, node);
    const size_t index = (size_t)(pool - node->pools);
    struct device_pressure devices[MAX_MEASURED_DEVICES];

    if (!measured || measured->complete_pools[index] != pool->devices) {
        return false;
    }
    const size_t count = list_devices(measured, index, devices);

    if (count == 0) {
        return false;
    }
    if (node->last_gpu_start > measurements->taken_at - SECONDS_TO_SHOW) {
        add_new_pods(measurements, node, pool, request, devices, count);
    }
    *device = devices[pick_device(devices, count, pool)];
    return true;
}

/* The kubelet gives out no device that a pod holds alone, or that the plugin calls unhealthy. */
static const struct measured_device *find_suspect(const struct measurements *measurements,
                                                  const struct node_info *node,
                                                  const struct pool *pool)
{
    const struct measured_node *measured = measured_node_of(measurements, node);
    int32_t unhealthy = pool_is_shared(pool) ? 0 : pool->capacity - pool->allocatable;

    for (size_t i = 0; measured && measured->has_suspects && i < measured->device_count; i++) {
        const struct measured_device *device = &measured->devices[i];
        const bool is_on_offer =
            device->pool == pool - node->pools && (pool_is_shared(pool) || device->units == 0);

        if (is_on_offer && (device->is_taken || (device->fault != 0 && unhealthy-- <= 0))) {
            return device;
        }
    }
    return NULL;
}

struct measured_fit measured_fit_on(const struct measurements *measurements,
                                    const struct node_info *node, const struct pod_request *request,
                                    struct memory_need need)
{
    const struct gpu_request *gpu = request->gpus;
    const struct pool *pool = measurements ? node_pool(node, gpu->resource) : NULL;
    struct measured_fit fit = {need.bytes, .available = NOT_MEASURED};

    if (!pool) {
        return fit;
    }
    const enum gpu_mode mode = pool_mode_for(pool, gpu);

    fit.suspect = measurements->suspect_nodes > 0 ? find_suspect(measurements, node, pool) : NULL;
    fit.is_shared_and_measured =
        mode_is_shared(mode) && next_device_of(measurements, node, pool, request, &fit.device);

    /* MPS keeps each replica's share for it. A stated need has been through the filter. */
    if (fit.is_shared_and_measured && mode == MODE_TIME_SLICED) {
        fit.need = need_or_guess(need, fit.device.capacity / pool->replicas);
        fit.available = free_memory(&fit.device);
    } else if (need.source != NEED_STATED && pool->device_memory > 0) {
        fit.available = pool_usable_memory(pool);
    }
    return fit;
}

/* A full card weighs as three neighbours. Each real one adds 1 if the card is always busy, and a
 * fifth if it is idle, as it may wake. */
double measured_neighbours(const struct device_pressure *device, int64_t neighbours)
{
    const double full_card = 3;
    const double idle_pod = 0.2;

    return full_card * (double)device->memory / (double)device->capacity +
           (double)neighbours * (idle_pod + (1 - idle_pod) * device->busy);
}

bool may_be_on_device(const struct measurements *measurements, const struct node_info *node,
                      const struct pod_info *info, size_t index)
{
    const struct measured_pod *pod = measured_pod_of(measurements, node, info->pod);

    if (!pod || pod->devices) {
        return pod && (pod->devices & device_bit(index));
    }
    const uint8_t pool = measured_node_of(measurements, node)->devices[index].pool;

    return pool < node->pool_count && gpu_request_for(info->request, node->pools[pool].resource);
}

bool device_is_short_of_memory(const struct measured_device *device)
{
    return device->capacity > 0 &&
           (double)device->recent_peak >= nearly_all * (double)device->capacity;
}

bool device_is_overloaded(const struct node_info *node, const struct measured_device *device)
{
    return device->pool < node->pool_count && pool_is_shared(&node->pools[device->pool]) &&
           (device_is_short_of_memory(device) ||
            (device->use.busy >= nearly_all && device->units > 1));
}
