#include "policy/gpu/notable_devices.h"

#include "policy/gpu/measured.h"

static bool has_idle_holder(const struct measurements *measurements, const struct node_info *node,
                            size_t index)
{
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        const struct measured_pod *pod = measured_pod_of(measurements, node, info->pod);

        if (pod && pod->use.is_idle && may_be_on_device(measurements, node, info, index)) {
            return true;
        }
    }
    return false;
}

struct notable_devices notable_devices_of(const struct measurements *measurements,
                                          const struct node_info *node)
{
    const struct measured_node *measured = measured_node_of(measurements, node);
    struct notable_devices notable = {0};

    for (size_t i = 0; measured && i < measured->device_count; i++) {
        const struct measured_device *device = &measured->devices[i];

        if (device->use.is_idle && device->units > 0 && has_idle_holder(measurements, node, i)) {
            notable.idle |= device_bit(i);
        }
        if (device_is_overloaded(node, device)) {
            notable.overloaded |= device_bit(i);
        }
    }
    return notable;
}
