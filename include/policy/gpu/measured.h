/* What measurements say about a pod on a node. They rank nodes and never refuse one, and a node
 * without figures is judged by its counts alone. Every function takes NULL for the measurements. */
#ifndef SLICEWISE_POLICY_GPU_MEASURED_H
#define SLICEWISE_POLICY_GPU_MEASURED_H

#include "policy/model/measurements.h"

enum need_source {
    NEED_UNKNOWN, /* a time-sliced device should then have a replica's share free */
    NEED_STATED,
    NEED_MEASURED,
    NEED_STILL_GROWING, /* measured too early to be more than a lower bound */
};

/* Bytes on each device: what the pod states, or else what its workload's pods were seen to use. */
struct memory_need {
    int64_t bytes;
    enum need_source source;
};

struct memory_need memory_need_of(const struct measurements *measurements,
                                  const struct pod_request *request);

/* A shared device, as a newcomer would find it. */
struct device_pressure {
    int64_t memory; /* its recent peak, and the needs of pods that are too new to show */
    int64_t capacity;
    float busy; /* 0 if only its memory is known */
    int16_t units;
    int16_t card;
};

/* Of the fullest device that the device plugin might give out next. False if the pool lacks
 * figures. A pod on the node with that very request is left out. */
bool next_device_of(const struct measurements *measurements, const struct node_info *node,
                    const struct pool *pool, const struct pod_request *request,
                    struct device_pressure *device);

/* Of those that the device plugin might give out next, the fullest. There must be one. */
size_t pick_device(const struct device_pressure *devices, size_t count, const struct pool *pool);

/* The figures behind a node's rank. */
struct measured_fit {
    int64_t need;      /* bytes that the pod is taken to use; 0 if there is no telling */
    int64_t available; /* bytes on the device that it would get; NOT_MEASURED if unknown */
    bool is_shared_and_measured;
    struct device_pressure device;         /* only then */
    const struct measured_device *suspect; /* taken or faulty, and it might get that; else NULL */
};

/* For the first of its GPUs, whose claims must be as they are on that node. */
struct measured_fit measured_fit_on(const struct measurements *measurements,
                                    const struct node_info *node, const struct pod_request *request,
                                    struct memory_need need);

static inline bool measured_fit_lacks_memory(const struct measured_fit *fit)
{
    return fit->available >= 0 && fit->need > fit->available;
}

/* How many equal neighbours would crowd a device as much, for the pressure curve. */
double measured_neighbours(const struct device_pressure *device, int64_t neighbours);

/* The pod is known to hold the node's measured device of that index, or holds one of its pool that
 * is not known. */
bool may_be_on_device(const struct measurements *measurements, const struct node_info *node,
                      const struct pod_info *info, size_t index);

/* Of a device whose pool is shared. */
bool device_is_short_of_memory(const struct measured_device *device);

/* It is shared, and nearly out of memory, or of time that several pods want. */
bool device_is_overloaded(const struct node_info *node, const struct measured_device *device);

#endif
