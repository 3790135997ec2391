/* What a node's samples say of each device: who holds it, and how full it is for a newcomer. */
#include "policy/gpu/measured.h"
#include "policy/model/memory.h"
#include "reading.h"

/* A driver keeps up to about half of this for itself. */
static const int64_t least_taken_memory = GIBIBYTE;

/* One node's part of a reading. */
struct node_reading {
    struct reading *reading;
    const struct node_info *node;
    struct measured_node *measured;
    const struct measured_node *before; /* may be NULL */
};

static uint64_t devices_of_pool(const struct measured_node *measured, size_t pool)
{
    uint64_t devices = 0;

    for (size_t i = 0; i < measured->device_count; i++) {
        devices |= measured->devices[i].pool == pool ? device_bit(i) : 0;
    }
    return devices;
}

static bool has_pod(const struct node_reading *here, uint64_t id)
{
    FOR_EACH_NAMED_POD(pod, here->reading, here->node)
    {
        if (measured_pod_id(pod->info->pod) == id) {
            return true;
        }
    }
    return false;
}

static void note_departures(const struct node_reading *here)
{
    const struct measured_node *before = here->before;

    here->measured->last_departure = before ? before->last_departure : 0;
    for (size_t i = 0; before && i < before->pod_count; i++) {
        if (!has_pod(here, before->pods[i].id)) {
            here->measured->last_departure = here->reading->result->taken_at;
        }
    }
}

static const struct measured_device *earlier_device(const struct node_reading *here,
                                                    const struct measured_device *device)
{
    for (size_t i = 0; here->before && i < here->before->device_count; i++) {
        const struct measured_device *earlier = &here->before->devices[i];

        if (earlier->card == device->card && earlier->instance == device->instance) {
            return earlier;
        }
    }
    return NULL;
}

static int64_t sum_of_pods_peaks(const struct node_reading *here, size_t index)
{
    int64_t sum = 0;

    FOR_EACH_NAMED_POD(pod, here->reading, here->node)
    {
        sum += pod->devices & device_bit(index) ? max64(pod->use.peak_memory, 0) : 0;
    }
    return sum;
}

/* A device's sum does not say whose a peak was. So once a pod has left the node, the peak is built
 * up again from one reading to the next. */
static int64_t recent_peak_of(const struct node_reading *here, size_t index)
{
    const struct measurements *result = here->reading->result;
    const struct measured_device *device = &here->measured->devices[index];
    const struct device_notes *notes = &here->reading->notes[here->node->position][index];
    const int64_t has_shown = here->measured->last_departure + SECONDS_TO_LEAVE;
    int64_t peak = notes->present_peak;

    if (device->pool == NO_POOL || here->node->pools[device->pool].pods == 0) {
        peak = 0;
    } else if (is_split(notes) && sum_of_pods_peaks(here, index) > 0) {
        peak = min64(peak, sum_of_pods_peaks(here, index));
    } else if (has_shown > result->taken_at - result->period) {
        const struct measured_device *earlier = earlier_device(here, device);

        peak = earlier && here->reading->previous->taken_at >= has_shown
                   ? min64(peak, earlier->recent_peak)
                   : 0;
    }
    return device->memory < 0 ? NOT_MEASURED : max64(peak, device->memory);
}

/* A series in a wrong unit is off by a factor of 1,024 or more, and no device has under a GiB. The
 * labels stand in for a capacity that is missing, or that a later query found too small. */
static void check_memory(const struct node_info *node, struct measured_device *device)
{
    const int64_t labelled = device->pool == NO_POOL ? 0 : node->pools[device->pool].device_memory;
    const bool is_too_small = device->capacity >= 0 && device->capacity < GIBIBYTE;

    if (is_too_small || device->capacity < max64(device->memory, 1)) {
        device->capacity = labelled > 0 ? labelled : NOT_MEASURED;
    }
    if (is_too_small || (device->capacity > 0 && device->memory > 2 * device->capacity)) {
        device->memory = device->use.peak_memory = NOT_MEASURED;
    }
}

static void settle_idle(const struct node_reading *here, size_t index)
{
    const struct reading *reading = here->reading;
    struct measured_device *device = &here->measured->devices[index];
    struct gpu_use *use = &device->use;
    const struct measured_device *earlier = earlier_device(here, device);
    const int32_t since_busy = reading->notes[here->node->position][index].since_busy;

    if (reading->keeps_idle) {
        use->is_idle = earlier && earlier->use.is_idle && use->busy == 0;
    }
    use->is_idle = use->is_idle && use->busy >= 0 && !reading->is_partial;
    use->sampled_seconds = (int32_t)min64(use->sampled_seconds, reading->result->period);
    use->idle_seconds = use->busy < 0 ? NOT_MEASURED
                                      : (int32_t)min64(use->sampled_seconds,
                                                       since_busy < 0 ? INT32_MAX : since_busy);
}

/* Returns the pool's units whose devices are not known. Sets the units of those that are. */
static int32_t count_holders(const struct node_reading *here, const struct pool *pool,
                             uint64_t devices, int32_t *unknown_and_shown)
{
    const bool is_shared = pool_is_shared(pool);
    int32_t unknown = 0;

    FOR_EACH_NAMED_POD(pod, here->reading, here->node)
    {
        const struct gpu_request *gpu = gpu_request_for(pod->info->request, pool->resource);

        if (!gpu) {
            continue;
        }
        if (pool->devices == 1 || (!is_shared && gpu->units == pool->devices)) {
            pod->devices |= devices;
        }
        const bool counts =
            !is_shared || !is_too_new_to_show(here->reading->result, here->node, pod->info);
        const int32_t held = __builtin_popcountll(pod->devices & devices);
        const int32_t missing = (int32_t)max64(min64(gpu->units, pool->devices) - held, 0);

        for (size_t i = 0; counts && i < here->measured->device_count; i++) {
            if (pod->devices & devices & device_bit(i)) {
                here->measured->devices[i].units++;
            }
        }
        unknown += missing;
        *unknown_and_shown += counts ? missing : 0;
    }
    return unknown;
}

/* Deals them out as the device plugin would have. Where the exporter names pods at all, it names
 * one for every device that has any. */
static void deal_out(const struct node_reading *here, const struct pool *pool, uint64_t devices,
                     int32_t units)
{
    struct measured_device *targets[MAX_MEASURED_DEVICES];
    struct device_pressure loads[MAX_MEASURED_DEVICES];
    uint64_t named = 0;
    size_t count = 0;

    FOR_EACH_NAMED_POD(pod, here->reading, here->node)
    {
        named |= pod->devices & devices;
    }
    for (size_t i = 0; i < here->measured->device_count; i++) {
        struct measured_device *device = &here->measured->devices[i];

        if ((devices & device_bit(i)) &&
            (!named || (named & device_bit(i)) || device->memory >= least_taken_memory)) {
            loads[count] = (struct device_pressure){device->recent_peak, device->capacity,
                                                    .units = device->units};
            targets[count++] = device;
        }
    }
    for (; count > 0 && units > 0; units--) {
        const size_t next = pick_device(loads, count, pool);

        loads[next].units = targets[next]->units = (int16_t)min64(loads[next].units + 1, INT16_MAX);
    }
}

/* Pods whose devices are not known explain as many that are in use. */
static void find_taken(const struct node_reading *here, uint64_t devices, int32_t unknown)
{
    struct measured_node *measured = here->measured;

    if (may_show_departed_pod(here->reading, here->node)) {
        return;
    }
    for (size_t i = 0; i < measured->device_count; i++) {
        struct measured_device *device = &measured->devices[i];

        if ((devices & device_bit(i)) && device->units == 0 &&
            device->memory >= least_taken_memory) {
            device->is_taken = unknown-- <= 0;
        }
    }
}

static void settle_pool(const struct node_reading *here, size_t index)
{
    const struct pool *pool = &here->node->pools[index];
    struct measured_node *measured = here->measured;
    const uint64_t devices = devices_of_pool(measured, index);
    int32_t unknown_and_shown = 0;
    const int32_t unknown = count_holders(here, pool, devices, &unknown_and_shown);
    int32_t with_memory = 0;
    bool has_capacities = true;

    for (size_t i = 0; i < measured->device_count; i++) {
        if ((devices & device_bit(i)) && measured->devices[i].memory >= 0) {
            with_memory++;
            has_capacities = has_capacities && measured->devices[i].capacity > 0;
        }
    }
    if (with_memory == pool->devices && has_capacities) {
        measured->complete_pools[index] = (uint8_t)with_memory;
    }
    measured->traced_pools |= (uint8_t)(unknown == 0 ? BIT(index) : 0);
    if (pool_is_shared(pool)) {
        deal_out(here, pool, devices, unknown_and_shown);
    } else if (pool->mode != MODE_UNKNOWN && !pool->has_earlier_pods) {
        find_taken(here, devices, unknown);
    }
}

void settle_devices(struct reading *reading, const struct node_info *node)
{
    struct measured_node *measured = &reading->result->nodes[node->position];
    const struct node_reading here = {reading, node, measured,
                                      measured_node_of(reading->previous, node)};

    note_departures(&here);
    for (size_t i = 0; i < measured->device_count; i++) {
        struct measured_device *device = &measured->devices[i];

        check_memory(node, device);
        device->use.peak_memory = max64(device->use.peak_memory, device->memory);
        device->recent_peak = recent_peak_of(&here, i);
        settle_idle(&here, i);
    }
    for (size_t i = 0; i < node->pool_count; i++) {
        settle_pool(&here, i);
    }
    for (size_t i = 0; i < measured->device_count; i++) {
        measured->has_suspects |= measured->devices[i].is_taken || measured->devices[i].fault != 0;
    }
}
