/* ResourceSlices. The like devices of all nodes share one kind, which has most of what they say. */
#include "base/intern.h"
#include "dra.h"
#include "policy/gpu/dra.h"
#include "policy/model/memory.h"
#include "shared.h"

enum source {
    SOURCE_DRIVER,
    SOURCE_ATTRIBUTES,
    SOURCE_CAPACITY,
    SOURCE_SHAREABLE,
    SOURCE_COUNT,
};

enum {
    MOST_SERIALS = 1 << 23, /* a memo has no room for more */
};

struct decoded_slice {
    struct resource_slice slice;
    struct arena arena;
};

/* Of an attribute such as {"ints": [0, 1]}. Selectors cannot read it, but constraints can. */
static void read_list(struct arena *arena, const cJSON *list, struct property *property)
{
    struct property *elements = ARENA_NEW(arena, struct property, json_size(list));
    const cJSON *item = NULL;

    cJSON_ArrayForEach(item, list) {
        struct property *element = &elements[property->element_count++];

        if (cJSON_IsString(item)) {
            element->type =
                same_text(list->string, "versions") ? PROPERTY_VERSION : PROPERTY_STRING;
            element->text = arena_strdup(arena, item->valuestring);
        } else {
            element->type = cJSON_IsBool(item) ? PROPERTY_BOOL : PROPERTY_INT;
            element->number = cJSON_IsBool(item) ? cJSON_IsTrue(item) : item->valueint;
        }
    }
    property->elements = elements;
}

static struct property property_of(struct arena *arena, const char *driver, const cJSON *member)
{
    const char *name = without_domain(member->string);
    const cJSON *value = member->child;
    struct property property = {driver, arena_strdup(arena, name), .type = PROPERTY_UNREAD};
    char spare[SCALAR_TEXT_BYTES];

    if (name != member->string) {
        property.domain = arena_strndup(arena, member->string, (size_t)(name - member->string - 1));
    }
    if (json_get(member, "string") || json_get(member, "version")) {
        property.type = json_get(member, "string") ? PROPERTY_STRING : PROPERTY_VERSION;
        property.text = arena_strdup(arena, scalar_text(value, spare));
    } else if (json_get(member, "int")) {
        property.type = PROPERTY_INT;
        property.number = json_integer(member, "int", 0);
    } else if (json_get(member, "bool")) {
        property.type = PROPERTY_BOOL;
        property.number = json_is_true(member, "bool");
    } else if (cJSON_IsArray(value)) {
        read_list(arena, value, &property);
    }
    return property;
}

static struct capacity capacity_of(struct arena *arena, const cJSON *member)
{
    const cJSON *policy = json_object(member, "requestPolicy");
    const cJSON *range = json_object(policy, "validRange");
    const cJSON *values = json_array(policy, "validValues");
    const cJSON *value = NULL;
    const int64_t all = amount_decode(member, 0);
    struct capacity capacity = {
        .key = capacity_key(member->string),
        .value = all,
        .usual = amount_decode(json_get(policy, "default"), all),
        .least = amount_decode(json_get(range, "min"), 0),
        .most = amount_decode(json_get(range, "max"), INT64_MAX),
        .step = amount_decode(json_get(range, "step"), 0),
        .values.items = ARENA_NEW(arena, struct counter, json_size(values)),
    };

    cJSON_ArrayForEach(value, values) {
        capacity.values.items[capacity.values.count++].amount = amount_decode(value, 0);
    }
    return capacity;
}

static void build_kind(void *object, struct arena *arena, const cJSON *const *sources,
                       const char *text)
{
    static uint32_t last_serial; /* the table's lock is held */
    struct device_kind *kind = object;
    struct properties *properties = &kind->properties;
    const size_t capacities = json_size(sources[SOURCE_CAPACITY]);
    const cJSON *member = NULL;

    (void)text;
    kind->serial = last_serial = last_serial % (MOST_SERIALS - 1) + 1;
    kind->driver = arena_strdup(arena, sources[SOURCE_DRIVER]->valuestring);
    kind->is_shareable = cJSON_IsTrue(sources[SOURCE_SHAREABLE]);
    kind->capacities = ARENA_NEW(arena, struct capacity, capacities);
    properties->items =
        ARENA_NEW(arena, struct property, json_size(sources[SOURCE_ATTRIBUTES]) + capacities);
    cJSON_ArrayForEach(member, sources[SOURCE_ATTRIBUTES]) {
        properties->items[properties->count++] = property_of(arena, kind->driver, member);
    }
    cJSON_ArrayForEach(member, sources[SOURCE_CAPACITY]) {
        struct property *property = &properties->items[properties->count++];

        *property = property_of(arena, kind->driver, member);
        property->type = PROPERTY_CAPACITY;
        property->number = amount_decode(member, 0);
        kind->capacities[kind->capacity_count++] = capacity_of(arena, member);
    }
    if (kind->is_shareable) {
        const struct capacity *shares = device_capacity(kind, capacity_key("shares"));

        kind->measure = shares ? shares : device_capacity(kind, capacity_key("memory"));
        kind->unit = shares ? 1 : GIBIBYTE;
    }
}

/* Gives the device the attributes that identify it, and its kind all the rest. */
static void read_attributes(struct decoded_slice *decoded, struct device *device, const cJSON *json,
                            const cJSON *driver)
{
    static const struct shared_type type = {SOURCE_COUNT, sizeof(struct device_kind), build_kind,
                                            SIZE_MAX};
    const cJSON *attributes = json_object(json, "attributes");
    cJSON *copies = new_items(json_size(attributes), sizeof *copies);
    cJSON common = {.type = cJSON_Object};
    cJSON **end = &common.child;
    const cJSON *member = NULL;
    size_t count = 0;

    cJSON_ArrayForEach(member, attributes) {
        if (copies && !is_identifying(without_domain(member->string))) {
            *end = memcpy(&copies[count++], member, sizeof *member);
            end = &(*end)->next;
            *end = NULL;
        }
    }
    device->identity.items =
        ARENA_NEW(&decoded->arena, struct property, json_size(attributes) - count);
    cJSON_ArrayForEach(member, attributes) {
        if (is_identifying(without_domain(member->string))) {
            device->identity.items[device->identity.count++] =
                property_of(&decoded->arena, decoded->slice.driver, member);
        }
    }
    device->kind =
        shared_decode(&type,
                      (const cJSON *const[]){driver, &common, json_object(json, "capacity"),
                                             json_get(json, "allowMultipleAllocations")},
                      DETAIL_FULL);
    free(copies);
}

static uint64_t set_key(const struct resource_slice *slice, const cJSON *set, const char *name_key)
{
    const char *name = json_string(set, name_key);

    return device_key(slice->driver, slice->pool, name ? name : "");
}

/* Of an array of counter sets, each of which has its name under `name_key`. */
static struct counters counters_of(struct decoded_slice *decoded, const cJSON *sets,
                                   const char *name_key)
{
    const cJSON *set = NULL;
    const cJSON *member = NULL;
    size_t count = 0;

    cJSON_ArrayForEach(set, sets) {
        count += json_size(json_object(set, "counters"));
    }
    struct counters counters = {.items = ARENA_NEW(&decoded->arena, struct counter, count)};
    cJSON_ArrayForEach(set, sets) {
        const cJSON *members = json_object(set, "counters");

        cJSON_ArrayForEach(member, members) {
            counters.items[counters.count++] =
                (struct counter){fold_text(set_key(&decoded->slice, set, name_key), member->string),
                                 amount_decode(member, 0)};
        }
    }
    return counters;
}

static void read_taints(struct arena *arena, struct device *device, const cJSON *taints)
{
    const cJSON *taint = NULL;

    device->taints = ARENA_NEW(arena, struct taint, json_size(taints));
    cJSON_ArrayForEach(taint, taints) {
        if (keeps_claims_off(taint)) {
            device->taints[device->taint_count++] = taint_decode(arena, taint);
        }
    }
}

static struct device device_of(struct decoded_slice *decoded, const cJSON *listed,
                               const cJSON *driver)
{
    const struct resource_slice *slice = &decoded->slice;
    const cJSON *json = json_object(listed, "basic") ? json_object(listed, "basic") : listed;
    const cJSON *consumes = json_array(json, "consumesCounters");
    const char *name = json_string(listed, "name");
    char resource[POOL_NAME_BYTES];
    struct device device = {
        .name = intern(name ? name : ""),
        .key = device_key(slice->driver, slice->pool, name ? name : ""),
        .consumes = counters_of(decoded, consumes, "counterSet"),
        .counter_set =
            consumes && consumes->child ? set_key(slice, consumes->child, "counterSet") : 0,
    };

    read_attributes(decoded, &device, json, driver);
    read_taints(&decoded->arena, &device, json_array(json, "taints"));
    classify_device(&device, resource);
    device.resource = keep_text(resource);
    return device;
}

static void destroy(void *object)
{
    struct decoded_slice *decoded = object;
    const struct resource_slice *slice = &decoded->slice;

    for (size_t i = 0; i < slice->device_count; i++) {
        intern_release(slice->devices[i].name);
        intern_release(slice->devices[i].resource);
        shared_release(slice->devices[i].kind);
    }
    free(slice->devices);
    intern_release(slice->driver);
    intern_release(slice->pool);
    arena_free(&decoded->arena);
    object_meta_release(object);
}

struct object_meta *resource_slice_decode(const cJSON *json)
{
    struct decoded_slice *decoded = counted_new(sizeof *decoded, destroy);
    struct resource_slice *slice = &decoded->slice;
    const cJSON *spec = json_object(json, "spec");
    const cJSON *pool = json_object(spec, "pool");
    const char *driver = json_string(spec, "driver");
    const char *pool_name = json_string(pool, "name");
    const cJSON *devices = driver ? json_array(spec, "devices") : NULL;
    const cJSON *device = NULL;

    slice->driver = intern(driver ? driver : "");
    slice->pool = intern(pool_name ? pool_name : "");
    slice->generation = json_integer(pool, "generation", 0);
    slice->pool_slices = json_integer(pool, "resourceSliceCount", 1);
    slice->counters = counters_of(decoded, json_array(spec, "sharedCounters"), "name");
    slice->devices = new_items(json_size(devices), sizeof *slice->devices);
    cJSON_ArrayForEach(device, devices) {
        if (slice->devices) {
            slice->devices[slice->device_count++] =
                device_of(decoded, device, json_get(spec, "driver"));
        }
    }
    return &slice->meta;
}
