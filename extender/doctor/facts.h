/* All that the checks look at, gathered first, from the API server or from snapshots. */
#ifndef SLICEWISE_DOCTOR_FACTS_H
#define SLICEWISE_DOCTOR_FACTS_H

#include <utlist.h>

#include "base/json.h"
#include "cache/store.h"
#include "decode/provisioning.h"
#include "doctor.h"
#include "policy/gpu/read.h"

#define FULL_SNAPSHOT "kubectl get nodes,pods,configmaps,deployments -A -o json"

enum topic {
    TOPIC_NODES,
    TOPIC_PODS,
    TOPIC_PLUGIN_CONFIG,
    TOPIC_INSTALLED_CONFIGS,
    TOPIC_DEPLOYMENTS,
    TOPIC_RESOURCE_SLICES,
    TOPIC_DEVICE_CLASSES,
    TOPIC_RESOURCE_CLAIMS,
    TOPIC_WORKLOADS, /* Kueue's, like the next three */
    TOPIC_RESOURCE_FLAVORS,
    TOPIC_LOCAL_QUEUES,
    TOPIC_CLUSTER_QUEUES,
    TOPIC_AUTOSCALER_STATUS,
    TOPIC_LEASES,
    TOPIC_COUNT,
};

/* Why a topic is not known. Both are NULL if it is. */
struct gap {
    const char *reason;
    const char *enable;
};

/* Something seen in an object. */
struct sighting {
    const char *where;
    const char *what;
    struct sighting *prev;
    struct sighting *next;
};

/* A KubeSchedulerConfiguration: the user's file, or one that the chart installed. */
struct setup {
    struct yaml_file file;
    const char *fault; /* why it cannot be read, in which case it has only a name */
    const char *lease; /* namespace/name; NULL if it names none */
    bool is_installed;
    struct setup *next;
};

struct facts {
    struct arena *arena;
    const struct doctor_request *request;
    struct gap gaps[TOPIC_COUNT];
    const struct config *config; /* retained */
    struct store *store;
    const struct snapshot *cluster;   /* the store's view */
    struct pod_list pods;             /* those that it keeps in full */
    int64_t now;                      /* seconds since the epoch */
    struct provisioning provisioning; /* of a live cluster, only if it offers no GPU */
    struct setup *setups;
    const char *api_version; /* NULL if unknown */
    bool serves_dra;         /* false for a snapshot */

    struct sighting *config_maps;        /* namespace/name, and JSON; any might be the plugin's */
    struct sighting *installed_configs;  /* ConfigMap, and the text of slicewise.yaml */
    struct sighting *scheduler_texts;    /* ConfigMap, and the text of kube-scheduler.yaml */
    struct sighting *scheduler_images;   /* pod or Deployment, and its kube-scheduler image */
    struct sighting *extender_accounts;  /* namespace, and an account that slicewise runs as */
    struct sighting *admission_accounts; /* likewise for the admission webhook, if it runs apart */
    struct sighting *gpu_slices;         /* node or ResourceSlice, and the DRA driver */
    struct sighting *refused_pods;       /* pod, and kube-scheduler's message that quotes ours */
    struct sighting *unanswered_pods;    /* pod, and the error of kube-scheduler's call to us */
    struct sighting *scaled_to_zero;     /* Deployment */
    struct sighting *unready;            /* Deployment or DaemonSet pod, and what is wrong */
    struct sighting *held_leases;        /* lease, and its holder */
    struct likely_service *services;     /* of a snapshot */
    size_t ready_pods;                   /* of the extender */
    const char *autoscaler;              /* its name; NULL if none was seen */
};

/* Release the facts either way. */
bool facts_gather(struct facts *facts, struct error *error);
void facts_release(struct facts *facts);

/* Notes what matters in one object. */
void facts_take(struct facts *facts, const char *kind, const cJSON *object);

#endif
