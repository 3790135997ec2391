/* The resources whose pods kube-scheduler holds back while slicewise is down. */
#include <stdlib.h>

#include "policy/gpu/cards.h"
#include "policy/gpu/mig.h"
#include "policy/gpu/read.h"
#include "policy/model/pod_request.h"
#include "schedconfig.h"

enum {
    MAX_HELD_RESOURCES = 4096,
};

/* `held` has room for one name too many, which tells of an overflow. */
static void hold(struct arena *arena, struct names *held, const char *resource)
{
    if (!resource || held->count > MAX_HELD_RESOURCES || names_contain(held, resource)) {
        return;
    }
    held->items[held->count++] = arena_strdup(arena, resource);
}

/* A node may be repartitioned or shared at any time, long after this file is written. */
static void hold_known_resources(struct arena *arena, struct names *held)
{
    hold(arena, held, NVIDIA_GPU);
    hold(arena, held, NVIDIA_GPU SHARED_SUFFIX);
    for (const struct gpu_card *card = gpu_cards; card < gpu_cards + gpu_card_count; card++) {
        for (size_t i = 0; i < card->profile_count; i++) {
            const char *profile = card->profiles[i].name;

            hold(arena, held, arena_printf(arena, NVIDIA_MIG_PREFIX "%s", profile));
            hold(arena, held, arena_printf(arena, NVIDIA_MIG_PREFIX "%s" SHARED_SUFFIX, profile));
        }
    }
}

struct names held_resources_start(struct arena *arena, const struct settings *settings)
{
    struct names held = {.items = ARENA_NEW(arena, const char *, MAX_HELD_RESOURCES + 1)};

    hold_known_resources(arena, &held);
    hold(arena, &held, MANAGED_RESOURCE);
    for (size_t i = 0; i < settings->node_rules.count; i++) {
        hold(arena, &held, settings->node_rules.items[i].resource);
    }
    return held;
}

void held_resources_add_node(struct arena *arena, struct names *held,
                             const struct settings *settings, const struct node *node)
{
    for (size_t i = 0; i < node->resource_count; i++) {
        if (is_gpu_resource(settings, node->resources[i].resource)) {
            hold(arena, held, node->resources[i].resource);
        }
    }
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

bool held_resources_finish(struct names *held, struct error *error)
{
    qsort(held->items, held->count, sizeof *held->items, compare_names);
    return held->count <= MAX_HELD_RESOURCES ||
           FAIL(error, "the cluster has more than %d GPU resource names", MAX_HELD_RESOURCES);
}
