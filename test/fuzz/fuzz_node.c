/* MIG names and node labels. Each line is LABEL=VALUE or RESOURCE:COUNT. */
#include <math.h>
#include <stdlib.h>

#include "../../extender/cache/cache_state.h"
#include "base/json.h"
#include "cluster.h"
#include "fuzz.h"
#include "policy/gpu/mig.h"

static void check_mig_name(const char *name)
{
    struct mig_profile profile;

    if (mig_resource_parse(name, &profile)) {
        REQUIRE(is_nvidia_resource(name));
        REQUIRE(profile.compute_slices >= 1 && profile.compute_slices <= profile.slices);
        REQUIRE(profile.slices <= mig_card_slices(NULL, &profile));
        REQUIRE(mig_profile_memory(&profile) > 0);
    }
}

static cJSON *node_from_lines(char *lines)
{
    cJSON *node = cJSON_Parse("{\"metadata\": {\"name\": \"fuzzed\"}}");
    cJSON *labels = cJSON_AddObjectToObject(cJSON_GetObjectItem(node, "metadata"), "labels");
    cJSON *supply = cJSON_AddObjectToObject(cJSON_AddObjectToObject(node, "status"), "allocatable");

    for (char *line = NULL; (line = strsep(&lines, "\n"));) {
        char *separator = strpbrk(line, "=:");

        if (separator) {
            cJSON *map = *separator == '=' ? labels : supply;

            *separator = '\0';
            REQUIRE(cJSON_AddStringToObject(map, line, separator + 1));
        }
        check_mig_name(line);
    }
    return node;
}

static void check_pools(const struct node_info *node)
{
    REQUIRE(node->pool_count <= MAX_POOLS && node->cards >= 0);
    REQUIRE(isfinite(node_free_cards(node)) && node_free_cards(node) >= 0);
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        REQUIRE(pool->devices >= 1 && pool->replicas >= 1);
        REQUIRE(pool->allocatable >= 0 && pool->allocatable <= pool->capacity);
        REQUIRE(pool->unit_share > 0 && pool->unit_share <= 1);
        REQUIRE(pool_usable_memory(pool) >= 0 && pool_usable_memory(pool) <= pool->device_memory);
    }
}

void fuzz_one(struct span input)
{
    char *lines = fuzz_string(input);
    cJSON *json = node_from_lines(lines);
    struct error problem;
    const struct node *object = node_decode(json, &problem);

    if (object) {
        struct cache *cache = sample_cache(sample_config());
        uint32_t position = store_put_node(cache->store, object);

        check_pools(store_view(cache->store)->nodes[position]);
        check_and_free(cache);
    }
    node_release(object);
    cJSON_Delete(json);
    free(lines);
}
