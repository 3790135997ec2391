/* The NVIDIA device plugin's ConfigMap: each key holds one YAML or JSON config. The plugin's
 * environment overrides it. */
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/yaml.h"
#include "decoder.h"
#include "policy/gpu/mig.h"
#include "policy/model/quantity.h"

enum {
    RESOURCE_NAME_BYTES = 128,
};

struct counted_configs {
    struct plugin_configs configs; /* first, so that a pointer to it is one to the whole */
    struct arena arena;
};

static bool read_shared_resource(struct arena *arena, const struct yaml_node *item,
                                 struct shared_resource *shared, struct error *error)
{
    const char *name = yaml_text(item, "name");
    const char *replicas = yaml_text(item, "replicas");
    char resource[RESOURCE_NAME_BYTES];

    if (!name || !replicas || !count_parse(replicas, &shared->replicas) || shared->replicas < 2) {
        return FAIL(error, "line %u: a shared resource needs a name and 2 or more replicas",
                    item->line);
    }
    snprintf(resource, sizeof resource, "%s%s", strchr(name, '/') ? "" : NVIDIA_PREFIX, name);
    shared->resource = arena_strdup(arena, resource);
    return true;
}

static bool read_config(struct arena *arena, const struct yaml_node *root,
                        struct plugin_config *config, struct error *error)
{
    const struct yaml_node *flags = yaml_get(yaml_get(root, "flags"), "plugin");
    const struct yaml_node *mps = yaml_get(yaml_get(root, "sharing"), "mps");

    if (root && root->kind != YAML_MAP) {
        return FAIL(error, "line %u: expected a map", root->line);
    }
    config->packs = same_text(yaml_text(flags, "sharedDevicesAllocationPolicy"), "packed");
    config->uses_mps = yaml_get(mps, "resources") != NULL;
    config->fails_several_replicas = config->uses_mps;

    const struct yaml_node *sharing =
        config->uses_mps ? mps : yaml_get(yaml_get(root, "sharing"), "timeSlicing");
    const struct yaml_node *resources = yaml_get(sharing, "resources");
    yaml_to_bool(yaml_get(sharing, "renameByDefault"), &config->renames);
    yaml_to_bool(yaml_get(sharing, "failRequestsGreaterThanOne"), &config->fails_several_replicas);
    config->shared = ARENA_NEW(arena, struct shared_resource, resources ? resources->count : 0);
    YAML_FOR_EACH(item, resources) {
        if (!read_shared_resource(arena, item, &config->shared[config->shared_count++], error)) {
            return false;
        }
    }
    return true;
}

static void add_config(struct counted_configs *counted, const cJSON *member)
{
    struct arena scratch = {0};
    struct error error;
    struct plugin_config config = {.key = arena_strdup(&counted->arena, member->string)};
    struct span text = span_of(member->valuestring ? member->valuestring : "");
    const struct yaml_node *documents = yaml_load(&scratch, member->string, text, &error);

    if (documents && read_config(&counted->arena, documents->first, &config, &error)) {
        counted->configs.items[counted->configs.count++] = config;
    } else {
        LOG(LOG_WARN, "device plugin config ignored", LOG_TEXT("key", member->string),
            LOG_TEXT("error", error.text));
    }
    arena_free(&scratch);
}

static void destroy(void *object)
{
    arena_free(&((struct counted_configs *)object)->arena);
}

const struct plugin_configs *plugin_configs_decode(const cJSON *config_map)
{
    const cJSON *data = json_object(config_map, "data");
    const cJSON *member = NULL;
    struct counted_configs *counted = counted_new(sizeof *counted, destroy);

    counted->configs.items =
        ARENA_NEW(&counted->arena, struct plugin_config, (size_t)cJSON_GetArraySize(data));
    cJSON_ArrayForEach(member, data) {
        add_config(counted, member);
    }
    return &counted->configs;
}

bool plugin_pod_packs(const cJSON *spec)
{
    const cJSON *containers = json_array(spec, "containers");
    const cJSON *container = NULL;

    cJSON_ArrayForEach(container, containers) {
        const cJSON *variables = json_array(container, "env");
        const cJSON *variable = NULL;

        cJSON_ArrayForEach(variable, variables) {
            /* A value that comes from elsewhere may be anything. */
            if (json_string_is(variable, "name", ALLOCATION_POLICY_VARIABLE) &&
                (json_string_is(variable, "value", "packed") || json_get(variable, "valueFrom"))) {
                return true;
            }
        }
    }
    return false;
}
