/* Labels that GKE, EKS and AKS put on GPU nodes. */
#include <fnmatch.h>
#include <stdlib.h>

#include "evidence.h"
#include "policy/gpu/cards.h"
#include "policy/model/quantity.h"

/* The instance types whose other labels do not tell what they have. */
static const struct instance_type {
    const char *pattern;
    const char *model;
    int32_t gigabytes; /* of the card */
    int32_t parts;     /* the instance has one of so many vGPUs of the card; 0 for whole cards */
} instance_types[] = {
    {"g6f.large", "L4", 24, 8},
    {"g6f.xlarge", "L4", 24, 8},
    {"g6f.2xlarge", "L4", 24, 4},
    {"g6f.4xlarge", "L4", 24, 2},
    {"gr6f.4xlarge", "L4", 24, 2},
    {"g4-standard-6", "RTX-PRO-6000", 96, 8},
    {"g4-standard-12", "RTX-PRO-6000", 96, 4},
    {"g4-standard-24", "RTX-PRO-6000", 96, 2},
    {"Standard_NV6ads_A10_v5", "A10", 24, 6},
    {"Standard_NV12ads_A10_v5", "A10", 24, 3},
    {"Standard_NV18ads_A10_v5", "A10", 24, 2},
    {"Standard_NC24[a-z]*_RTXPRO6000BSE_v6", "RTX-PRO-6000", 96, 4},
    {"Standard_NC36[a-z]*_RTXPRO6000BSE_v6", "RTX-PRO-6000", 96, 4},
    {"Standard_NC72[a-z]*_RTXPRO6000BSE_v6", "RTX-PRO-6000", 96, 2},
    {"Standard_NC*ads_A100_v4", "A100", 80, 0},
    {"Standard_ND96am*_A100_v4", "A100", 80, 0},
    {"Standard_NC*_H100_v5", "H100", 94, 0},
    {"Standard_ND40rs_v2", "V100", 32, 0},
};

static const struct instance_type *find_instance_type(const struct labels *labels)
{
    const char *name = labels_get(labels, "node.kubernetes.io/instance-type");

    for (size_t i = 0; name && i < sizeof instance_types / sizeof *instance_types; i++) {
        if (fnmatch(instance_types[i].pattern, name, FNM_CASEFOLD) == 0) {
            return &instance_types[i];
        }
    }
    return NULL;
}

/* As Karpenter names it on AWS, in EKS Auto Mode or on AKS. NULL if the node has no such label. */
static const char *gpu_label(const struct labels *labels, const char *attribute)
{
    static const char *const prefixes[] = {
        "karpenter.k8s.aws/instance-gpu-",
        "eks.amazonaws.com/instance-gpu-",
        "karpenter.azure.com/sku-gpu-",
    };

    for (size_t i = 0; i < labels->count; i++) {
        const struct label *label = &labels->items[i];

        for (size_t k = 0; k < sizeof prefixes / sizeof *prefixes; k++) {
            if (text_starts_with(label->key, prefixes[k]) &&
                same_text(label->key + strlen(prefixes[k]), attribute)) {
                return label->value;
            }
        }
    }
    return NULL;
}

const char *cloud_gpu_model(const struct labels *labels)
{
    const char *accelerator = labels_get(labels, GKE_PREFIX "accelerator");
    const char *name = accelerator ? accelerator : gpu_label(labels, "name");
    const struct instance_type *type = name ? NULL : find_instance_type(labels);

    return type ? type->model : name;
}

const char *gpu_product(const struct labels *labels)
{
    const char *product = labels_get(labels, NVIDIA_GPU ".product");

    return product ? product : cloud_gpu_model(labels);
}

/* As in "nvidia-a100-80gb"; 0 if the name has none. */
static int32_t gigabytes_in(const char *name)
{
    const char *dash = text_ends_with(name, "gb") ? strrchr(name, '-') : NULL;

    return dash ? (int32_t)min64(strtol(dash + 1, NULL, 10), MAX_UNITS) : 0;
}

/* `memory` is the label's, which may be a total over all cards. Where nothing tells the sizes of a
 * model apart, the smallest keeps every need safe. */
static const struct gpu_card *find_card(const char *name, int64_t memory, int32_t cards)
{
    const struct gpu_card *card = gpu_card_find(name, memory, NULL);

    if (!card && cards > 1) {
        card = gpu_card_find(name, memory / cards, NULL);
    }
    return card ? card : gpu_card_at_least(name, gigabytes_in(name));
}

/* 0 unless the label gives about half of the card's memory or less. */
static int32_t parts_by_memory(const struct gpu_card *card, int64_t mebibytes)
{
    int64_t parts = card && mebibytes > 0 ? (card->mebibytes + mebibytes / 2) / mebibytes : 0;

    return parts > 1 ? (int32_t)parts : 0;
}

/* The label is nominal, so it counts only up to what the model is known to have. */
static int64_t device_mebibytes(const struct evidence *evidence, const struct gpu_card *card,
                                int64_t labelled)
{
    double fraction = evidence->is_vgpu ? evidence->vgpu_fraction : 1;
    int64_t known = card ? (int64_t)(card->mebibytes * fraction) : 0;

    return known > 0 && labelled > 0 ? min64(known, labelled) : max64(known, labelled);
}

static void add_hardware(struct evidence *evidence, const struct labels *labels)
{
    const struct instance_type *type = find_instance_type(labels);
    const char *count = gpu_label(labels, "count");
    int64_t mebibytes = count_or_zero(gpu_label(labels, "memory"));
    const struct gpu_card *card =
        type ? gpu_card_at_least(type->model, type->gigabytes)
             : find_card(cloud_gpu_model(labels), mebibytes * MEBIBYTE, count_or_zero(count));
    int32_t parts = type ? type->parts : parts_by_memory(card, mebibytes);

    /* EC2 has counted part of a card as none, but also the one whole card of a p5.4xlarge. */
    bool counts_none = same_text(count, "0") && (!card || mebibytes == 0);

    evidence->is_vgpu =
        parts > 0 || counts_none || same_text(gpu_label(labels, "fractional"), "true");
    evidence->vgpu_fraction = parts > 0 ? 1.0 / parts : 0;
    evidence->attached = (int32_t)max64(count_or_zero(count), evidence->is_vgpu);
    evidence->devices = evidence->attached;
    evidence->device_memory = device_mebibytes(evidence, card, mebibytes) * MEBIBYTE;
}

static void add_gke_sharing(struct evidence *evidence, const struct labels *labels,
                            const struct resource_supply *supply)
{
    const char *strategy = labels_get(labels, GKE_PREFIX "gpu-sharing-strategy");
    bool uses_mps = same_text(strategy, "mps");

    if (!uses_mps && !same_text(strategy, "time-sharing")) {
        return;
    }
    evidence->sharing = uses_mps ? MODE_MPS : MODE_TIME_SLICED;
    evidence->replicas = label_count(labels, GKE_PREFIX "max-shared-clients-per-gpu");
    evidence->allocation = ALLOCATION_ARBITRARY;
    evidence->memory_adds_up = uses_mps;

    bool one_mps_device = uses_mps && supply->capacity <= evidence->replicas;
    evidence->fails_several_replicas = one_mps_device ? TRISTATE_FALSE : TRISTATE_TRUE;
}

static void add_gke(struct evidence *evidence, const struct labels *labels,
                    const struct resource_supply *supply)
{
    const char *accelerator = labels_get(labels, GKE_PREFIX "accelerator");
    const char *partition = labels_get(labels, GKE_PREFIX "gpu-partition-size");

    /* Where the GPU Operator stands in for GKE's plugin, GKE's labels tell only the hardware. */
    if (!label_is_true(labels, "gke-no-default-nvidia-gpu-device-plugin")) {
        if (accelerator && evidence->sharing == MODE_UNKNOWN) {
            evidence->sharing = MODE_WHOLE;
        }
        add_gke_sharing(evidence, labels, supply);
    }
    if (partition && mig_profile_parse(partition, &evidence->profile)) {
        evidence->device_memory = mig_profile_memory(&evidence->profile);
    }
}

void add_cloud_evidence(struct evidence *evidence, const struct labels *labels,
                        const struct resource_supply *supply)
{
    add_hardware(evidence, labels);
    add_gke(evidence, labels, supply);
}
