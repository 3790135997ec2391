/* One series of a reply, in the same terms whichever exporter and Prometheus made it. */
#ifndef SLICEWISE_LOAD_SAMPLE_H
#define SLICEWISE_LOAD_SAMPLE_H

#include <stdbool.h>
#include <stdint.h>

/* One query each, in the order in which they are asked. Memory is in bytes, and busy time is from
 * 0 to 1. */
enum figure {
    FIGURE_MEMORY, /* the latest; like the peak, with the pod that the exporter names */
    FIGURE_CAPACITY,
    FIGURE_PEAK_MEMORY,
    FIGURE_BUSY,
    FIGURE_FAULT, /* an Xid that is fresh, or FAULT_ROW_REMAP */
    FIGURE_IDLE,  /* only a device or a replica that is idle has a sample */

    /* Only for a history. The first three are of devices, and the rest of pods. */
    FIGURE_PEAK_BUSY,
    FIGURE_SAMPLED_SECONDS,
    FIGURE_SECONDS_SINCE_BUSY, /* of replicas too; no sample if it never was */
    FIGURE_POD_BUSY,
    FIGURE_POD_PEAK_BUSY,
    FIGURE_POD_SAMPLED_SECONDS,
    FIGURE_COUNT,
};

/* A label that the series lacks is NULL. */
struct sample {
    enum figure figure;
    double value;
    const char *node; /* a node's name or hostname, or the name of the exporter's pod */
    int32_t card;
    int32_t instance; /* negative without MIG */
    const char *profile;
    const char *uuid;

    /* On a device that no pod holds, this may be the exporter's own. On a shared one it is one
     * arbitrary pod, unless the series is a replica's. */
    const char *namespace_name;
    const char *pod;
    bool is_replica;
};

#endif
