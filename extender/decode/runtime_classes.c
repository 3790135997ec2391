/* RuntimeClasses, as the plugin of that name applies them. */
#include "decoder.h"
#include "json_edit.h"
#include "new_pod.h"

struct runtime_class {
    struct runtime_class *next;
    const char *name;
    const cJSON *node_selector;
    const cJSON *tolerations;
    const cJSON *overhead;
};

void runtime_class_add(struct namespace_limits *limits, const cJSON *object)
{
    struct arena *arena = &limits->arena;
    struct runtime_class *class = ARENA_NEW(arena, struct runtime_class, 1);
    const cJSON *scheduling = json_object(object, "scheduling");
    const cJSON *tolerations = json_array(scheduling, "tolerations");
    const cJSON *item = NULL;

    *class = (struct runtime_class){
        .next = limits->runtime_classes,
        .name = arena_strdup(arena, namespaced_meta_of(object).name),
        .node_selector = json_copy_scalars(arena, json_object(scheduling, "nodeSelector")),
        .overhead =
            json_copy_scalars(arena, json_object(json_object(object, "overhead"), "podFixed")),
    };
    cJSON_ArrayForEach(item, tolerations) {
        if (cJSON_IsObject(item)) {
            class->tolerations =
                json_appended(arena, class->tolerations, json_copy_scalars(arena, item));
        }
    }
    limits->runtime_classes = class;
}

static void apply(const struct runtime_class *class, struct new_pod *pod)
{
    const cJSON *spec = json_object(pod->json, "spec");
    const cJSON *selector = json_object(spec, "nodeSelector");
    const cJSON *tolerations = json_array(spec, "tolerations");
    const cJSON *item = NULL;

    cJSON_ArrayForEach(item, class->node_selector) {
        const char *own = json_string(selector, item->string);

        if (own && !same_text(own, item->valuestring)) {
            new_pod_refuse(pod, "its RuntimeClass %s selects another %s", class->name,
                           item->string);
        }
    }
    cJSON_ArrayForEach(item, class->tolerations) {
        tolerations = json_appended(pod->arena, tolerations, item);
    }
    new_pod_set(pod, "nodeSelector",
                json_with_defaults(pod->arena, selector, class->node_selector));
    new_pod_set(pod, "tolerations", tolerations);
    new_pod_set(pod, "overhead", class->overhead);
}

void runtime_classes_apply(const struct namespace_limits *limits, struct new_pod *pod)
{
    const char *name = json_string(json_object(pod->json, "spec"), "runtimeClassName");
    const struct runtime_class *class = limits->runtime_classes;

    while (class && !same_text(class->name, name)) {
        class = class->next;
    }
    if (class) {
        apply(class, pod);
    } else if (name && limits->knows[LIMIT_RUNTIME_CLASS]) {
        new_pod_refuse(pod, "its RuntimeClass %s does not exist", name);
    } else {
        pod->has_unread_class |= name != NULL;
    }
}
