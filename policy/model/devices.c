#include "policy/model/devices.h"

#include "policy/model/object_table.h"

enum {
    VERDICT_BITS = 2,
};

const struct device_class *device_class_named(const struct object_table *classes, const char *name)
{
    return (const struct device_class *)object_table_find(classes,
                                                          (struct object_meta){"", .name = name});
}

bool is_identifying(const char *name)
{
    const char *names[] = {"index",       "minor",      "numaNode",      "parentIndex",
                           "parentMinor", "parentUUID", "parentPciAddr", "parentDeviceID",
                           "pciAddr",     "pciBusID",   "pcieRoot",      "uuid"};

    return names_contain(&(struct names){names, sizeof names / sizeof *names}, name);
}

const struct property *device_property(const struct device *device, bool is_capacity,
                                       const char *domain, const char *name)
{
    const struct properties *all =
        !is_capacity && is_identifying(name) ? &device->identity : &device->kind->properties;

    for (const struct property *item = all->items; item && item < all->items + all->count; item++) {
        if ((item->type == PROPERTY_CAPACITY) == is_capacity && same_text(item->name, name) &&
            same_text(item->domain, domain)) {
            return item;
        }
    }
    return NULL;
}

const char *device_text(const struct device *device, const char *name)
{
    const struct property *found = device_property(device, false, device->kind->driver, name);

    return found && found->type == PROPERTY_STRING ? found->text : NULL;
}

const struct capacity *device_capacity(const struct device_kind *kind, uint64_t key)
{
    for (size_t i = 0; i < kind->capacity_count; i++) {
        if (kind->capacities[i].key == key) {
            return &kind->capacities[i];
        }
    }
    return NULL;
}

int64_t device_memory(const struct device *device)
{
    const struct capacity *memory = device_capacity(device->kind, fold_text(FOLD_SEED, "memory"));

    memory =
        memory ? memory : device_capacity(device->kind, fold_text(FOLD_SEED, "addressableMemory"));
    return memory ? memory->value : 0;
}

bool device_is_partition(const struct device *device)
{
    return text_starts_with(device->resource, DYNAMIC_MIG_RESOURCE);
}

size_t property_size(const struct property *property)
{
    return property->type == PROPERTY_UNREAD ? property->element_count : 1;
}

uint64_t property_element(const struct property *property, size_t index)
{
    const struct property *scalar =
        property->type == PROPERTY_UNREAD ? &property->elements[index] : property;
    const bool is_text = scalar->type == PROPERTY_STRING || scalar->type == PROPERTY_VERSION;

    return fold_text(FOLD_SEED + scalar->type, is_text ? scalar->text : "") +
           (is_text ? 0 : (uint64_t)scalar->number);
}

bool property_contains(const struct property *property, uint64_t element)
{
    for (size_t i = 0; i < property_size(property); i++) {
        if (property_element(property, i) == element) {
            return true;
        }
    }
    return false;
}

struct reading {
    const struct device *device;
    bool has_read_identity;
};

static const struct property *find(void *context, bool is_capacity, const char *domain,
                                   const char *name)
{
    struct reading *reading = context;

    reading->has_read_identity |= !is_capacity && is_identifying(name);
    return device_property(reading->device, is_capacity, domain, name);
}

/* As in kube-scheduler, the first that does not hold decides. */
static enum cel_result evaluate(const struct device_selectors *selectors, struct reading *reading)
{
    const struct device_kind *kind = reading->device->kind;
    const struct cel_device device = {kind->driver, kind->is_shareable, find, reading};
    enum cel_result result = CEL_TRUE;

    for (size_t i = 0; i < selectors->count && result == CEL_TRUE; i++) {
        result = cel_evaluate(selectors->programs[i], &device);
    }
    return result;
}

/* Threads may race to write a slot, but each writes a true verdict. */
enum cel_result selectors_match_kind(const struct device_selectors *selectors,
                                     const struct device_kind *kind)
{
    _Atomic uint32_t *slot = &selectors->memo[kind->serial % SELECTOR_MEMO_SLOTS];
    uint32_t known = atomic_load_explicit(slot, memory_order_relaxed);

    if (known >> VERDICT_BITS != kind->serial) {
        struct reading reading = {.device = &(struct device){.kind = kind}};
        enum cel_result result = evaluate(selectors, &reading);

        known = kind->serial << VERDICT_BITS | (reading.has_read_identity ? CEL_UNKNOWN : result);
        atomic_store_explicit(slot, known, memory_order_relaxed);
    }
    return (enum cel_result)(known % (1U << VERDICT_BITS));
}

enum cel_result selectors_match(const struct device_selectors *selectors,
                                const struct device *device)
{
    enum cel_result result = selectors_match_kind(selectors, device->kind);

    return result != CEL_UNKNOWN ? result
                                 : evaluate(selectors, &(struct reading){.device = device});
}

static bool might_match(const struct device_selectors *selectors, const struct cel_device *device)
{
    for (size_t i = 0; i < selectors->count; i++) {
        if (cel_evaluate(selectors->programs[i], device) == CEL_FALSE) {
            return false;
        }
    }
    return true;
}

bool selectors_allow_driver(const struct device_selectors *selectors, const char *driver)
{
    return might_match(selectors, &(struct cel_device){.driver = driver});
}

static const struct property *find_of_any_card(void *context, bool is_capacity, const char *domain,
                                               const char *name)
{
    static const struct property type = {.text = "gpu", .type = PROPERTY_STRING};
    static const struct property no_profile = {.text = "", .type = PROPERTY_STRING};
    static const struct property unknown = {.type = PROPERTY_UNREAD};

    (void)context;
    (void)domain;
    if (!is_capacity && same_text(name, "type")) {
        return &type;
    }
    return !is_capacity && same_text(name, "profile") ? &no_profile : &unknown;
}

bool selectors_allow_whole_card(const struct device_selectors *selectors)
{
    return might_match(selectors, &(struct cel_device){NVIDIA_DRIVER, .find = find_of_any_card});
}

int compare_counters(const void *left, const void *right)
{
    const struct counter *a = left;
    const struct counter *b = right;

    return (a->key > b->key) - (a->key < b->key);
}
