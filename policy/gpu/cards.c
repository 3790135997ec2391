/* MIG names and counts follow NVIDIA's GPU Operator and MIG User Guide. Start positions are known
 * for the A100, the A30 and the RTX PRO 6000; the other large cards are assumed to share the
 * A100's, and those of two slices to have one instance in each half. */
#include "policy/gpu/cards.h"

#include <stdlib.h>

#include "policy/model/objects.h"

#define AT(slice) (1U << (slice))
#define AT_0_TO_1 (AT(0) | AT(1))
#define AT_0_TO_3 (AT_0_TO_1 | AT(2) | AT(3))
#define AT_0_TO_6 (AT_0_TO_3 | AT(4) | AT(5) | AT(6))

#define PROFILES(...)                                                                              \
    (const struct mig_card_profile[]){__VA_ARGS__},                                                \
        sizeof((const struct mig_card_profile[]){__VA_ARGS__}) / sizeof(struct mig_card_profile)

/* clang-format off */

/* Seven compute slices and eight of memory. The sizes are gigabytes in the profiles' names. */
#define LARGE_CARD(model, mebibytes, eighth, quarter, half, whole, ...)                            \
    {model, {__VA_ARGS__}, whole, mebibytes, 7, 8, PROFILES(                                       \
        {"1g." #eighth "gb",    1, 1, 7, AT_0_TO_6},                                               \
        {"1g." #quarter "gb",   1, 2, 4, AT(0) | AT(2) | AT(4) | AT(6)},                           \
        {"2g." #quarter "gb",   2, 2, 3, AT(0) | AT(2) | AT(4)},                                   \
        {"3g." #half "gb",      3, 4, 2, AT(0) | AT(4)},                                           \
        {"4g." #half "gb",      4, 4, 1, AT(0)},                                                   \
        {"7g." #whole "gb",     7, 8, 1, AT(0)},                                                   \
        {"1g." #eighth "gb.me", 1, 1, 1, AT_0_TO_6})}

#define PLAIN_CARD(model, mebibytes, gigabytes, ...)                                               \
    {model, {__VA_ARGS__}, gigabytes, mebibytes, 0, 0, NULL, 0}

/* Cards of one name go by rising size. Of those that offer a profile, the first is taken for a node
 * that names no model: the RTX PRO 6000 leads, as its name can grow too long for a label. */
const struct gpu_card gpu_cards[] = {
    {"A30", {0}, 24, 24576, 4, 4, PROFILES(
        {"1g.6gb",         1, 1, 4, AT_0_TO_3},
        {"2g.12gb",        2, 2, 2, AT(0) | AT(2)},
        {"4g.24gb",        4, 4, 1, AT(0)},
        {"1g.6gb.me",      1, 1, 1, AT_0_TO_3},
        {"2g.12gb.me",     2, 2, 1, AT(0) | AT(2)})},
    {"RTX-PRO-6000", {"RTX-PRO-Server-6000", "RTXPRO6000BSE"}, 96, 97887, 4, 4, PROFILES(
        {"1g.24gb",        1, 1, 4, AT_0_TO_3},
        {"2g.48gb",        2, 2, 2, AT(0) | AT(2)},
        {"4g.96gb",        4, 4, 1, AT(0)},
        {"1g.24gb.gfx",    1, 1, 4, AT_0_TO_3},
        {"2g.48gb.gfx",    2, 2, 2, AT(0) | AT(2)},
        {"4g.96gb.gfx",    4, 4, 1, AT(0)},
        {"1g.24gb-me",     1, 1, 4, AT_0_TO_3},
        {"2g.48gb-me",     2, 2, 2, AT(0) | AT(2)},
        {"1g.24gb.me",     1, 1, 1, AT_0_TO_3},
        {"1g.24gb.me.all", 1, 1, 1, AT_0_TO_3},
        {"2g.48gb.me.all", 2, 2, 1, AT(0) | AT(2)})},
    {"RTX-PRO-5000", {0}, 48, 48935, 2, 2, PROFILES(
        {"1g.24gb",        1, 1, 2, AT_0_TO_1},
        {"2g.48gb",        2, 2, 1, AT(0)},
        {"1g.24gb.gfx",    1, 1, 2, AT_0_TO_1},
        {"2g.48gb.gfx",    2, 2, 1, AT(0)},
        {"1g.24gb-me",     1, 1, 2, AT_0_TO_1},
        {"1g.24gb.me",     1, 1, 1, AT_0_TO_1},
        {"1g.24gb.me.all", 1, 1, 1, AT_0_TO_1})},
    {"RTX-PRO-4500", {0}, 32, 32623, 2, 2, PROFILES(
        {"1g.16gb",        1, 1, 2, AT_0_TO_1},
        {"2g.32gb",        2, 2, 1, AT(0)},
        {"1g.16gb.gfx",    1, 1, 2, AT_0_TO_1},
        {"2g.32gb.gfx",    2, 2, 1, AT(0)},
        {"1g.16gb-me",     1, 1, 2, AT_0_TO_1},
        {"1g.16gb.me.all", 1, 1, 1, AT_0_TO_1})},
    LARGE_CARD("A100",   40960,  5, 10,  20,  40, "A100X"),
    LARGE_CARD("A100",   81920, 10, 20,  40,  80, "A100D", "A100DX"),
    LARGE_CARD("A800",   40960,  5, 10,  20,  40, NULL),
    LARGE_CARD("A800",   81920, 10, 20,  40,  80, "A800D", "A800DX"),
    LARGE_CARD("H100",   81559, 10, 20,  40,  80, "H100XM"),
    LARGE_CARD("H100",   95830, 12, 24,  47,  94, "H100L", "H100XL"),
    LARGE_CARD("H100",   97871, 12, 24,  48,  96, NULL),
    LARGE_CARD("H800",   81559, 10, 20,  40,  80, "H800XM"),
    LARGE_CARD("H800",   95830, 12, 24,  47,  94, "H800L"),
    LARGE_CARD("H20",    97871, 12, 24,  48,  96, NULL),
    LARGE_CARD("H200",  143771, 18, 35,  71, 141, "H200X"),
    LARGE_CARD("H20",   143771, 18, 35,  71, 141, "H20X"),
    LARGE_CARD("GH200",  97871, 12, 24,  48,  96, NULL),
    LARGE_CARD("GH200", 146831, 18, 36,  72, 144, "GH200L"),
    LARGE_CARD("B200",  183359, 23, 45,  90, 180, "B200X"),
    LARGE_CARD("GB200", 189471, 23, 47,  93, 186, NULL),
    LARGE_CARD("GB200", 189471, 24, 47,  95, 189, NULL), /* under its earlier profile names */
    LARGE_CARD("B300",  275040, 34, 67, 135, 269, "B300X"),
    LARGE_CARD("GB300", 284208, 35, 70, 139, 278, NULL),
    PLAIN_CARD("K80",         11441, 12, NULL),
    PLAIN_CARD("M60",          7680,  8, NULL),
    PLAIN_CARD("P4",           7680,  8, NULL),
    PLAIN_CARD("P40",         23040, 24, NULL),
    PLAIN_CARD("P100",        16384, 16, "P100X"),
    PLAIN_CARD("V100",        16384, 16, "V100X", "V100L"),
    PLAIN_CARD("V100",        32768, 32, "V100D", "V100DX", "V100S"),
    PLAIN_CARD("T4",          15360, 16, "T4G"),
    PLAIN_CARD("A2",          15356, 16, NULL),
    PLAIN_CARD("A10",         23028, 24, "A10G"),
    PLAIN_CARD("A16",         15356, 16, NULL),
    PLAIN_CARD("A40",         46068, 48, NULL),
    PLAIN_CARD("L2",          23034, 24, NULL),
    PLAIN_CARD("L4",          23034, 24, NULL),
    PLAIN_CARD("L20",         46068, 48, NULL),
    PLAIN_CARD("L40",         46068, 48, "L40S"),
    PLAIN_CARD("RTXA5000",    23028, 24, NULL),
    PLAIN_CARD("RTXA6000",    46068, 48, NULL),
    PLAIN_CARD("RTX6000-Ada", 46068, 48, NULL),
    PLAIN_CARD("RTX5880-Ada", 46068, 48, NULL),
    PLAIN_CARD("RTX8000",     46080, 48, "RTX8000P"),
};

/* clang-format on */

const size_t gpu_card_count = sizeof gpu_cards / sizeof *gpu_cards;

const struct mig_card_profile *mig_card_profile(const struct gpu_card *card, const char *name)
{
    for (size_t i = 0; i < card->profile_count; i++) {
        if (same_text(card->profiles[i].name, name)) {
            return &card->profiles[i];
        }
    }
    return NULL;
}

/* By whole words, so that an H200 is neither an H20 nor a GH200. */
static bool has_words(const char *product, const char *model)
{
    for (const char *at = strcasestr(product, model); at; at = strcasestr(at + 1, model)) {
        char after = at[strlen(model)];

        if ((at == product || at[-1] == '-') && (after == '\0' || after == '-')) {
            return true;
        }
    }
    return false;
}

static bool names_card(const char *product, const struct gpu_card *card)
{
    for (size_t i = 0; i < MAX_CARD_ALIASES && card->aliases[i]; i++) {
        if (has_words(product, card->aliases[i])) {
            return true;
        }
    }
    return has_words(product, card->model);
}

static int64_t nominal_memory(const struct gpu_card *card)
{
    return (int64_t)card->gigabytes << 30;
}

static int64_t memory_gap(const struct gpu_card *card, int64_t memory)
{
    return llabs(nominal_memory(card) - memory);
}

/* A card reports a little less than its nominal size. */
static bool fits(const struct gpu_card *card, const char *product, int64_t memory,
                 const char *offered)
{
    return names_card(product, card) &&
           (memory == 0 || memory_gap(card, memory) <= nominal_memory(card) / 10) &&
           (!offered || mig_card_profile(card, offered));
}

const struct gpu_card *gpu_card_find(const char *product, int64_t memory, const char *offered)
{
    const struct gpu_card *best = NULL;
    struct vgpu_type type;

    if (vgpu_type_parse(product, &type)) {
        return NULL;
    }
    for (size_t i = 0; product && i < gpu_card_count; i++) {
        const struct gpu_card *card = &gpu_cards[i];

        if (!fits(card, product, memory, offered)) {
            continue;
        }
        if (best && memory == 0) {
            return NULL;
        }
        if (!best || memory_gap(card, memory) < memory_gap(best, memory)) {
            best = card;
        }
    }
    return best;
}

const struct gpu_card *gpu_card_at_least(const char *product, int32_t gigabytes)
{
    for (size_t i = 0; product && i < gpu_card_count; i++) {
        if (gpu_cards[i].gigabytes >= gigabytes && names_card(product, &gpu_cards[i])) {
            return &gpu_cards[i];
        }
    }
    return NULL;
}

const struct gpu_card *gpu_card_offering(const char *profile)
{
    for (size_t i = 0; i < gpu_card_count; i++) {
        if (mig_card_profile(&gpu_cards[i], profile)) {
            return &gpu_cards[i];
        }
    }
    return NULL;
}

/* As "4Q" or "5CME": gigabytes, the letter of a series, and "ME" if it has media engines. */
static bool is_vgpu_size(const char *word)
{
    const size_t most_digits = 3;
    size_t digits = strspn(word, "0123456789");

    if (digits == 0 || digits > most_digits || strspn(word + digits, "ABCQ") != 1) {
        return false;
    }
    const char *rest = word + digits + 1;
    rest += text_starts_with(rest, "ME") ? strlen("ME") : 0;
    return *rest == '\0' || *rest == '-';
}

bool vgpu_type_parse(const char *product, struct vgpu_type *type)
{
    int32_t slices = 0;

    for (const char *dash = product ? strchr(product, '-') : NULL; dash;
         dash = strchr(dash + 1, '-')) {
        if (is_vgpu_size(dash + 1)) {
            *type = (struct vgpu_type){slices, (int32_t)strtol(dash + 1, NULL, 10)};
            return true;
        }
        slices = dash[1] >= '1' && dash[1] <= '7' && dash[2] == '-' ? dash[1] - '0' : 0;
    }
    return false;
}
