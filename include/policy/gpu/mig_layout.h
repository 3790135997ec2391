/* Which MIG instances can stand together on a card, and how to spread them over a node's cards. */
#ifndef SLICEWISE_POLICY_GPU_MIG_LAYOUT_H
#define SLICEWISE_POLICY_GPU_MIG_LAYOUT_H

#include <stdbool.h>

#include "policy/gpu/cards.h"

enum {
    MIG_MAX_PROFILES = 12,
    MIG_MAX_CARDS = 16,
};

/* Devices on one card or several. `instances` is indexed like the card's profiles. */
struct mig_devices {
    int32_t whole; /* cards with MIG switched off */
    int32_t instances[MIG_MAX_PROFILES];
};

struct mig_layout {
    int32_t card_count;
    struct mig_devices cards[MIG_MAX_CARDS];
};

bool mig_devices_equal(const struct mig_devices *a, const struct mig_devices *b);
struct mig_devices mig_layout_total(const struct mig_layout *layout);

/* Spreads exactly `wanted` over at most MIG_MAX_CARDS cards. The search is exhaustive up to a fixed
 * number of steps, past which it fails. */
bool mig_pack(const struct gpu_card *card, int32_t card_count, const struct mig_devices *wanted,
              struct mig_layout *layout);

/* Finds a layout with at least `wanted`. It leaves each card as it is if the others can hold the
 * rest, and fills the spare room of those that change. */
bool mig_rearrange(const struct gpu_card *card, const struct mig_layout *current,
                   const struct mig_devices *wanted, struct mig_layout *next);

#endif
