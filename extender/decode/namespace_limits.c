#include <strings.h>

#include "json_edit.h"
#include "new_pod.h"

static bool take_item(void *context, const struct dump_item *item, struct error *error)
{
    struct namespace_limits *limits = context;

    (void)error;
    if (strcasecmp(item->kind, "LimitRange") == 0) {
        limit_range_add(limits, item->object);
        limits->known = true;
    } else if (strcasecmp(item->kind, "ResourceQuota") == 0) {
        quota_add(limits, item->object);
        limits->known = true;
    } else if (strcasecmp(item->kind, "PriorityClass") == 0) {
        priority_class_add(limits, item->object);
        limits->knows_priority_classes = true;
    }
    return true;
}

struct dump_hook namespace_limits_hook(struct namespace_limits *limits)
{
    return (struct dump_hook){take_item, limits};
}

/* Their API servers run the ExtendedResourceToleration plugin, which a cluster does not reveal. */
bool cluster_adds_tolerations(const struct snapshot *snapshot)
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
