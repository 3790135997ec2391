/* Devices are counted under the names that NVIDIA's device plugin would give them, so that the
 * cost, the mix and every report treat both alike. */
#include "dra_pools.h"

#include <math.h>
#include <stdio.h>

#include "policy/gpu/dra.h"
#include "policy/gpu/mig.h"
#include "policy/model/memory.h"
#include "policy/model/object_table.h"

static bool read_profile(const struct device *device, struct mig_profile *profile)
{
    const char *name = device_text(device, "profile");

    return same_text(device_text(device, "type"), "mig") && name &&
           mig_profile_parse(name, profile);
}

/* AMD's driver publishes each partition of a card as a device. NULL for any other. */
static const char *partitioned_card_of(const struct device *device)
{
    return device_text(device, "partitionProfile") ? device_text(device, "parentPciAddr") : NULL;
}

/* The partitions of dynamic MIG differ in size, so each of their slices has as many shares. */
static int32_t shares_of(const struct device_kind *kind, bool is_partition)
{
    const int32_t shares_of_memory = 8;

    if (!kind->measure) {
        return 1;
    }
    return is_partition && kind->unit > 1
               ? shares_of_memory
               : (int32_t)min64(max64(kind->measure->value / kind->unit, 1), INT16_MAX);
}

/* A vfio device is a whole card, for a virtual machine. */
void classify_device(struct device *device, char resource[POOL_NAME_BYTES])
{
    const struct device_kind *kind = device->kind;
    const char *suffix = kind->is_shareable ? SHARED_SUFFIX : "";
    struct mig_profile profile;

    device->units = device->shares = shares_of(kind, false);
    if (!same_text(kind->driver, NVIDIA_DRIVER)) {
        const char *part =
            partitioned_card_of(device) ? device_text(device, "partitionProfile") : "";

        snprintf(resource, POOL_NAME_BYTES, "%s%s%s%s", kind->driver, *part ? "/" : "", part,
                 suffix);
    } else if (!read_profile(device, &profile)) {
        snprintf(resource, POOL_NAME_BYTES, NVIDIA_GPU "%s", suffix);
    } else if (device->counter_set != 0) {
        snprintf(resource, POOL_NAME_BYTES, DYNAMIC_MIG_RESOURCE "%s", suffix);
        device->shares = shares_of(kind, true);
        device->units = profile.compute_slices * device->shares;
    } else {
        snprintf(resource, POOL_NAME_BYTES, NVIDIA_MIG_PREFIX "%s%s",
                 device_text(device, "profile"), suffix);
    }
}

int32_t card_slices_of(const struct device *device)
{
    struct mig_profile profile;

    return read_profile(device, &profile)
               ? mig_card_slices(device_text(device, "productName"), &profile)
               : 0;
}

/* The fraction of a card that the device is. */
static double card_share_of(const struct node_devices *devices, const struct device *device)
{
    const char *card = partitioned_card_of(device);
    struct mig_profile profile;
    int32_t partitions = 0;

    for (size_t i = 0; card && i < devices->count; i++) {
        partitions += same_text(partitioned_card_of(devices->items[i]), card);
    }
    return read_profile(device, &profile) ? (double)profile.compute_slices / card_slices_of(device)
                                          : 1 / fmax(partitions, 1);
}

static bool has_extended_resource(const struct node *object, const char *resource)
{
    const struct object_table *classes = object->devices->classes;

    for (size_t i = 0; i < classes->count; i++) {
        if (same_text(((const struct device_class *)classes->slots[i].object)->extended_resource,
                      resource)) {
            return true;
        }
    }
    return false;
}

static struct pool pool_of(const struct node *object, const struct device *device)
{
    const double card_share = card_share_of(object->devices, device);
    bool is_instance = card_slices_of(device) > 0 || card_share < 1;
    enum gpu_mode own_mode = is_instance ? MODE_MIG : MODE_WHOLE;

    return (struct pool){
        .resource = device->resource,
        .mode = device->kind->is_shareable ? MODE_TIME_SLICED : own_mode,
        .allocation = ALLOCATION_PACKED, /* kube-scheduler takes the first device that fits */
        .replicas = device->shares,
        .device_memory = device_memory(device),
        .unit_share = card_share / device->units,
        .partitioned = is_instance,
        .falls_short = device->kind->is_shareable, /* a claim says if it means an instance */
        .takes_claims = true,
        .takes_only_claims = !has_extended_resource(object, device->resource),
    };
}

/* The partitions' capacity follows from their use: see count_claimed_devices. */
static void add_device(struct pool *pool, const struct device *device)
{
    if (device_is_partition(device)) {
        pool->devices = 1;
        return;
    }
    pool->devices++;
    pool->capacity += device->units;
    pool->allocatable += device->taint_count == 0 ? device->units : 0;
    pool->device_memory = min64(pool->device_memory, device_memory(device));
}

size_t count_device_pools(const struct node *object)
{
    const struct node_devices *devices = object->devices;
    const char *seen[MAX_POOLS];
    struct names resources = {.items = seen};

    for (size_t i = 0; devices && i < devices->count && resources.count < MAX_POOLS; i++) {
        const char *resource = devices->items[i]->resource;

        if (resource && !names_contain(&resources, resource)) {
            seen[resources.count++] = resource;
        }
    }
    return resources.count;
}

static const struct device_kind *find_only_kind(const struct node_info *node)
{
    const struct node_devices *devices = node->object->devices;
    const struct device_kind *kind = devices->items[0]->kind;

    for (size_t i = 0; i < devices->count; i++) {
        const struct device *device = devices->items[i];

        if (device->kind != kind || device->taint_count > 0 || device->consumes.count > 0) {
            return NULL;
        }
    }
    return node->pool_count == 1 && !kind->is_shareable ? kind : NULL;
}

/* What names the card of which the device is a fixed part; NULL if it is none, or does not say. */
static const char *parent_of(const struct device *device)
{
    return card_slices_of(device) > 0 ? device_text(device, "parentUUID")
                                      : partitioned_card_of(device);
}

/* Instances need not fill their card, so their sum would be too few. */
static int32_t count_cards(const struct node_devices *devices)
{
    const double tolerance = 0.01;
    struct names parents = {.items = NEW(const char *, devices->count)};
    double cards = 0;

    for (size_t i = 0; i < devices->count; i++) {
        const struct device *device = devices->items[i];

        if (device->is_mig_parent || device->is_listed_twice || device_is_partition(device)) {
            continue;
        }
        const char *parent = parent_of(device);

        if (!parent) {
            cards += card_share_of(devices, device);
        } else if (!names_contain(&parents, parent)) {
            parents.items[parents.count++] = parent;
        }
    }
    for (size_t i = 0; i < devices->card_count; i++) {
        cards += !devices->cards[i].is_offered_whole;
    }
    free((void *)parents.items);
    return (int32_t)ceil(cards + (double)parents.count - tolerance);
}

void name_model(struct node_info *node, const char *product)
{
    if (!*node->model && product) {
        snprintf(node->model, sizeof node->model, "%s", product);
        for (char *space = strchr(node->model, ' '); space; space = strchr(space, ' ')) {
            *space = '-';
        }
    }
}

/* A device plugin that has made way for DRA leaves its capacity behind, with none allocatable. */
static bool has_working_plugin(const struct node_info *node)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        if (node->pools[i].allocatable > 0) {
            return true;
        }
    }
    return false;
}

/* Where a device plugin offers the cards too, they are counted once, as its pools. */
void read_device_pools(struct node_info *node)
{
    const struct node_devices *devices = node->object->devices;
    const bool has_plugin = has_working_plugin(node);

    node->pool_count = has_plugin ? node->pool_count : 0;
    node->has_devices = true;
    for (size_t i = 0; i < devices->count; i++) {
        const struct device *device = devices->items[i];
        struct pool *pool =
            device->resource ? (struct pool *)node_pool(node, device->resource) : NULL;

        if (device->is_mig_parent || device->is_listed_twice) {
            continue;
        }
        if (!pool && device->resource && !has_plugin && node->pool_count < MAX_POOLS) {
            pool = &node->pools[node->pool_count++];
            *pool = pool_of(node->object, device);
        }
        if (pool && has_plugin) {
            pool->takes_claims = true;
        } else if (pool) {
            add_device(pool, device);
        }
    }
    name_model(node, device_text(devices->items[0], "productName"));
    if (!has_plugin) {
        node->only_kind = find_only_kind(node);
        node->cards = count_cards(devices);
    }
}
