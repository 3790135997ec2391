#include <strings.h>

#include "json_edit.h"
#include "new_pod.h"

static const struct {
    const char *name;
    void (*add)(struct namespace_limits *limits, const cJSON *object);
} kinds[LIMIT_KIND_COUNT] = {
    [LIMIT_RANGE] = {"LimitRange", limit_range_add},
    [LIMIT_QUOTA] = {"ResourceQuota", quota_add},
    [LIMIT_PRIORITY_CLASS] = {"PriorityClass", priority_class_add},
    [LIMIT_RUNTIME_CLASS] = {"RuntimeClass", runtime_class_add},
};

enum limit_kind limit_kind_named(const char *kind)
{
    enum limit_kind found = 0;

    while (found < LIMIT_KIND_COUNT && strcasecmp(kind, kinds[found].name) != 0) {
        found++;
    }
    return found;
}

void namespace_limits_add(struct namespace_limits *limits, enum limit_kind kind,
                          const cJSON *object)
{
    kinds[kind].add(limits, object);
}

void namespace_limits_add_new(struct namespace_limits *limits, const struct dump_item *item,
                              const char *default_namespace)
{
    struct arena *arena = &limits->arena;
    const cJSON *metadata =
        json_with_defaults(arena, json_object(item->object, "metadata"),
                           json_with_text(arena, NULL, "namespace", default_namespace));

    namespace_limits_add(limits, limit_kind_named(item->kind),
                         json_with(arena, item->object, "metadata", metadata));
}

/* A dump with quotas is taken to have any LimitRanges too, and the reverse. */
static bool take_item(void *context, const struct dump_item *item, struct error *error)
{
    struct namespace_limits *limits = context;
    const enum limit_kind kind = limit_kind_named(item->kind);

    (void)error;
    if (kind != LIMIT_KIND_COUNT) {
        namespace_limits_add(limits, kind, item->object);
        limits->knows[kind] = true;
    }
    limits->knows[LIMIT_RANGE] |= kind == LIMIT_QUOTA;
    limits->knows[LIMIT_QUOTA] |= kind == LIMIT_RANGE;
    return true;
}

struct dump_hook namespace_limits_hook(struct namespace_limits *limits)
{
    return (struct dump_hook){take_item, limits};
}

/* Their API servers run the ExtendedResourceToleration plugin, which a cluster does not reveal. */
static bool cluster_adds_tolerations(const struct snapshot *snapshot)
{
    static const char *const prefixes[] = {"cloud.google.com/gke-", "eks.amazonaws.com/",
                                           "alpha.eksctl.io/", "kubernetes.azure.com/"};

    FOR_EACH_NODE(node, snapshot) {
        for (size_t i = 0; i < node->object->labels.count; i++) {
            for (size_t k = 0; k < sizeof prefixes / sizeof *prefixes; k++) {
                if (text_starts_with(node->object->labels.items[i].key, prefixes[k])) {
                    return true;
                }
            }
        }
    }
    return false;
}

void namespace_limits_set_cluster(struct namespace_limits *limits, const struct snapshot *cluster)
{
    limits->cluster = cluster;
    limits->adds_tolerations = cluster_adds_tolerations(cluster);
}

static void tolerate_resource(struct new_pod *pod, const char *resource)
{
    struct arena *arena = pod->arena;
    const cJSON *others = json_array(json_object(pod->json, "spec"), "tolerations");
    const cJSON *toleration = json_with_text(arena, NULL, "key", resource);

    toleration = json_with_text(arena, toleration, "operator", "Exists");
    toleration = json_with_text(arena, toleration, "effect", "NoSchedule");
    new_pod_set(pod, "tolerations", json_appended(arena, others, toleration));
    pod->tolerated.items[pod->tolerated.count++] = resource;
}

const struct pod *new_pod_admit(struct new_pod *new_pod, const struct namespace_limits *limits,
                                struct error *error)
{
    limit_ranges_apply(limits, new_pod);
    priority_classes_apply(limits, new_pod);
    runtime_classes_apply(limits, new_pod);
    if (!new_pod->is_partial) {
        validate_resources(new_pod);
    }
    const struct pod *pod = pod_decode(new_pod->json, DETAIL_FULL, error);

    if (!pod) {
        return NULL;
    }
    limit_ranges_check(limits, new_pod, pod);
    new_pod->tolerated.items = ARENA_NEW(new_pod->arena, const char *, pod->request_count);
    for (size_t i = 0; limits->adds_tolerations && i < pod->request_count; i++) {
        const struct taint taint = {pod->requests[i].resource, .effect = "NoSchedule"};

        if (strchr(taint.key, '/') && !constraints_tolerate(pod->constraints, &taint)) {
            tolerate_resource(new_pod, arena_strdup(new_pod->arena, taint.key));
        }
    }
    if (new_pod->tolerated.count == 0) {
        return pod;
    }
    pod_release(pod);
    return pod_decode(new_pod->json, DETAIL_FULL, error);
}
