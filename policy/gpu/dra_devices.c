/* A node's devices, from its ResourceSlices and the DeviceTaintRules. */
#include "dra_pools.h"
#include "policy/gpu/dra.h"
#include "policy/model/memory.h"

bool is_gpu_driver(const struct settings *settings, const char *driver)
{
    return same_text(driver, NVIDIA_DRIVER) || names_contain(&settings->dra_drivers, driver);
}

struct object_table node_slices(const struct snapshot *snapshot, const char *node_name)
{
    const struct object_table *all = snapshot->objects[KIND_RESOURCE_SLICE];
    size_t first = object_table_index(all, (struct object_meta){node_name, .name = ""});
    size_t end = first;

    while (end < all->count && same_text(all->slots[end].object->namespace_name, node_name)) {
        end++;
    }
    return end > first ? (struct object_table){&all->slots[first], end - first}
                       : (struct object_table){0};
}

static const struct resource_slice *slice_at(const struct object_table *slices, size_t index)
{
    return (const struct resource_slice *)slices->slots[index].object;
}

enum pool_state {
    POOL_COMPLETE,
    POOL_INCOMPLETE,
    POOL_OUTDATED,
};

static enum pool_state pool_state_of(const struct object_table *slices,
                                     const struct resource_slice *slice)
{
    int64_t published = 0;

    for (size_t i = 0; i < slices->count; i++) {
        const struct resource_slice *other = slice_at(slices, i);

        if (same_text(other->pool, slice->pool) && same_text(other->driver, slice->driver)) {
            if (other->generation > slice->generation) {
                return POOL_OUTDATED;
            }
            published += other->generation == slice->generation;
        }
    }
    return published < slice->pool_slices ? POOL_INCOMPLETE : POOL_COMPLETE;
}

static void add_counter(struct counters *counters, struct counter counter)
{
    counters->items = xreallocarray(counters->items, counters->count + 1, sizeof counter);
    counters->items[counters->count++] = counter;
}

static struct partitionable_card *find_card(const struct node_devices *devices,
                                            uint64_t counter_set)
{
    for (size_t i = 0; i < devices->card_count; i++) {
        if (devices->cards[i].counter_set == counter_set) {
            return &devices->cards[i];
        }
    }
    return NULL;
}

static void add_device(struct node_devices *devices, const struct device *device)
{
    const struct device_kind *kind = device->kind;

    devices->items = xreallocarray((void *)devices->items, devices->total + 1, sizeof(void *));
    devices->items[devices->total++] = device;
    for (size_t i = 0; kind->is_shareable && i < kind->capacity_count; i++) {
        const struct capacity *capacity = &kind->capacities[i];

        add_counter(&devices->counters,
                    (struct counter){share_key(device, capacity->key), capacity->value});
    }
    if (device_is_partition(device) && !find_card(devices, device->counter_set)) {
        devices->cards =
            xreallocarray(devices->cards, devices->card_count + 1, sizeof *devices->cards);
        devices->cards[devices->card_count++] =
            (struct partitionable_card){device->counter_set, .slices = card_slices_of(device)};
    }
}

struct device_copy {
    struct device_copy *next;
    struct device device;
    struct taint taints[];
};

static bool is_unset_or(const char *wanted, const char *text)
{
    return !wanted || same_text(wanted, text);
}

static bool rule_selects(const struct device_taint_rule *rule, const struct object_table *classes,
                         const struct resource_slice *slice, const struct device *device)
{
    if (!is_unset_or(rule->pool, slice->pool) || !is_unset_or(rule->device, device->name) ||
        !is_unset_or(rule->driver, slice->driver)) {
        return false;
    }
    if (rule->class_name) {
        const struct device_class *class = device_class_named(classes, rule->class_name);

        if (!class || selectors_match(&class->selectors, device) != CEL_TRUE) {
            return false;
        }
    }
    return selectors_match(&rule->selectors, device) == CEL_TRUE;
}

/* With one more taint, unless that is NULL. */
static struct device *copy_device(struct node_devices *devices, const struct device *device,
                                  const struct taint *taint)
{
    struct device_copy *copy =
        allocated(malloc(sizeof *copy + (device->taint_count + 1) * sizeof *taint));

    *copy = (struct device_copy){devices->copies, *device};
    devices->copies = copy;
    for (size_t i = 0; i < device->taint_count; i++) {
        copy->taints[i] = device->taints[i];
    }
    if (taint) {
        copy->taints[copy->device.taint_count++] = *taint;
    }
    copy->device.taints = copy->taints;
    return &copy->device;
}

static const struct device *under_rules(struct node_devices *devices,
                                        const struct resource_slice *slice,
                                        const struct device *device)
{
    for (size_t i = 0; i < devices->taint_rules->count; i++) {
        const struct device_taint_rule *rule =
            (const struct device_taint_rule *)devices->taint_rules->slots[i].object;

        if (rule->keeps_claims_off && rule_selects(rule, devices->classes, slice, device)) {
            device = copy_device(devices, device, &rule->taint);
        }
    }
    return device;
}

/* kube-scheduler gives out nothing from a pool that lacks a slice, but its pods run on. */
static void add_slice(struct node_devices *devices, const struct resource_slice *slice,
                      enum pool_state state)
{
    static const struct taint incomplete = {"incomplete-pool", NULL, "NoSchedule"};

    for (size_t i = 0; i < slice->device_count; i++) {
        const struct device *device = under_rules(devices, slice, &slice->devices[i]);

        add_device(devices,
                   state == POOL_INCOMPLETE ? copy_device(devices, device, &incomplete) : device);
    }
    for (size_t i = 0; i < slice->counters.count; i++) {
        add_counter(&devices->counters, slice->counters.items[i]);
    }
}

static void add_slices(struct node_devices *devices, const struct snapshot *snapshot,
                       const struct object_table *slices, bool are_gpus)
{
    for (size_t i = 0; i < slices->count; i++) {
        const struct resource_slice *slice = slice_at(slices, i);
        const enum pool_state state = is_gpu_driver(snapshot->settings, slice->driver) == are_gpus
                                          ? pool_state_of(slices, slice)
                                          : POOL_OUTDATED;

        if (state != POOL_OUTDATED) {
            add_slice(devices, slice, state);
        }
    }
}

static void find_whole_cards(struct node_devices *devices)
{
    for (size_t i = 0; i < devices->count; i++) {
        struct partitionable_card *card = find_card(devices, devices->items[i]->counter_set);

        if (card && text_starts_with(devices->items[i]->resource, WHOLE_CARD_RESOURCE)) {
            card->is_offered_whole = true;
        }
    }
}

/* Under dynamic MIG, counters keep a card and its instances from being given out together. */
static void mark_mig_parents(struct node_devices *devices)
{
    for (size_t i = 0; i < devices->count; i++) {
        const struct device *instance = devices->items[i];
        const char *parent = instance->counter_set ? NULL : device_text(instance, "parentUUID");

        for (size_t k = 0; parent && k < devices->count; k++) {
            const struct device *card = devices->items[k];

            if (!card->is_mig_parent && same_text(device_text(card, "uuid"), parent)) {
                struct device *copy = copy_device(devices, card, NULL);

                copy->is_mig_parent = true;
                devices->items[k] = copy;
            }
        }
    }
}

/* The driver withdraws a card's GPU device once its vfio device is in use. */
static void mark_vfio_twins(struct node_devices *devices)
{
    for (size_t i = 0; i < devices->count; i++) {
        const struct device *vfio = devices->items[i];
        const char *uuid =
            same_text(device_text(vfio, "type"), "vfio") ? device_text(vfio, "uuid") : NULL;

        for (size_t k = 0; uuid && k < devices->count; k++) {
            if (k != i && same_text(device_text(devices->items[k], "uuid"), uuid)) {
                struct device *copy = copy_device(devices, vfio, NULL);

                copy->is_listed_twice = true;
                copy->resource = devices->items[k]->resource;
                copy->units = devices->items[k]->units;
                devices->items[i] = copy;
            }
        }
    }
}

bool node_devices_read(struct node_devices *devices, const struct snapshot *snapshot,
                       const char *node_name)
{
    const struct object_table slices = node_slices(snapshot, node_name);

    *devices = (struct node_devices){.classes = snapshot->objects[KIND_DEVICE_CLASS],
                                     .taint_rules = snapshot->objects[KIND_TAINT_RULE]};
    add_slices(devices, snapshot, &slices, true);
    devices->count = devices->total;
    add_slices(devices, snapshot, &slices, false);
    if (devices->total == 0) {
        node_devices_free(devices);
        return false;
    }
    if (devices->counters.count > 0) {
        qsort(devices->counters.items, devices->counters.count, sizeof(struct counter),
              compare_counters);
    }
    find_whole_cards(devices);
    mark_mig_parents(devices);
    mark_vfio_twins(devices);
    return true;
}

void node_devices_free(struct node_devices *devices)
{
    for (struct device_copy *copy = devices->copies, *next = NULL; copy; copy = next) {
        next = copy->next;
        free(copy);
    }
    free((void *)devices->items);
    free(devices->counters.items);
    free(devices->cards);
}
