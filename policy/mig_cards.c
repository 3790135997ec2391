/* Names and counts follow NVIDIA's GPU Operator. Start positions are known for the A100, the A30
 * and the RTX PRO 6000; the other large cards are assumed to share the A100's. */
#include "policy/mig_cards.h"

#include <stdlib.h>

#include "policy/objects.h"

#define AT(slice) (1U << (slice))
#define AT_0_TO_3 (AT(0) | AT(1) | AT(2) | AT(3))
#define AT_0_TO_6 (AT_0_TO_3 | AT(4) | AT(5) | AT(6))

#define PROFILES(...)                                                                              \
    (const struct mig_card_profile[]){__VA_ARGS__},                                                \
        sizeof((const struct mig_card_profile[]){__VA_ARGS__}) / sizeof(struct mig_card_profile)

/* clang-format off */

/* Seven compute slices and eight of memory. The arguments are gigabytes in the profiles' names. */
#define LARGE_CARD(model, eighth, quarter, half, whole)                                            \
    {model, whole, 7, 8, PROFILES(                                                                 \
        {"1g." #eighth "gb",    1, 1, 7, AT_0_TO_6},                                               \
        {"1g." #quarter "gb",   1, 2, 4, AT(0) | AT(2) | AT(4) | AT(6)},                           \
        {"2g." #quarter "gb",   2, 2, 3, AT(0) | AT(2) | AT(4)},                                   \
        {"3g." #half "gb",      3, 4, 2, AT(0) | AT(4)},                                           \
        {"4g." #half "gb",      4, 4, 1, AT(0)},                                                   \
        {"7g." #whole "gb",     7, 8, 1, AT(0)},                                                   \
        {"1g." #eighth "gb.me", 1, 1, 1, AT_0_TO_6})}

const struct mig_card mig_cards[] = {
    LARGE_CARD("A100",   5, 10,  20,  40),
    LARGE_CARD("A100",  10, 20,  40,  80),
    LARGE_CARD("H100",  10, 20,  40,  80),
    LARGE_CARD("H100",  12, 24,  47,  94),
    LARGE_CARD("H100",  12, 24,  48,  96),
    LARGE_CARD("H20",   12, 24,  48,  96),
    LARGE_CARD("H200",  18, 35,  71, 141),
    LARGE_CARD("GH200", 12, 24,  48,  96),
    LARGE_CARD("GH200", 18, 36,  72, 144),
    LARGE_CARD("B200",  23, 45,  90, 180),
    LARGE_CARD("GB200", 23, 47,  93, 186),
    LARGE_CARD("GB200", 24, 47,  95, 189), /* the same card, under its earlier names */
    LARGE_CARD("B300",  34, 67, 135, 269),
    LARGE_CARD("GB300", 35, 70, 139, 278),
    {"A30", 24, 4, 4, PROFILES(
        {"1g.6gb",         1, 1, 4, AT_0_TO_3},
        {"2g.12gb",        2, 2, 2, AT(0) | AT(2)},
        {"4g.24gb",        4, 4, 1, AT(0)},
        {"1g.6gb.me",      1, 1, 1, AT_0_TO_3},
        {"2g.12gb.me",     2, 2, 1, AT(0) | AT(2)})},
    {"RTX-PRO-6000", 96, 4, 4, PROFILES(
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
};

/* clang-format on */

const size_t mig_card_count = sizeof mig_cards / sizeof *mig_cards;

const struct mig_card_profile *mig_card_profile(const struct mig_card *card, const char *name)
{
    for (size_t i = 0; i < card->profile_count; i++) {
        if (same_text(card->profiles[i].name, name)) {
            return &card->profiles[i];
        }
    }
    return NULL;
}

/* By whole words, so that an H200 is neither an H20 nor a GH200. */
static bool names_model(const char *product, const char *model)
{
    for (const char *at = strcasestr(product, model); at; at = strcasestr(at + 1, model)) {
        char after = at[strlen(model)];

        if ((at == product || at[-1] == '-') && (after == '\0' || after == '-')) {
            return true;
        }
    }
    return false;
}

static int64_t nominal_memory(const struct mig_card *card)
{
    return (int64_t)card->gigabytes << 30;
}

static int64_t memory_gap(const struct mig_card *card, int64_t memory)
{
    return llabs(nominal_memory(card) - memory);
}

/* A card reports a little less than its nominal size. */
static bool fits(const struct mig_card *card, const char *product, int64_t memory,
                 const char *offered)
{
    return names_model(product, card->model) &&
           (memory == 0 || memory_gap(card, memory) <= nominal_memory(card) / 10) &&
           (!offered || mig_card_profile(card, offered));
}

const struct mig_card *mig_card_find(const char *product, int64_t memory, const char *offered)
{
    const struct mig_card *best = NULL;

    for (size_t i = 0; product && i < mig_card_count; i++) {
        const struct mig_card *card = &mig_cards[i];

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
