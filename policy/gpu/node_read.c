/* From a Node object to pools. Topology comes from capacity, and free room from allocatable. */
#include <math.h>
#include <stdio.h>

#include "dra_pools.h"
#include "evidence.h"
#include "policy/gpu/foreign.h"
#include "policy/model/quantity.h"

/* Sums of sevenths are not exact. */
static const double card_tolerance = 1e-6;

static bool is_upgrading(const char *state)
{
    return text_ends_with(state, "-required") && !same_text(state, "upgrade-required");
}

static enum refusal read_refusal(const struct labels *labels)
{
    const char *mig_state = labels_get(labels, NVIDIA_PREFIX "mig.config.state");
    const char *upgrade = labels_get(labels, NVIDIA_PREFIX "gpu-driver-upgrade-state");
    const char *plugin = labels_get(labels, NVIDIA_PREFIX "gpu.deploy.device-plugin");

    if (same_text(mig_state, "pending") || same_text(mig_state, "rebooting") ||
        text_ends_with(plugin, "paused-for-mig-change")) {
        return REFUSAL_MIG_RECONFIGURING;
    }
    if (same_text(upgrade, "upgrade-failed")) {
        return REFUSAL_DRIVER_UPGRADE_FAILED;
    }
    if (is_upgrading(upgrade) || text_ends_with(plugin, "paused-for-driver-upgrade")) {
        return REFUSAL_DRIVER_UPGRADING;
    }
    if (plugin && strstr(plugin, "paused")) {
        return REFUSAL_PLUGIN_PAUSED;
    }
    bool is_invalid = text_ends_with(gpu_product(labels), "-MIG-INVALID");
    return is_invalid ? REFUSAL_MIG_INVALID : REFUSAL_NONE;
}

static void cut_at(char *text, const char *marker)
{
    char *found = strstr(text, marker);

    if (found) {
        *found = '\0';
    }
}

static void read_model(struct node_info *node, const struct labels *labels)
{
    const char *product = gpu_product(labels);

    snprintf(node->model, sizeof node->model, "%s", product ? product : "");
    cut_at(node->model, "-MIG-");
    cut_at(node->model, "-SHARED");
}

static void set_geometry(struct pool *pool, const struct evidence *evidence)
{
    int32_t capacity = pool->capacity;

    if (!pool_is_shared(pool)) {
        pool->devices = capacity;
    } else if (evidence->replicas > 1 && capacity % evidence->replicas == 0) {
        /* If the replicas have just been raised, the labelled count still holds. */
        int32_t most = evidence->devices > 0 ? evidence->devices : capacity;
        pool->devices = (int32_t)min64(capacity / evidence->replicas, most);
    } else {
        /* With no count either, one device is the reading that keeps every limit safe. */
        pool->devices = (int32_t)min64(max64(evidence->devices, 1), capacity);
    }
    pool->replicas = (capacity + pool->devices - 1) / pool->devices;
}

/* Under the mixed strategy gpu.count counts partitioned cards too, so fewer devices are normal. */
static bool disagrees(const struct pool *pool, const struct evidence *evidence, bool is_mixed)
{
    if (!evidence->labelled || evidence->devices == 0 || evidence->ruled) {
        return false;
    }
    bool may_be_fewer = is_mixed && !pool->partitioned;
    return pool->devices > evidence->devices ||
           (pool->devices < evidence->devices && !may_be_fewer) ||
           pool->replicas != evidence->replicas;
}

static double card_fraction(const struct pool *pool, const struct evidence *evidence,
                            int32_t card_slices)
{
    if (evidence->card_fraction > 0) {
        return evidence->card_fraction;
    }
    bool is_fraction_known = evidence->is_vgpu && evidence->vgpu_fraction > 0;
    double fraction = is_fraction_known ? evidence->vgpu_fraction : 1;

    /* However they are divided, there are no more cards than the labels count. */
    if (pool->mode == MODE_UNKNOWN && evidence->devices > 0) {
        return fraction * fmin(1, (double)evidence->devices / pool->devices);
    }
    if (is_fraction_known || evidence->profile.slices == 0) {
        return fraction;
    }
    return fmin(1, (double)evidence->profile.compute_slices / card_slices);
}

static struct pool make_pool(const struct resource_supply *supply, const struct evidence *evidence)
{
    struct pool pool = {
        .resource = supply->resource,
        .mode = evidence->sharing,
        .allocation = evidence->allocation ? evidence->allocation : ALLOCATION_DISTRIBUTED,
        .capacity = (int32_t)min64(supply->capacity, MAX_UNITS),
        .allocatable = (int32_t)min64(supply->allocatable, MAX_UNITS),
        .device_memory = evidence->device_memory,
        .partitioned = evidence->profile.slices > 0,
        .is_vgpu = evidence->is_vgpu,
        .memory_adds_up = evidence->memory_adds_up,
        .phantom = evidence->phantom,
        .is_foreign = evidence->is_foreign,
    };

    if (pool.mode == MODE_WHOLE && pool.partitioned) {
        pool.mode = MODE_MIG;
    }
    pool.fails_several_replicas = evidence->fails_several_replicas
                                      ? evidence->fails_several_replicas == TRISTATE_TRUE
                                      : pool.mode == MODE_MPS;
    set_geometry(&pool, evidence);

    /* The host does the time-slicing, so each unit here is still a device of its own. */
    if (pool.is_vgpu && !pool_is_shared(&pool) && pool.mode != MODE_UNKNOWN) {
        pool.mode = MODE_TIME_SLICED;
    }
    return pool;
}

static int32_t read_card_slices(const struct node_info *node, const struct evidence *evidence)
{
    int32_t slices = 1;

    for (size_t i = 0; i < node->pool_count; i++) {
        if (evidence[i].profile.slices > 0) {
            slices = (int32_t)max64(slices, mig_card_slices(node->model, &evidence[i].profile));
        }
    }
    return slices;
}

static double advertised_cards(const struct node_info *node, const char *vendor)
{
    double cards = 0;

    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        if (!pool->phantom && text_starts_with(pool->resource, vendor)) {
            cards += pool->capacity * pool->unit_share;
        }
    }
    return cards;
}

static bool advertises_more_than(const struct node_info *node, int32_t cards)
{
    return advertised_cards(node, NVIDIA_PREFIX) > cards + card_tolerance;
}

/* When a node advertises more than its cards can hold, only the labelled layout is real. */
static void mark_stale_layouts(struct node_info *node, const struct evidence *evidence)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        struct pool *pool = &node->pools[i];
        pool->phantom |=
            text_starts_with(pool->resource, NVIDIA_MIG_PREFIX) && !evidence[i].labelled;
    }
}

/* If that is still too much, some cards are of a model that the labels do not describe. */
static void mark_other_models(struct node_info *node, const struct evidence *evidence)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        struct pool *pool = &node->pools[i];

        pool->inconsistent |= !evidence[i].ruled;
        if (!pool->partitioned && !evidence[i].memory_is_ruled) {
            pool->device_memory = 0;
        }
    }
}

/* Under the single strategy no label counts cards, and slices that fit no instance go unused. */
static int32_t cards_of_single_layout(const struct pool *pool, const struct mig_profile *profile,
                                      int32_t card_slices)
{
    const int32_t double_memory_instances = 4; /* such as 1g.20gb on an 80 GB card */
    int32_t instances = (int32_t)max64(card_slices / profile->slices, 1);

    if (profile->slices == 1 && pool->devices % instances != 0 &&
        pool->devices % double_memory_instances == 0) {
        instances = double_memory_instances;
    }
    int64_t per_card = instances * max64(profile->slices / profile->compute_slices, 1);
    return (int32_t)((pool->devices + per_card - 1) / per_card);
}

static void count_cards(struct node_info *node, const struct evidence *evidence,
                        int32_t card_slices)
{
    const struct labels *labels = &node->object->labels;
    int32_t labelled = label_count(labels, NVIDIA_GPU ".count");
    const struct pool *first = &node->pools[0];
    bool is_single = node->pool_count == 1 && evidence->profile.slices > 0 &&
                     evidence->card_fraction == 0 &&
                     !text_starts_with(first->resource, NVIDIA_MIG_PREFIX);

    if (is_single) {
        node->cards = cards_of_single_layout(first, &evidence->profile, card_slices);
        return;
    }
    bool is_mixed = same_text(labels_get(labels, NVIDIA_PREFIX "mig.strategy"), "mixed");
    if (labelled > 0 && advertises_more_than(node, labelled)) {
        mark_stale_layouts(node, evidence);
    }
    if (labelled > 0 && advertises_more_than(node, labelled)) {
        mark_other_models(node, evidence);
    }
    node->cards = (int32_t)ceil(advertised_cards(node, "") - card_tolerance);
    if (is_mixed || node->cards == 0) {
        node->cards = (int32_t)max64(node->cards, labelled);
    }
}

/* A unit is less than the name promises: a card, or a MIG instance, to oneself. Under HAMi a pod
 * has all of a card's memory unless it asks for less. */
static bool falls_short(const struct pool *pool)
{
    if ((pool->unit_share == 1 && !pool->is_vgpu) || pool->is_foreign ||
        text_ends_with(pool->resource, SHARED_SUFFIX)) {
        return false;
    }
    bool names_a_slice = text_starts_with(pool->resource, NVIDIA_MIG_PREFIX);
    return !names_a_slice || pool_is_shared(pool);
}

/* A resource that has gone keeps its key, valued 0. One that has been renamed also keeps its
 * capacity, for five minutes. */
static bool is_pool(const struct node *object, const struct resource_supply *supply,
                    const struct settings *settings)
{
    for (size_t i = 0; supply->allocatable == 0 && i < object->resource_count; i++) {
        const struct resource_supply *other = &object->resources[i];

        if (other->allocatable > 0 && are_renamed_twins(supply->resource, other->resource)) {
            return false;
        }
    }
    return supply->capacity > 0 && is_gpu_resource(settings, supply->resource);
}

static void read_pools(struct node_info *node, const struct settings *settings,
                       const struct plugin_configs *plugins)
{
    const struct node *object = node->object;
    bool is_mixed = same_text(labels_get(&object->labels, NVIDIA_PREFIX "mig.strategy"), "mixed");
    struct evidence evidence[MAX_POOLS] = {0};

    for (size_t i = 0; i < object->resource_count && node->pool_count < MAX_POOLS; i++) {
        const struct resource_supply *supply = &object->resources[i];

        if (is_pool(object, supply, settings)) {
            size_t index = node->pool_count++;
            evidence[index] = gather_evidence(object, supply, settings, plugins);
            node->pools[index] = make_pool(supply, &evidence[index]);
        }
    }
    int32_t card_slices = read_card_slices(node, evidence);
    for (size_t i = 0; i < node->pool_count; i++) {
        struct pool *pool = &node->pools[i];
        pool->unit_share = card_fraction(pool, &evidence[i], card_slices) / pool->replicas;
        pool->falls_short = falls_short(pool);
        pool->inconsistent = !pool->phantom && disagrees(pool, &evidence[i], is_mixed);
    }
    count_cards(node, evidence, card_slices);
    node->cards = node->pool_count > 0 ? node->cards
                                       : (int32_t)max64(node->cards, cards_for_machines(object));
}

static size_t count_pools(const struct node *object, const struct settings *settings)
{
    size_t count = 0;

    for (size_t i = 0; i < object->resource_count && count < MAX_POOLS; i++) {
        count += is_pool(object, &object->resources[i], settings);
    }
    return count;
}

struct node_info *node_read(const struct node *object, const struct settings *settings,
                            const struct plugin_configs *plugins)
{
    const struct labels *labels = &object->labels;
    struct node_info *node = node_new(count_pools(object, settings) + count_device_pools(object));

    *node = (struct node_info){
        .object = object,
        .cpu_milli = object->cpu_milli,
        .memory_bytes = object->memory_bytes,
        .pod_slots = object->pod_limit,
        .is_in_service = !object->cordoned && node_is_ready(object),
        .has_large_images = object->images.count > 0,
        .refusal = read_refusal(labels),
        .has_hold = object->hold != NULL,
        .zone = labels_get(labels, ZONE_LABEL),
        .hostname = labels_get(labels, HOSTNAME_LABEL),
        .clique = labels_get(labels, CLIQUE_LABEL),
        .mig_failed = same_text(labels_get(labels, NVIDIA_PREFIX "mig.config.state"), "failed"),
    };
    for (size_t i = 0; i < object->taint_count; i++) {
        node->has_soft_taints |= taint_is_soft(&object->taints[i]);
    }
    read_model(node, labels);
    name_model(node, object->hami_model);
    read_pools(node, settings, plugins);
    if (object->devices && object->devices->count > 0) {
        read_device_pools(node);
    }
    return node;
}

bool node_shows_cards(const struct node_info *node)
{
    const struct labels *labels = &node->object->labels;

    if (foreign_system_of(node) == FOREIGN_MACHINES) {
        return false;
    }
    return node->refusal != REFUSAL_NONE || labels_get(labels, NVIDIA_GPU ".count") ||
           labels_get(labels, NVIDIA_GPU ".product") ||
           labels_get(labels, "cloud.google.com/gke-accelerator") ||
           same_text(labels_get(labels, NVIDIA_GPU ".present"), "true");
}
