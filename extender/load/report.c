/* Figures as the reports show them. */
#include <math.h>
#include <stdio.h>

#include "load.h"
#include "policy/gpu/measured.h"

enum {
    BUSY_DECIMALS = 4,
};

void json_put_measured(struct json_writer *json, const char *key, double value, int decimals)
{
    json_put_fixed(json, key, value < 0 ? NAN : value, decimals);
}

void gpu_use_write_json(struct json_writer *json, const struct gpu_use *use)
{
    json_put_measured(json, "meanBusy", use->busy, BUSY_DECIMALS);
    json_put_measured(json, "peakBusy", use->peak_busy, BUSY_DECIMALS);
    json_put_measured(json, "peakMemoryBytes", (double)use->peak_memory, 0);
    json_put_measured(json, "idleSeconds", use->idle_seconds, 0);
    json_put_bool(json, "idle", use->is_idle);
}

struct amount_text fault_text(int16_t fault)
{
    struct amount_text words = {"a row remapping failure"};

    if (fault != FAULT_ROW_REMAP) {
        snprintf(words.text, sizeof words.text, "Xid %d", fault);
    }
    return words;
}

void measured_devices_write_json(struct json_writer *json, const char *key,
                                 const struct node_info *node, const struct measured_node *measured)
{
    json_begin_array(json, key);
    for (size_t i = 0; measured && i < measured->device_count; i++) {
        const struct measured_device *device = &measured->devices[i];
        const bool has_pool = device->pool < node->pool_count;

        json_begin_object(json, NULL);
        json_put_integer(json, "card", device->card);
        json_put_measured(json, "instance", device->instance, 0);
        json_put_string(json, "resource", has_pool ? node->pools[device->pool].resource : NULL);
        json_put_measured(json, "memoryBytes", (double)device->memory, 0);
        json_put_measured(json, "capacityBytes", (double)device->capacity, 0);
        gpu_use_write_json(json, &device->use);
        json_put_bool(json, "overloaded", device_is_overloaded(node, device));
        json_put_bool(json, "takenWithoutPod", device->is_taken);
        json_put_string(json, "fault", device->fault ? fault_text(device->fault).text : NULL);
        json_end_object(json);
    }
    json_end_array(json);
}

const char *attribution_code(enum attribution attribution)
{
    static const char *const codes[] = {
        [USE_UNKNOWN] = "no_data", [USE_OWN] = "own", [USE_NOT_SPLIT] = "shared"};

    return codes[attribution];
}
