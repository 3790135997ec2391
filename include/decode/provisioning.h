/* What should bring GPUs to a cluster that lacks them: an autoscaler, and a device plugin. */
#ifndef SLICEWISE_DECODE_PROVISIONING_H
#define SLICEWISE_DECODE_PROVISIONING_H

#include "decode/dump.h"
#include "policy/model/arena.h"
#include "policy/plan/device_plugins.h"

/* An autoscaler's event on a pod. */
struct scale_up {
    const char *pod_uid;
    const char *message;
    int64_t time;      /* seconds since the epoch; 0 if unknown */
    bool is_under_way; /* else it will add no node, or has failed to */
    struct scale_up *next;
};

/* Start from a zeroed one. */
struct provisioning {
    struct arena arena;
    struct scale_up *scale_ups;
    struct device_plugin *plugins;
};

/* Passes over all but autoscalers' Events and the DaemonSets of GPU device plugins. */
void provisioning_add(struct provisioning *provisioning, const char *kind, const cJSON *object);
void provisioning_free(struct provisioning *provisioning);

/* The latest, or NULL. */
const struct scale_up *find_scale_up(const struct provisioning *provisioning, const char *pod_uid);

#endif
