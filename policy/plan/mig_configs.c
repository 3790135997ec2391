#include "policy/plan/mig_configs.h"

#include "policy/model/objects.h"

#define DEFAULT_CONFIG_MAP "default-mig-parted-config"

static const struct mig_manager_pod *find_manager(const struct mig_configs *configs,
                                                  const char *node)
{
    const struct mig_manager_pod *manager = configs->managers;

    while (manager && !same_text(manager->node, node)) {
        manager = manager->next;
    }
    return manager;
}

static const struct mig_config_map *find_map(const struct mig_configs *configs, const char *prefix,
                                             const char *rest)
{
    const struct mig_config_map *map = configs->maps;

    while (map &&
           !(text_starts_with(map->name, prefix) && same_text(map->name + strlen(prefix), rest))) {
        map = map->next;
    }
    return map;
}

/* Unless its ClusterPolicy names another, a newer Operator generates one for each node. */
const struct mig_config_map *mig_config_map_for(const struct mig_configs *configs, const char *node)
{
    const struct mig_manager_pod *manager = find_manager(configs, node);

    if (manager && manager->config_map && !same_text(manager->config_map, DEFAULT_CONFIG_MAP)) {
        return find_map(configs, manager->config_map, "");
    }
    const struct mig_config_map *map = find_map(configs, node, "-mig-config");
    const bool has_only_one = configs->maps && !configs->maps->next;

    if (!map && !manager && has_only_one && !text_ends_with(configs->maps->name, "-mig-config")) {
        return configs->maps;
    }
    return map ? map : find_map(configs, DEFAULT_CONFIG_MAP, "");
}

bool mig_manager_may_reboot(const struct mig_configs *configs, const char *node)
{
    const struct mig_manager_pod *manager = find_manager(configs, node);

    return !manager || manager->may_reboot;
}

/* Returns how many devices it gives one card, or -1 if the card cannot have them. */
static int32_t read_entry(const struct mig_entry *entry, const struct gpu_card *card,
                          struct mig_devices *devices)
{
    struct mig_layout packed;
    int32_t total = 0;

    *devices = (struct mig_devices){.whole = !entry->is_enabled};
    for (size_t i = 0; entry->is_enabled && i < entry->count; i++) {
        const struct mig_card_profile *profile = mig_card_profile(card, entry->counts[i].profile);

        if (!profile || entry->counts[i].instances > profile->maximum) {
            return -1;
        }
        devices->instances[profile - card->profiles] = entry->counts[i].instances;
        total += entry->counts[i].instances;
    }
    return mig_pack(card, 1, devices, &packed) ? total + devices->whole : -1;
}

/* Of the entries for certain models, the card's own is taken to be the one that fills it best. */
static bool apply_to_card(const struct named_layout *named, const struct gpu_card *card,
                          int32_t index, struct mig_devices *best)
{
    int32_t most = 0;

    for (size_t i = 0; i < named->entry_count; i++) {
        const struct mig_entry *entry = &named->entries[i];
        struct mig_devices devices;

        if (!(entry->cards & 1U << index)) {
            continue;
        }
        const int32_t count = read_entry(entry, card, &devices);

        if (count < 0 && !entry->is_filtered) {
            return false;
        }
        if (count > most) {
            most = count;
            *best = devices;
        }
    }
    return most > 0;
}

bool named_layout_apply(const struct named_layout *named, const struct gpu_card *card,
                        int32_t card_count, struct mig_layout *layout)
{
    *layout = (struct mig_layout){.card_count = card_count};
    for (int32_t i = 0; i < card_count; i++) {
        if (!apply_to_card(named, card, i, &layout->cards[i])) {
            return false;
        }
    }
    return true;
}
