#include "decode/mig_configs.h"

#include <ctype.h>

#include "base/log.h"
#include "base/yaml.h"
#include "decoder.h"
#include "policy/model/quantity.h"

enum {
    LONGEST_LABEL_VALUE = 63,
};

/* "all", or a list of indexes. */
static uint32_t read_cards(const struct yaml_node *devices)
{
    uint32_t cards = devices && same_text(devices->text, "all") ? UINT32_MAX : 0;

    YAML_FOR_EACH(item, devices) {
        int32_t index = 0;

        if (item->text && count_parse(item->text, &index) && index < MIG_MAX_CARDS) {
            cards |= 1U << index;
        }
    }
    return cards;
}

/* The manager says "1g.10gb+me" where a resource's name says "1g.10gb.me". A count that cannot be
 * read is too large for any card. */
static struct mig_count read_count(struct arena *arena, const struct yaml_node *item)
{
    char *profile = arena_strdup(arena, item->key ? item->key : "");
    struct mig_count count = {.profile = profile};

    for (char *plus = strchr(profile, '+'); plus; plus = strchr(plus, '+')) {
        *plus = '.';
    }
    if (!item->text || !count_parse(item->text, &count.instances)) {
        count.instances = INT32_MAX;
    }
    return count;
}

static struct mig_entry read_entry(struct arena *arena, const struct yaml_node *item)
{
    const struct yaml_node *counts = yaml_get(item, "mig-devices");
    struct mig_entry entry = {
        .cards = read_cards(yaml_get(item, "devices")),
        .is_filtered = yaml_get(item, "device-filter") != NULL,
        .counts = ARENA_NEW(arena, struct mig_count, counts ? counts->count : 0),
    };

    if (!yaml_to_bool(yaml_get(item, "mig-enabled"), &entry.is_enabled)) {
        entry.cards = 0;
    }
    YAML_FOR_EACH(count, counts) {
        entry.counts[entry.count++] = read_count(arena, count);
    }
    return entry;
}

static bool is_label_value(const char *text)
{
    const size_t length = strlen(text);

    for (size_t i = 0; i < length; i++) {
        const bool is_inside = i > 0 && i + 1 < length;

        if (!isalnum((unsigned char)text[i]) && !(is_inside && strchr("-_.", text[i]))) {
            return false;
        }
    }
    return length > 0 && length <= LONGEST_LABEL_VALUE;
}

static void add_layouts(struct mig_configs *configs, const char *name,
                        const struct yaml_node *layouts)
{
    struct arena *arena = &configs->arena;
    struct mig_config_map *map = ARENA_NEW(arena, struct mig_config_map, 1);

    *map = (struct mig_config_map){arena_strdup(arena, name),
                                   ARENA_NEW(arena, struct named_layout, layouts->count),
                                   .next = configs->maps};
    configs->maps = map;
    YAML_FOR_EACH(layout, layouts) {
        if (!is_label_value(layout->key)) {
            continue;
        }
        struct named_layout *named = &map->layouts[map->layout_count++];

        named->name = arena_strdup(arena, layout->key);
        named->entries = ARENA_NEW(arena, struct mig_entry, layout->count);
        YAML_FOR_EACH(item, layout) {
            named->entries[named->entry_count++] = read_entry(arena, item);
        }
    }
}

void mig_configs_add_map(struct mig_configs *configs, const cJSON *config_map)
{
    const char *name = json_string(json_object(config_map, "metadata"), "name");
    const char *text = json_string(json_object(config_map, "data"), "config.yaml");
    struct arena scratch = {0};
    struct error error = {"mig-configs: expected a map"};

    if (!name || !text || !strstr(text, "mig-configs")) {
        return;
    }
    const struct yaml_node *documents = yaml_load(&scratch, "config.yaml", span_of(text), &error);
    const struct yaml_node *layouts = documents ? yaml_get(documents->first, "mig-configs") : NULL;

    if (layouts && layouts->kind == YAML_MAP) {
        add_layouts(configs, name, layouts);
    } else {
        LOG(LOG_WARN, "MIG layouts ignored", LOG_TEXT("configmap", name),
            LOG_TEXT("error", error.text));
    }
    arena_free(&scratch);
}

/* A value that comes from elsewhere may be anything. */
static bool may_reboot(const cJSON *spec)
{
    const cJSON *containers = json_array(spec, "containers");
    const cJSON *container = NULL;
    bool may = false;

    cJSON_ArrayForEach(container, containers) {
        const cJSON *variable = json_find_by(json_array(container, "env"), "name", "WITH_REBOOT");

        may |= variable ? !json_string_is(variable, "value", "false")
                        : json_get(container, "envFrom") != NULL;
    }
    return may;
}

void mig_configs_add_pod(struct mig_configs *configs, const cJSON *pod)
{
    const cJSON *labels = json_object(json_object(pod, "metadata"), "labels");
    const cJSON *spec = json_object(pod, "spec");
    const cJSON *volume = json_find_by(json_array(spec, "volumes"), "name", "mig-parted-config");

    if (!json_string_is(labels, "app", "nvidia-mig-manager")) {
        return;
    }
    struct mig_manager_pod *manager = ARENA_NEW(&configs->arena, struct mig_manager_pod, 1);

    *manager = (struct mig_manager_pod){
        .node = copy_text(&configs->arena, json_string(spec, "nodeName")),
        .config_map =
            copy_text(&configs->arena, json_string(json_object(volume, "configMap"), "name")),
        .may_reboot = may_reboot(spec),
        .next = configs->managers,
    };
    configs->managers = manager;
}
