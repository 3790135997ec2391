#include "cluster/other_resources.h"

#include "policy/quantity.h"

static int64_t units_requested(const struct pod *pod, const char *resource)
{
    for (size_t i = 0; i < pod->request_count; i++) {
        if (same_text(pod->requests[i].resource, resource)) {
            return pod->requests[i].units;
        }
    }
    return 0;
}

bool asks_for_other_resources(const struct pod *pod, const struct demand *demand)
{
    for (size_t i = 0; i < pod->request_count; i++) {
        const struct resource_request *request = &pod->requests[i];

        if (request->units > 0 && !demand_request(demand, request->resource)) {
            return true;
        }
    }
    return false;
}

int64_t other_units_free(const struct node *node, const char *resource)
{
    int64_t units = 0;

    for (size_t i = 0; i < node->object->resource_count; i++) {
        if (same_text(node->object->resources[i].resource, resource)) {
            units = node->object->resources[i].allocatable;
        }
    }
    for (const struct tenant *tenant = node->tenants; tenant; tenant = tenant->next) {
        units = max64(units - units_requested(pod_entry_of(tenant)->pod, resource), 0);
    }
    return units;
}

bool other_resources_fit(const struct node *node, const struct pod *pod,
                         const struct demand *demand)
{
    for (size_t i = 0; i < pod->request_count; i++) {
        const struct resource_request *request = &pod->requests[i];

        if (!demand_request(demand, request->resource) &&
            request->units > other_units_free(node, request->resource)) {
            return false;
        }
    }
    return true;
}
