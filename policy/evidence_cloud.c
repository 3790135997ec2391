/* Labels that GKE and Karpenter put on GPU nodes. */
#include "evidence.h"
#include "policy/quantity.h"

#define KARPENTER_PREFIX "karpenter.k8s.aws/instance-gpu-"

/* GKE has no label for memory. These are the sizes that the driver reports. */
static const struct {
    const char *accelerator;
    int64_t mebibytes;
} gke_cards[] = {
    {"nvidia-tesla-p4", 7680},     {"nvidia-tesla-t4", 15360},  {"nvidia-tesla-p100", 16384},
    {"nvidia-tesla-v100", 16384},  {"nvidia-l4", 23034},        {"nvidia-tesla-a100", 40960},
    {"nvidia-a100-80gb", 81920},   {"nvidia-h100-80gb", 81559}, {"nvidia-h100-mega-80gb", 81559},
    {"nvidia-h200-141gb", 143771}, {"nvidia-b200", 183359},     {"nvidia-rtx-pro-6000", 97887},
};

const char *cloud_gpu_model(const struct labels *labels)
{
    const char *accelerator = labels_get(labels, GKE_PREFIX "accelerator");

    return accelerator ? accelerator : labels_get(labels, KARPENTER_PREFIX "name");
}

static int64_t gke_card_memory(const char *accelerator)
{
    for (size_t i = 0; i < sizeof gke_cards / sizeof *gke_cards; i++) {
        if (same_text(gke_cards[i].accelerator, accelerator)) {
            return gke_cards[i].mebibytes * MEBIBYTE;
        }
    }
    return 0;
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

    bool one_mps_device = uses_mps && supply->capacity <= evidence->replicas;
    evidence->fails_several_replicas = one_mps_device ? TRISTATE_FALSE : TRISTATE_TRUE;
}

static void add_gke(struct evidence *evidence, const struct labels *labels,
                    const struct resource_supply *supply)
{
    const char *accelerator = labels_get(labels, GKE_PREFIX "accelerator");
    const char *partition = labels_get(labels, GKE_PREFIX "gpu-partition-size");

    /* Where the GPU Operator stands in for GKE's plugin, GKE's labels tell only the model. */
    if (!labels_get(labels, "gke-no-default-nvidia-gpu-device-plugin")) {
        if (accelerator && evidence->sharing == MODE_UNKNOWN) {
            evidence->sharing = MODE_WHOLE;
        }
        add_gke_sharing(evidence, labels, supply);
    }
    if (partition && mig_profile_parse(partition, &evidence->profile)) {
        evidence->device_memory = mig_profile_memory(&evidence->profile);
    } else if (accelerator) {
        evidence->device_memory = gke_card_memory(accelerator);
    }
}

static void add_karpenter(struct evidence *evidence, const struct labels *labels)
{
    evidence->devices = label_count(labels, KARPENTER_PREFIX "count");
    evidence->device_memory = label_count(labels, KARPENTER_PREFIX "memory") * MEBIBYTE;
}

void add_cloud_evidence(struct evidence *evidence, const struct labels *labels,
                        const struct resource_supply *supply)
{
    add_karpenter(evidence, labels);
    add_gke(evidence, labels, supply);
}
