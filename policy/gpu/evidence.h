/* What a node's labels and its device plugin config say about one of its GPU resources. */
#ifndef SLICEWISE_POLICY_GPU_EVIDENCE_H
#define SLICEWISE_POLICY_GPU_EVIDENCE_H

#include "policy/gpu/mig.h"
#include "policy/gpu/read.h"

#define GKE_PREFIX "cloud.google.com/gke-"

/* Zero means that no source says. */
struct evidence {
    enum gpu_mode sharing; /* MODE_WHOLE if not shared, MIG or not; MODE_UNKNOWN if none says */
    int32_t attached;      /* the cards or vGPUs that the cloud gave the machine */
    int32_t devices;
    int32_t replicas;
    int64_t device_memory;
    struct mig_profile profile; /* if the devices are MIG instances */
    double card_fraction;       /* of one device */
    double vgpu_fraction;       /* of the host's card, if is_vgpu */
    enum allocation_policy allocation;
    enum tristate fails_several_replicas;
    bool labelled; /* GPU Feature Discovery describes this very resource */
    bool ruled;    /* a node rule has settled how capacity divides into devices */
    bool memory_is_ruled;
    bool is_vgpu;        /* the devices take turns on their cards with other machines */
    bool memory_adds_up; /* as in struct pool */
    bool phantom;
    bool is_foreign;
};

/* Later sources override earlier ones: the plugin's config, cloud labels, NVIDIA's labels, the
 * vGPU type, the resource's name, and the node rules. */
struct evidence gather_evidence(const struct node *object, const struct resource_supply *supply,
                                const struct settings *settings,
                                const struct plugin_configs *plugins);

/* From the labels of GKE, EKS and AKS. */
void add_cloud_evidence(struct evidence *evidence, const struct labels *labels,
                        const struct resource_supply *supply);
const char *cloud_gpu_model(const struct labels *labels);

void add_vgpu_evidence(struct evidence *evidence, const struct labels *labels);

/* By NVIDIA's label, or else the cloud's. NULL if there is none. */
const char *gpu_product(const struct labels *labels);

/* 0 if the text or label is absent or not a count. */
int32_t count_or_zero(const char *text);
int32_t label_count(const struct labels *labels, const char *key);

bool label_is_true(const struct labels *labels, const char *key);

#endif
