/* In a vGPU guest, what the labels call a GPU is part of the host's card. */
#include "evidence.h"
#include "policy/gpu/cards.h"
#include "policy/model/quantity.h"

/* No vGPU type lies between half of a card and all of it. */
static const double least_whole_fraction = 0.75;

/* Several vGPUs can take turns on one MIG instance, and each is then smaller than its profile. */
static bool take_mig_instance(struct evidence *evidence, const struct gpu_card *card,
                              const struct vgpu_type *type)
{
    const struct mig_profile profile = {type->slices, type->slices, type->gigabytes};

    if (!card || !mig_card_profile(card, mig_profile_name(&profile).text)) {
        return false;
    }
    if (evidence->profile.slices == 0) {
        evidence->profile = profile;
    }
    evidence->is_vgpu = false;
    return true;
}

/* Without a card to compare it with, a vGPU is not known to be whole. */
static void take_fraction(struct evidence *evidence, const struct gpu_card *card, double gigabytes)
{
    if (card) {
        evidence->vgpu_fraction = gigabytes / card->gigabytes;
    }
    evidence->is_vgpu = evidence->vgpu_fraction < least_whole_fraction;
}

void add_vgpu_evidence(struct evidence *evidence, const struct labels *labels)
{
    const char *product = gpu_product(labels);
    struct vgpu_type type;

    if (vgpu_type_parse(product, &type)) {
        const struct gpu_card *card = gpu_card_at_least(product, type.gigabytes);

        if (!take_mig_instance(evidence, card, &type)) {
            take_fraction(evidence, card, type.gigabytes);
        }
    } else if (label_is_true(labels, NVIDIA_PREFIX "vgpu.present") && !evidence->is_vgpu &&
               evidence->profile.slices == 0) {
        double gigabytes = (double)evidence->device_memory / (double)GIBIBYTE;

        take_fraction(evidence, gpu_card_at_least(product, (int32_t)gigabytes), gigabytes);
    }
}
