/* LimitRanges, as the LimitRanger plugin applies them. */
#include "decode/namespace_limits.h"
#include "decoder.h"
#include "json_edit.h"
#include "new_pod.h"

enum bound {
    BOUND_DEFAULT_REQUEST,
    BOUND_DEFAULT,
    BOUND_MAX,
    BOUND_MIN,
    BOUND_COUNT,
};

/* One item, for containers or for whole pods. */
struct limit_range {
    struct limit_range *next;
    const char *namespace_name;
    const char *name;
    bool is_for_pods;
    const cJSON *lists[BOUND_COUNT];
};

static void remove_named(struct namespace_limits *limits, struct object_meta meta)
{
    for (struct limit_range **link = &limits->ranges; *link;) {
        if (same_text((*link)->name, meta.name) &&
            same_text((*link)->namespace_name, meta.namespace_name)) {
            *link = (*link)->next;
        } else {
            link = &(*link)->next;
        }
    }
}

void limit_range_add(struct namespace_limits *limits, const cJSON *object)
{
    static const char *const keys[BOUND_COUNT] = {"defaultRequest", "default", "max", "min"};
    const struct object_meta meta = namespaced_meta_of(object);
    const cJSON *items = json_array(json_object(object, "spec"), "limits");
    const cJSON *item = NULL;
    struct arena *arena = &limits->arena;

    remove_named(limits, meta);
    cJSON_ArrayForEach(item, items) {
        bool is_for_pods = json_string_is(item, "type", "Pod");

        if (is_for_pods || json_string_is(item, "type", "Container")) {
            struct limit_range *range = ARENA_NEW(arena, struct limit_range, 1);

            range->next = limits->ranges;
            range->namespace_name = arena_strdup(arena, meta.namespace_name);
            range->name = arena_strdup(arena, meta.name);
            range->is_for_pods = is_for_pods;
            for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
                range->lists[bound] = json_copy_scalars(arena, json_object(item, keys[bound]));
            }
            limits->ranges = range;
        }
    }
}

static void forbid(struct new_pod *pod, const struct limit_range *range, const cJSON *member,
                   const char *fault)
{
    if (member) {
        new_pod_refuse(pod, "LimitRange %s forbids it: a %s's %s %s", range->name,
                       range->is_for_pods ? "pod" : "container", member->string, fault);
    }
}

/* A container's own limit stands in for its request before any default does. */
static const cJSON *apply_to_container(struct new_pod *pod, const struct limit_range *range,
                                       const cJSON *container)
{
    struct arena *arena = pod->arena;
    const cJSON *resources = json_object(container, "resources");
    const cJSON *limits = json_object(resources, "limits");
    const cJSON *requests = json_with_defaults(arena, json_object(resources, "requests"), limits);
    size_t stated = json_size(requests);

    for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
        requests = json_with_defaults(arena, requests, range->lists[bound]);
    }
    limits =
        json_with_defaults(arena, json_with_defaults(arena, limits, range->lists[BOUND_DEFAULT]),
                           range->lists[BOUND_MAX]);
    pod->defaulted_by = json_size(requests) > stated ? range->name : pod->defaulted_by;
    forbid(pod, range, find_above(limits, range->lists[BOUND_MAX]), "is above the max");
    forbid(pod, range, find_above(range->lists[BOUND_MIN], requests), "is below the min");
    forbid(pod, range, find_above(requests, limits), "request is above the default limit");
    resources =
        json_with(arena, json_with(arena, resources, "limits", limits), "requests", requests);
    return json_with(arena, container, "resources", resources);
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
    new_pod_set(pod, key, changed);
}

void limit_ranges_apply(const struct namespace_limits *limits, struct new_pod *pod)
{
    const char *namespace_name = namespace_of(json_object(pod->json, "metadata"));

    for (const struct limit_range *range = limits->ranges; range; range = range->next) {
        if (!range->is_for_pods && same_text(range->namespace_name, namespace_name)) {
            apply_to_containers(pod, range, "containers");
            apply_to_containers(pod, range, "initContainers");
        }
    }
}

/* A max needs a limit to hold against. */
static void check_sums(struct new_pod *new_pod, const struct limit_range *range,
                       const struct pod *pod)
{
    struct error ignored;
    struct decoder decoder = {.error = &ignored};
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, range->lists[BOUND_MAX]) {
        int64_t limit = new_pod_limit_of(new_pod, member->string);
        int64_t most = decoder_quantity(&decoder, member, "");

        if (limit == 0) {
            forbid(new_pod, range, member, "needs a limit");
        } else if (limit > most || pod_amount_of(pod, member->string) > most) {
            forbid(new_pod, range, member, "is above the max");
        }
    }
    cJSON_ArrayForEach(member, range->lists[BOUND_MIN]) {
        if (pod_amount_of(pod, member->string) < decoder_quantity(&decoder, member, "")) {
            forbid(new_pod, range, member, "is below the min");
        }
    }
}

void limit_ranges_check(const struct namespace_limits *limits, struct new_pod *new_pod,
                        const struct pod *pod)
{
    for (const struct limit_range *range = limits->ranges; range; range = range->next) {
        if (range->is_for_pods && same_text(range->namespace_name, pod->namespace_name)) {
            check_sums(new_pod, range, pod);
        }
    }
}
