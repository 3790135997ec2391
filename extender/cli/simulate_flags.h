/* The command line of `slicewise simulate`, checked. */
#ifndef SLICEWISE_CLI_SIMULATE_FLAGS_H
#define SLICEWISE_CLI_SIMULATE_FLAGS_H

#include "simulate/resize.h"
#include "simulate/study.h"
#include "source.h"

struct simulate_request {
    struct source source;
    struct namespace_limits limits;
    struct names config_paths;
    struct names workload_paths;
    struct resizing *resizings;
    size_t resizing_count;
    const char *plot_path;
    double load; /* percent; 0 to replay the workload as it is */
    bool prints_json;
    bool right_sizes;
    bool takes_all_nodes;

    /* Lacks the cluster, the pods and the configs. It has a slicewise policy for each config path,
     * in their order, or none at all. With right_sizes it has two for the one config. */
    struct study study;
};

/* As parse_flags. */
bool parse_simulate_flags(struct invocation *invocation, struct simulate_request *request);

#endif
