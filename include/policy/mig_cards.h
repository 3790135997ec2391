/* The cards that MIG can partition, and the profiles that each offers. */
#ifndef SLICEWISE_POLICY_MIG_CARDS_H
#define SLICEWISE_POLICY_MIG_CARDS_H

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

struct mig_card {
    const char *model; /* whole words of the product label, such as "A100" */
    int32_t gigabytes; /* as in the name of its largest profile */
    int32_t compute_slices;
    int32_t memory_slices;
    const struct mig_card_profile *profiles; /* the plain ones first, by rising size */
    size_t profile_count;
};

extern const struct mig_card mig_cards[];
extern const size_t mig_card_count;

/* The card with this product label. `memory` is a whole card's bytes, or 0 if unknown. `offered`
 * names a profile that it is known to have, or is NULL. Returns NULL if no card fits, or if several
 * do and there is no memory to choose by. */
const struct mig_card *mig_card_find(const char *product, int64_t memory, const char *offered);

/* NULL if the card has no profile of that name. */
const struct mig_card_profile *mig_card_profile(const struct mig_card *card, const char *name);

#endif
