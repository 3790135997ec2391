#include "policy/gpu/cards.h"
#include "policy/gpu/mig.h"
#include "suite.h"

static const struct {
    const char *product;
    int64_t mebibytes;
    const char *offered;
    int32_t gigabytes; /* of the card that should be found; 0 for none */
} lookups[] = {
    {"NVIDIA-A100-SXM4-40GB", 40960, NULL, 40},
    {"NVIDIA-A100-80GB-PCIe-SHARED", 81920, NULL, 80},
    {"NVIDIA-H100-80GB-HBM3", 81559, NULL, 80},
    {"NVIDIA-H100-NVL", 95830, NULL, 94},
    {"NVIDIA-H20", 97871, NULL, 96},
    {"NVIDIA-H200", 0, NULL, 141},
    {"NVIDIA-GH200-480GB", 97871, NULL, 96},
    {"NVIDIA-GB200", 189471, NULL, 186},
    {"NVIDIA-GB200", 189471, "1g.24gb", 189},
    {"NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition", 97887, NULL, 96},
    {"nvidia-a30", 0, NULL, 24},
    {"NVIDIA-A100-SXM4-40GB-MIG-1g.5gb", 0, "1g.5gb", 40},
    {"NVIDIA-A100", 0, "1g.10gb", 0}, /* both sizes offer it */
    {"GRID-A100-4C", 4096, NULL, 0},
    {"NVIDIA-RTX-A3000", 0, NULL, 0},
    {"GRID-A100-40C", 40960, NULL, 0}, /* a guest cannot partition it */
    {"GRID-A100-1-5C", 0, "1g.5gb", 0},
    {"NVIDIA-A800-SXM4-80GB", 81920, "1g.10gb", 80},
    {"NVIDIA-H800", 81559, "1g.10gb", 80},
    {"NVIDIA-RTX-PRO-4500-Blackwell-Server-Edition", 32623, "1g.16gb", 32},
    {"NVIDIA-RTX-PRO-5000-Blackwell", 48935, "2g.48gb", 48},
    {"Tesla-T4", 15360, NULL, 16},
    {"Tesla-T4", 15360, "1g.5gb", 0},
    {NULL, 81559, NULL, 0},
};

TEST_LOOP(a_card_is_found_by_product_and_memory, LENGTH(lookups))
{
    const struct gpu_card *card =
        gpu_card_find(lookups[_i].product, lookups[_i].mebibytes << 20, lookups[_i].offered);

    ck_assert_int_eq(card ? card->gigabytes : 0, lookups[_i].gigabytes);
}

static void check_profile(const struct gpu_card *card, const struct mig_card_profile *profile)
{
    struct mig_profile parsed;
    int32_t last_start = card->memory_slices - profile->memory_slices;

    ck_assert_pstr_eq(mig_profile_parse(profile->name, &parsed), "");
    ck_assert_int_eq(parsed.slices, profile->compute_slices);
    ck_assert_int_eq(mig_card_slices(card->model, &parsed), card->compute_slices);
    ck_assert_ptr_eq(mig_card_profile(card, profile->name), profile);
    ck_assert(profile->starts >> (last_start + 1) == 0);
    ck_assert(profile->maximum <= __builtin_popcount(profile->starts));
    ck_assert(profile->maximum * profile->compute_slices <= card->compute_slices);
}

TEST(every_profile_agrees_with_its_name_and_fits_its_card)
{
    for (const struct gpu_card *card = gpu_cards; card < gpu_cards + gpu_card_count; card++) {
        for (size_t i = 0; i < card->profile_count; i++) {
            check_profile(card, &card->profiles[i]);
        }
    }
}

TEST(every_card_is_found_by_its_own_name_and_sizes)
{
    for (const struct gpu_card *card = gpu_cards; card < gpu_cards + gpu_card_count; card++) {
        const struct gpu_card *found =
            gpu_card_find(card->model, (int64_t)card->mebibytes << 20, NULL);

        ck_assert_int_eq(found ? found->mebibytes : 0, card->mebibytes);
        ck_assert_ptr_eq(gpu_card_at_least(card->model, card->gigabytes), card);
    }
}

static const struct {
    const char *product;
    struct vgpu_type type; /* zero for none */
} vgpu_types[] = {
    {"GRID-A100-4C", {0, 4}},
    {"NVIDIA-A10-24Q-SHARED", {0, 24}},
    {"NVIDIA-H200X-141C", {0, 141}},
    {"GRID-A100-1-5CME", {1, 5}},
    {"GRID-A100D-3-40C-MIG-3g.40gb", {3, 40}},
    {"NVIDIA-RTX-Pro-6000-Blackwell-DC-1-12Q", {1, 12}},
    {"NVIDIA-A100-SXM4-40GB", {0, 0}},
    {"NVIDIA-H100-80GB-HBM3-MIG-1c.3g.40gb", {0, 0}},
    {"NVIDIA-RTX-PRO-6000-Blackwell-Max-Q-Workstation-Edition", {0, 0}},
    {"NVIDIA-B300-SXM6-AC", {0, 0}},
    {"A10-4-", {0, 0}},
    {NULL, {0, 0}},
};

TEST_LOOP(a_vgpu_type_is_read_from_the_product, LENGTH(vgpu_types))
{
    struct vgpu_type type = {0};

    ck_assert(vgpu_type_parse(vgpu_types[_i].product, &type) ==
              (vgpu_types[_i].type.gigabytes > 0));
    ck_assert_int_eq(type.slices, vgpu_types[_i].type.slices);
    ck_assert_int_eq(type.gigabytes, vgpu_types[_i].type.gigabytes);
}
