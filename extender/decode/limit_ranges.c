/* LimitRanges, as the LimitRanger plugin applies them to containers. */
#include <strings.h>

#include "decode/namespace_limits.h"
#include "decoder.h"
#include "json_edit.h"

enum bound {
    BOUND_DEFAULT_REQUEST,
    BOUND_DEFAULT,
    BOUND_MAX,
    BOUND_MIN,
    BOUND_COUNT,
};

/* One item for containers. */
struct limit_range {
    struct limit_range *next;
    const char *namespace_name;
    const char *name;
    const cJSON *lists[BOUND_COUNT];
};

static const cJSON *copy_list(struct arena *arena, const cJSON *list)
{
    const cJSON *copy = NULL;
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, list) {
        char spare[SCALAR_TEXT_BYTES];

        copy = json_with_text(arena, copy, arena_strdup(arena, member->string),
                              arena_strdup(arena, scalar_text(member, spare)));
    }
    return copy;
}

void limit_range_add(struct namespace_limits *limits, const cJSON *object)
{
    static const char *const keys[BOUND_COUNT] = {"defaultRequest", "default", "max", "min"};
    const struct object_meta meta = namespaced_meta_of(object);
    const cJSON *items = json_array(json_object(object, "spec"), "limits");
    const cJSON *item = NULL;
    struct arena *arena = &limits->arena;

    cJSON_ArrayForEach(item, items) {
        if (json_string_is(item, "type", "Container")) {
            struct limit_range *range = ARENA_NEW(arena, struct limit_range, 1);

            range->next = limits->ranges;
            range->namespace_name = arena_strdup(arena, meta.namespace_name);
            range->name = arena_strdup(arena, meta.name);
            for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
                range->lists[bound] = copy_list(arena, json_object(item, keys[bound]));
            }
            limits->ranges = range;
        }
    }
}

void namespace_limits_add(struct namespace_limits *limits, const struct dump_item *item)
{
    if (strcasecmp(item->kind, "LimitRange") == 0) {
        limit_range_add(limits, item->object);
        limits->known = true;
    } else if (strcasecmp(item->kind, "ResourceQuota") == 0) {
        quota_add(limits, item->object);
        limits->known = true;
    }
}

static const cJSON *fill(struct arena *arena, const cJSON *list, const cJSON *defaults)
{
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, defaults) {
        list =
            json_get(list, member->string) ? list : json_with(arena, list, member->string, member);
    }
    return list;
}

/* The first member of `low` that is above its like in `high`, or NULL. Decoding the pod reports
 * what is no quantity. */
static const cJSON *find_above(const cJSON *low, const cJSON *high)
{
    struct error ignored;
    struct decoder decoder = {.error = &ignored};
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, low) {
        const cJSON *most = json_get(high, member->string);

        if (most && decoder_quantity(&decoder, member, "") > decoder_quantity(&decoder, most, "")) {
            return member;
        }
    }
    return NULL;
}

static void check_order(struct new_pod *pod, const struct limit_range *range, const cJSON *low,
                        const cJSON *high, const char *fault)
{
    const cJSON *member = find_above(low, high);

    if (member && !pod->refusal) {
        pod->refusal = arena_printf(pod->arena, "LimitRange %s forbids it: a container's %s %s",
                                    range->name, member->string, fault);
    }
}

/* A container's own limit stands in for its request before any default does. */
static const cJSON *apply_to_container(struct new_pod *pod, const struct limit_range *range,
                                       const cJSON *container)
{
    struct arena *arena = pod->arena;
    const cJSON *resources = json_object(container, "resources");
    const cJSON *limits = json_object(resources, "limits");
    const cJSON *requests = fill(arena, json_object(resources, "requests"), limits);
    size_t stated = json_size(requests);

    for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
        requests = fill(arena, requests, range->lists[bound]);
    }
    limits = fill(arena, fill(arena, limits, range->lists[BOUND_DEFAULT]), range->lists[BOUND_MAX]);
    pod->defaulted_by = json_size(requests) > stated ? range->name : pod->defaulted_by;
    check_order(pod, range, limits, range->lists[BOUND_MAX], "is above the max");
    check_order(pod, range, range->lists[BOUND_MIN], requests, "is below the min");
    check_order(pod, range, requests, limits, "request is above the default limit");
    resources =
        json_with(arena, json_with(arena, resources, "limits", limits), "requests", requests);
    return json_with(arena, container, "resources", resources);
}

static void set_in_spec(struct new_pod *pod, const char *key, const cJSON *value)
{
    const cJSON *spec = json_with(pod->arena, json_object(pod->json, "spec"), key, value);

    pod->json = json_with(pod->arena, pod->json, "spec", spec);
}

static void apply_to_containers(struct new_pod *pod, const struct limit_range *range,
                                const char *key)
{
    const cJSON *containers = json_array(json_object(pod->json, "spec"), key);
    const cJSON *container = NULL;
    const cJSON *changed = NULL;

    cJSON_ArrayForEach(container, containers) {
        changed = json_appended(pod->arena, changed, apply_to_container(pod, range, container));
    }
    set_in_spec(pod, key, changed);
}

void limit_ranges_apply(const struct namespace_limits *limits, struct new_pod *pod)
{
    const char *namespace_name = namespace_of(json_object(pod->json, "metadata"));

    for (const struct limit_range *range = limits->ranges; range; range = range->next) {
        if (same_text(range->namespace_name, namespace_name)) {
            apply_to_containers(pod, range, "containers");
            apply_to_containers(pod, range, "initContainers");
        }
    }
}

void tolerate_resource(struct new_pod *pod, const char *resource)
{
    struct arena *arena = pod->arena;
    const cJSON *others = json_array(json_object(pod->json, "spec"), "tolerations");
    const cJSON *toleration = json_with_text(arena, NULL, "key", arena_strdup(arena, resource));

    toleration = json_with_text(arena, toleration, "operator", "Exists");
    toleration = json_with_text(arena, toleration, "effect", "NoSchedule");
    set_in_spec(pod, "tolerations", json_appended(arena, others, toleration));
}
