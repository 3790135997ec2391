/* The layouts that NVIDIA's MIG manager has in its ConfigMaps. */
#ifndef SLICEWISE_POLICY_PLAN_MIG_CONFIGS_H
#define SLICEWISE_POLICY_PLAN_MIG_CONFIGS_H

#include "policy/gpu/mig_layout.h"
#include "policy/model/arena.h"

struct mig_count {
    const char *profile; /* as resource names spell it */
    int32_t instances;
};

/* What a layout gives some cards. */
struct mig_entry {
    uint32_t cards;   /* a bit for each index */
    bool is_filtered; /* it is only for some PCI device IDs, which no node shows */
    bool is_enabled;
    struct mig_count *counts;
    size_t count;
};

struct named_layout {
    const char *name; /* a value for MIG_CONFIG_LABEL */
    struct mig_entry *entries;
    size_t entry_count;
};

struct mig_config_map {
    const char *name;
    struct named_layout *layouts;
    size_t layout_count;
    struct mig_config_map *next;
};

struct mig_manager_pod {
    const char *node;
    const char *config_map; /* NULL if it mounts none */
    bool may_reboot;
    struct mig_manager_pod *next;
};

/* Start from a zeroed struct. */
struct mig_configs {
    struct mig_config_map *maps;
    struct mig_manager_pod *managers;
    struct arena arena;
};

/* The one that the node's MIG manager reads; NULL if it is not known. */
const struct mig_config_map *mig_config_map_for(const struct mig_configs *configs,
                                                const char *node);

/* True unless its MIG manager is known to have reboots turned off. */
bool mig_manager_may_reboot(const struct mig_configs *configs, const char *node);

/* What the layout makes of so many cards of this kind. False if it is not for them. */
bool named_layout_apply(const struct named_layout *named, const struct gpu_card *card,
                        int32_t card_count, struct mig_layout *layout);

#endif
