#include "cache/other_resources.h"

#include "policy/model/quantity.h"

static int64_t units_requested(const struct pod *pod, const char *resource)
{
    for (size_t i = 0; i < pod->request_count; i++) {
        if (same_text(pod->requests[i].resource, resource)) {
            return pod->requests[i].units;
        }
    }
    return 0;
}

bool asks_for_other_resources(const struct pod *pod, const struct pod_request *request)
{
    for (size_t i = 0; i < pod->request_count; i++) {
        const struct resource_request *wanted = &pod->requests[i];

        if (wanted->units > 0 && !gpu_request_for(request, wanted->resource)) {
            return true;
        }
    }
    return false;
}

int64_t other_units_free(const struct node_info *node, const char *resource)
{
    int64_t units = 0;

    for (size_t i = 0; i < node->object->resource_count; i++) {
        if (same_text(node->object->resources[i].resource, resource)) {
            units = node->object->resources[i].allocatable;
        }
    }
    for (const struct pod_info *info = node->infos; info; info = info->next) {
        units = max64(units - units_requested(pod_entry_of(info)->pod, resource), 0);
    }
    return units;
}

bool other_resources_fit(const struct node_info *node, const struct pod *pod,
                         const struct pod_request *request)
{
    for (size_t i = 0; i < pod->request_count; i++) {
        const struct resource_request *wanted = &pod->requests[i];

        if (!gpu_request_for(request, wanted->resource) &&
            wanted->units > other_units_free(node, wanted->resource)) {
            return false;
        }
    }
    return true;
}
