#include "policy/gpu/mig.h"

#include <stdio.h>

#include "policy/gpu/cards.h"
#include "policy/model/objects.h"

enum {
    LARGE_CARD_SLICES = 7,
    MAX_NUMBER_DIGITS = 4,
};

/* Reads a positive number and the unit after it, as in "10gb". Returns the rest, or NULL. */
static const char *take_number(const char *text, const char *unit, int32_t *number)
{
    size_t digits = strspn(text, "0123456789");

    if (digits == 0 || digits > MAX_NUMBER_DIGITS || !text_starts_with(text + digits, unit)) {
        return NULL;
    }
    *number = 0;
    for (size_t i = 0; i < digits; i++) {
        *number = *number * 10 + (text[i] - '0');
    }
    return *number > 0 ? text + digits + strlen(unit) : NULL;
}

static const char *skip_suffix(const char *text)
{
    /* Longest first. Resource names and labels spell "+" as ".". */
    static const char *const suffixes[] = {"+me.all", ".me.all", "+gfx", ".gfx",
                                           "+me",     ".me",     "-me"};

    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
        const char *suffix = suffixes[i];

        /* The label "1g.10gb.memory" has no suffix. */
        if (text_starts_with(text, suffix) && strchr(".-", text[strlen(suffix)])) {
            return text + strlen(suffix);
        }
    }
    return text;
}

const char *mig_profile_parse(const char *text, struct mig_profile *profile)
{
    struct mig_profile parsed = {0};
    const char *after_compute = take_number(text, "c.", &parsed.compute_slices);

    text = take_number(after_compute ? after_compute : text, "g.", &parsed.slices);
    text = text ? take_number(text, "gb", &parsed.gigabytes) : NULL;
    if (!text || parsed.slices > LARGE_CARD_SLICES || parsed.compute_slices > parsed.slices) {
        return NULL;
    }
    if (!after_compute) {
        parsed.compute_slices = parsed.slices;
    }
    *profile = parsed;
    return skip_suffix(text);
}

bool mig_resource_parse(const char *resource, struct mig_profile *profile)
{
    if (!text_starts_with(resource, NVIDIA_MIG_PREFIX)) {
        return false;
    }
    const char *rest = mig_profile_parse(resource + strlen(NVIDIA_MIG_PREFIX), profile);
    return same_text(rest, "") || same_text(rest, SHARED_SUFFIX);
}

int64_t mig_profile_memory(const struct mig_profile *profile)
{
    const int64_t usable_bytes_per_gigabyte = 950000000;

    return profile->gigabytes * usable_bytes_per_gigabyte;
}

struct mig_profile_name mig_profile_name(const struct mig_profile *profile)
{
    struct mig_profile_name name;

    snprintf(name.text, sizeof name.text, "%dg.%dgb", profile->slices, profile->gigabytes);
    return name;
}

int32_t mig_card_slices(const char *product, const struct mig_profile *profile)
{
    const struct gpu_card *card = gpu_card_at_least(product, 0);

    if (!card || card->profile_count == 0) {
        card = gpu_card_offering(mig_profile_name(profile).text);
    }
    return card ? card->compute_slices : LARGE_CARD_SLICES;
}

bool is_nvidia_resource(const char *resource)
{
    struct mig_profile profile;

    return same_text(resource, NVIDIA_GPU) || same_text(resource, NVIDIA_GPU SHARED_SUFFIX) ||
           mig_resource_parse(resource, &profile);
}
