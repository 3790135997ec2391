#include "policy/model/measurements.h"

#include <stdlib.h>

const struct measured_pod *measured_pod_of(const struct measurements *measurements,
                                           const struct node_info *node, const struct pod *pod)
{
    const struct measured_node *measured = measured_node_of(measurements, node);
    const uint64_t id = measured_pod_id(pod);

    for (size_t i = 0; measured && i < measured->pod_count; i++) {
        if (measured->pods[i].id == id) {
            return &measured->pods[i];
        }
    }
    return NULL;
}

static int compare_id(const void *id, const void *workload)
{
    const uint64_t wanted = *(const uint64_t *)id;
    const uint64_t found = ((const struct measured_workload *)workload)->id;

    return (wanted > found) - (wanted < found);
}

const struct measured_workload *measured_workload_of(const struct measurements *measurements,
                                                     uint64_t id)
{
    if (!measurements || measurements->workload_count == 0) {
        return NULL;
    }
    return bsearch(&id, measurements->workloads, measurements->workload_count,
                   sizeof *measurements->workloads, compare_id);
}
