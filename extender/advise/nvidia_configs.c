/* The files that NVIDIA's MIG manager and device plugin read. */
#include "policy/gpu/mig.h"
#include "wording.h"

/* The MIG manager says "1g.10gb+me" where a resource's name says "1g.10gb.me". */
static void put_profile(struct buffer *text, const char *name)
{
    const char *suffix = strstr(name, "gb.");

    if (suffix) {
        buffer_printf(text, "%.*sgb+%s", (int)(suffix - name), name, suffix + strlen("gb."));
    } else {
        buffer_puts(text, name);
    }
}

void put_devices(struct buffer *text, const struct gpu_card *card,
                 const struct mig_devices *devices)
{
    size_t start = text->length;

    for (size_t i = 0; i < card->profile_count; i++) {
        if (devices->instances[i] > 0) {
            buffer_printf(text, "%s%d x ", text->length > start ? ", " : "", devices->instances[i]);
            put_profile(text, card->profiles[i].name);
        }
    }
    if (devices->whole > 0) {
        buffer_printf(text, "%s%d x whole card", text->length > start ? ", " : "", devices->whole);
    }
}

static void put_card_indexes(struct buffer *yaml, const struct mig_layout *layout,
                             const struct mig_devices *devices)
{
    const char *separator = "[";

    for (int32_t i = 0; i < layout->card_count; i++) {
        if (mig_devices_equal(&layout->cards[i], devices)) {
            buffer_printf(yaml, "%s%d", separator, i);
            separator = ", ";
        }
    }
    buffer_puts(yaml, "]\n");
}

static bool repeats_earlier_card(const struct mig_layout *layout, int32_t card)
{
    for (int32_t i = 0; i < card; i++) {
        if (mig_devices_equal(&layout->cards[i], &layout->cards[card])) {
            return true;
        }
    }
    return false;
}

static void put_instances(struct buffer *yaml, const struct gpu_card *card,
                          const struct mig_devices *devices)
{
    struct mig_devices none = {0};

    buffer_printf(yaml, "      mig-devices:%s\n", mig_devices_equal(devices, &none) ? " {}" : "");
    for (size_t i = 0; i < card->profile_count; i++) {
        if (devices->instances[i] > 0) {
            buffer_puts(yaml, "        \"");
            put_profile(yaml, card->profiles[i].name);
            buffer_printf(yaml, "\": %d\n", devices->instances[i]);
        }
    }
}

void put_proposed_layout(struct buffer *yaml, const struct proposal *proposal)
{
    const struct mig_layout *layout = &proposal->mig.after;

    buffer_printf(yaml, "  %s:\n", proposal->label.value);
    for (int32_t i = 0; i < layout->card_count; i++) {
        const struct mig_devices *devices = &layout->cards[i];

        if (repeats_earlier_card(layout, i)) {
            continue;
        }
        buffer_puts(yaml, "    - devices: ");
        put_card_indexes(yaml, layout, devices);
        buffer_printf(yaml, "      mig-enabled: %s\n", devices->whole ? "false" : "true");
        if (!devices->whole) {
            put_instances(yaml, proposal->mig.card, devices);
        }
    }
}

void put_operator_layouts(struct buffer *yaml, const struct mig_manager *manager)
{
    const char *every_card = "    - devices: all\n      mig-enabled:";

    buffer_printf(yaml, "  all-disabled:\n%s false\n", every_card);
    buffer_printf(yaml, "  all-enabled:\n%s true\n      mig-devices: {}\n", every_card);
    for (const struct layout_in_use *layout = manager->layouts; layout; layout = layout->next) {
        if (layout->card) {
            buffer_printf(yaml, "  %s:\n%s true\n", layout->name, every_card);
            put_instances(yaml, layout->card, &layout->each);
        }
    }
}

void put_plugin_config(struct buffer *yaml, const struct proposal *proposal)
{
    const struct sharing_change *sharing = &proposal->sharing;

    buffer_puts(yaml, "version: v1\n");
    if (sharing->replicas > 1) {
        buffer_printf(yaml,
                      "sharing:\n"
                      "  timeSlicing:\n"
                      "    renameByDefault: %s\n"
                      "    resources:\n"
                      "      - name: " NVIDIA_GPU "\n"
                      "        replicas: %d\n",
                      sharing->renames ? "true" : "false", sharing->replicas);
    }
}
