/* The measured devices that an operator would look into. */
#ifndef SLICEWISE_POLICY_GPU_NOTABLE_DEVICES_H
#define SLICEWISE_POLICY_GPU_NOTABLE_DEVICES_H

#include "policy/model/measurements.h"

/* A bit for each of the node's measured devices. */
struct notable_devices {
    uint64_t idle; /* and held by an idle pod, since a free device is no waste */
    uint64_t overloaded;
};

/* None if the node lacks figures. Takes NULL for the measurements. */
struct notable_devices notable_devices_of(const struct measurements *measurements,
                                          const struct node_info *node);

#endif
