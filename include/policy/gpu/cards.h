/* NVIDIA's cards: their names, their memory, and the MIG profiles that each offers. */
#ifndef SLICEWISE_POLICY_GPU_CARDS_H
#define SLICEWISE_POLICY_GPU_CARDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An instance takes `memory_slices` adjacent slices, from one of its start positions on. */
struct mig_card_profile {
    const char *name; /* as resource names spell it: "1g.10gb", "1g.10gb.me" */
    int32_t compute_slices;
    int32_t memory_slices;
    int32_t maximum; /* instances on one card */
    uint8_t starts;  /* bit N is set if an instance may start at memory slice N */
};

enum {
    MAX_CARD_ALIASES = 3,
};

struct gpu_card {
    const char *model;                     /* whole words of the product label, such as "A100" */
    const char *aliases[MAX_CARD_ALIASES]; /* its names in vGPU types and cloud labels */
    int32_t gigabytes;                     /* nominal, as in the name of its largest profile */
    int32_t mebibytes;                     /* what the driver reports, with ECC on */

    /* Zero for a card without MIG. */
    int32_t compute_slices;
    int32_t memory_slices;
    const struct mig_card_profile *profiles; /* the plain ones first, by rising size */
    size_t profile_count;
};

/* What ends the product name in a vGPU guest: "A10-4Q", or if MIG-backed "A100-3-20C". */
struct vgpu_type {
    int32_t slices; /* 0 unless it is MIG-backed */
    int32_t gigabytes;
};

extern const struct gpu_card gpu_cards[];
extern const size_t gpu_card_count;

/* The card with this product label. `memory` is a whole card's bytes, or 0 if unknown. `offered`
 * names a profile that it is known to have, or is NULL. Returns NULL for a vGPU, if no card fits,
 * or if several do and there is no memory to choose by. */
const struct gpu_card *gpu_card_find(const char *product, int64_t memory, const char *offered);

/* The smallest card of that name with at least so much memory, or NULL. Takes NULL. */
const struct gpu_card *gpu_card_at_least(const char *product, int32_t gigabytes);

/* The likeliest card that offers a profile with this name, or NULL. */
const struct gpu_card *gpu_card_offering(const char *profile);

/* False if the product, which may be NULL, is no vGPU. */
bool vgpu_type_parse(const char *product, struct vgpu_type *type);

/* NULL if the card has no profile of that name. */
const struct mig_card_profile *mig_card_profile(const struct gpu_card *card, const char *name);

#endif
