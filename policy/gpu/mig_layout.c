#include "policy/gpu/mig_layout.h"

#include "policy/model/objects.h"
#include "policy/model/quantity.h"

enum {
    MOST_PACKING_STEPS = 20000,
};

bool mig_devices_equal(const struct mig_devices *a, const struct mig_devices *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

struct mig_devices mig_layout_total(const struct mig_layout *layout)
{
    struct mig_devices total = {0};

    for (int32_t card = 0; card < layout->card_count; card++) {
        total.whole += layout->cards[card].whole;
        for (size_t i = 0; i < MIG_MAX_PROFILES; i++) {
            total.instances[i] += layout->cards[card].instances[i];
        }
    }
    return total;
}

/* What sums alone can tell. */
static bool is_within_totals(const struct gpu_card *card, int64_t card_count,
                             const struct mig_devices *devices)
{
    int64_t partitioned = card_count - devices->whole;
    int64_t compute = 0;
    int64_t memory = 0;

    for (size_t i = 0; i < card->profile_count; i++) {
        int64_t count = devices->instances[i];

        if (count > partitioned * card->profiles[i].maximum) {
            return false;
        }
        compute += count * card->profiles[i].compute_slices;
        memory += count * card->profiles[i].memory_slices;
    }
    return compute <= partitioned * card->compute_slices &&
           memory <= partitioned * card->memory_slices;
}

/* The cautious reading: one "+me" instance to a card, and only "-me" ones beside a "+me.all". */
static bool media_engines_suffice(const struct gpu_card *card, const struct mig_devices *devices)
{
    int32_t extended = 0;
    int32_t users = 0;
    bool takes_all = false;

    for (size_t i = 0; i < card->profile_count; i++) {
        const char *name = card->profiles[i].name;
        int32_t count = devices->instances[i];

        extended += strstr(name, ".me") ? count : 0;
        users += text_ends_with(name, "-me") ? 0 : count;
        takes_all |= count > 0 && text_ends_with(name, ".me.all");
    }
    return extended <= 1 && (!takes_all || users == 1);
}

/* Seats what is `left` of the first `profiles` profiles, around the memory slices `taken`. */
static bool seat(const struct gpu_card *card, struct mig_devices left, size_t profiles,
                 unsigned taken, int32_t first_start)
{
    if (profiles == 0) {
        return true;
    }
    if (left.instances[profiles - 1] == 0) {
        return seat(card, left, profiles - 1, taken, 0);
    }
    const struct mig_card_profile *profile = &card->profiles[profiles - 1];
    left.instances[profiles - 1]--;
    for (int32_t start = first_start; start < card->memory_slices; start++) {
        unsigned slices = ((1U << profile->memory_slices) - 1) << start;

        if ((profile->starts >> start & 1) && !(slices & taken) &&
            seat(card, left, profiles, taken | slices, start + 1)) {
            return true;
        }
    }
    return false;
}

/* One card can hold all these at once. */
static bool mig_card_holds(const struct gpu_card *card, const struct mig_devices *devices)
{
    return is_within_totals(card, 1, devices) && media_engines_suffice(card, devices) &&
           seat(card, *devices, card->profile_count, 0, 0);
}

static bool has_room_for(const struct gpu_card *card, struct mig_devices devices, size_t profile)
{
    devices.instances[profile]++;
    return mig_card_holds(card, &devices);
}

struct packing {
    const struct gpu_card *card;
    struct mig_layout *layout;
    struct mig_devices left;
    int32_t steps;
};

static bool pack_from(struct packing *packing, int32_t position);

/* A card that could take one more of the instances left is never the better choice. */
static bool is_full(const struct packing *packing, const struct mig_devices *devices)
{
    for (size_t i = 0; i < packing->card->profile_count; i++) {
        if (packing->left.instances[i] > 0 && has_room_for(packing->card, *devices, i)) {
            return false;
        }
    }
    return true;
}

/* Tries each way to add instances of `profile` or earlier ones to the card at `position`. */
static bool add_instance(struct packing *packing, int32_t position, size_t profile)
{
    struct mig_devices *devices = &packing->layout->cards[position];

    if (packing->left.instances[profile] == 0 || ++packing->steps > MOST_PACKING_STEPS ||
        !has_room_for(packing->card, *devices, profile)) {
        return false;
    }
    devices->instances[profile]++;
    packing->left.instances[profile]--;
    for (size_t next = profile + 1; next-- > 0;) {
        if (add_instance(packing, position, next)) {
            return true;
        }
    }
    if (is_full(packing, devices) && pack_from(packing, position + 1)) {
        return true;
    }
    devices->instances[profile]--;
    packing->left.instances[profile]++;
    return false;
}

/* Cards are alike, so the last profile left may as well go on the next one. */
static bool pack_from(struct packing *packing, int32_t position)
{
    if (!is_within_totals(packing->card, packing->layout->card_count - position, &packing->left)) {
        return false;
    }
    for (size_t profile = packing->card->profile_count; profile-- > 0;) {
        if (packing->left.instances[profile] > 0) {
            return add_instance(packing, position, profile);
        }
    }
    return true;
}

bool mig_pack(const struct gpu_card *card, int32_t card_count, const struct mig_devices *wanted,
              struct mig_layout *layout)
{
    struct packing packing = {card, layout, *wanted, 0};

    *layout = (struct mig_layout){.card_count = card_count};
    if (!pack_from(&packing, 0)) {
        return false;
    }
    for (int32_t i = 1; i <= wanted->whole; i++) {
        layout->cards[card_count - i].whole = 1;
    }
    return true;
}

static struct mig_devices without(struct mig_devices wanted, const struct mig_devices *had)
{
    wanted.whole = (int32_t)max64(wanted.whole - had->whole, 0);
    for (size_t i = 0; i < MIG_MAX_PROFILES; i++) {
        wanted.instances[i] = (int32_t)max64(wanted.instances[i] - had->instances[i], 0);
    }
    return wanted;
}

/* With more of what the card has, since that is in request, and then with the smallest profile. */
static void fill(const struct gpu_card *card, struct mig_devices *devices)
{
    for (size_t i = card->profile_count; i-- > 0;) {
        while ((i == 0 || devices->instances[i] > 0) && has_room_for(card, *devices, i)) {
            devices->instances[i]++;
        }
    }
}

bool mig_rearrange(const struct gpu_card *card, const struct mig_layout *current,
                   const struct mig_devices *wanted, struct mig_layout *next)
{
    bool kept[MIG_MAX_CARDS] = {false};
    struct mig_devices left = *wanted;
    struct mig_layout changed;

    if (!mig_pack(card, current->card_count, wanted, &changed)) {
        return false;
    }
    for (int32_t i = 0; i < current->card_count; i++) {
        struct mig_devices rest = without(left, &current->cards[i]);
        struct mig_layout others;

        kept[i] = mig_pack(card, changed.card_count - 1, &rest, &others);
        if (kept[i]) {
            left = rest;
            changed = others;
        }
    }
    *next = *current;
    for (int32_t i = 0, taken = 0; i < current->card_count; i++) {
        if (!kept[i]) {
            next->cards[i] = changed.cards[taken++];
            fill(card, &next->cards[i]);
        }
    }
    return true;
}
